#include "cli/commands.hpp"

namespace skelbench {

int handle_query_command(CommandLine& command_line) {
  command_line.set_help(
      "query SQL",
      "Executes one read-only statement. The views are runs, params, labels, metrics,\n"
      "results, classes, confusion, costs, stages and provenance.");
  const Arguments sql = command_line.add_format_option().parse(1, 1);
  Database database = command_line.open_results();
  fmt::print("{}",
             render_table(database.execute_user_query(sql[0]), command_line.get_output_format()));
  return 0;
}

}  // namespace skelbench
