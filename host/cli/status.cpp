#include "cli/commands.hpp"
#include "store/scores.hpp"

namespace skelbench {

int handle_status_command(CommandLine& command_line) {
  command_line.set_help(
      "status [EXPERIMENT]",
      "Counts each experiment's runs by status, or lists the runs of EXPERIMENT.");
  const Arguments experiment = command_line.add_format_option().parse(0, 1);
  Database database = command_line.open_results();
  const ResultSet result_set =
      experiment.empty() ? read_overview(database) : read_runs(database, experiment[0]);
  fmt::print("{}", render_table(result_set, command_line.get_output_format()));
  return 0;
}

}  // namespace skelbench
