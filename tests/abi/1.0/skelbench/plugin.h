/* The plugin ABI, in C11. C++ plugins include plugin.hpp or torch_plugin.hpp instead. */
#ifndef SKELBENCH_PLUGIN_H
#define SKELBENCH_PLUGIN_H

#include "abi/entry.h"

#endif
