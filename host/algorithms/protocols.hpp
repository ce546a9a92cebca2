#pragma once

#include "algorithms/protocols/classifier.hpp"
#include "algorithms/protocols/cross_view.hpp"
#include "algorithms/protocols/finetune.hpp"
#include "algorithms/protocols/knn.hpp"
#include "algorithms/protocols/linear.hpp"
#include "algorithms/protocols/ridge.hpp"
