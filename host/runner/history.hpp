// Compares a plan with the earlier plans of its experiment.
#pragma once

#include "experiment/plan.hpp"
#include "store/directories.hpp"

namespace skelbench {

/// Replaces each "new" in `reasons` (see get_run_reasons()) with a description of what has changed
/// since the cell last ran that stage.
void explain_changes(const Plan& plan, const ResultsDirectory& results,
                     std::vector<std::string>& reasons);

/// Returns the equivalent builds recorded in `results`, plus, for each component name in
/// `accepted_plugins`, the previous build that `experiment` ran with. The name "all" selects every
/// component rebuilt since the experiment's last run. Throws InputError if a named component has no
/// previous build.
Plan::EquivalentBuilds find_equivalent_builds(const ResultsDirectory& results,
                                              const PluginRegistry& registry,
                                              const std::string& experiment,
                                              const std::vector<std::string>& accepted_plugins);

}  // namespace skelbench
