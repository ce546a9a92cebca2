#pragma once

#include "algorithms/schedules/cosine.hpp"
#include "algorithms/schedules/step.hpp"
