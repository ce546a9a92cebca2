#include "cli/commands.hpp"
#include "report/comparison.hpp"
#include "store/runs.hpp"

namespace skelbench {

int handle_compare_command(CommandLine& command_line) {
  command_line.set_help("compare RUN RUN...",
                        "Shows the settings that differ, and the results side by side.");
  Arguments runs = command_line.add_format_option().parse(2, SIZE_MAX);
  Database database = command_line.open_results();
  for (std::string& run : runs) run = find_run(database, run);
  fmt::print("{}", render_table(compare_runs(database, runs), command_line.get_output_format()));
  return 0;
}

}  // namespace skelbench
