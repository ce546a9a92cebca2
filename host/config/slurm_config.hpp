#pragma once

#include "base/json.hpp"

namespace skelbench {

/// The resolved section `slurm`. Members are named after their YAML keys, which
/// experiment/schema.cpp documents.
struct SlurmConfig {
  std::string partition, account, qos, constraint, time, mem, gpus;
  int cpus = 0, at_once = 0, warning = 0;
  std::vector<std::string> options;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SlurmConfig, partition, account, qos, constraint, time, mem,
                                   gpus, cpus, at_once, warning, options)

}  // namespace skelbench
