#pragma once

#include "algorithms/optimizers/adamw.hpp"
#include "algorithms/optimizers/sgd.hpp"
