// Portable plugins in C++: they do not depend on LibTorch, and load on every later host version.
#pragma once

#include "cpp/adapter.hpp"
#include "cpp/function.hpp"

/// Exports `Class` as this plugin's component. Experiments refer to it by `name`.
#define SKELBENCH_PLUGIN(Class, name) SKELBENCH_DETAIL_PLUGIN(Class, name, 0, 0)
