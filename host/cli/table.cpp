#include "base/text.hpp"
#include "cli/commands.hpp"

namespace skelbench {

int handle_table_command(CommandLine& command_line) {
  Selection selection;
  Pivot pivot;
  command_line.set_help(
      "table EXPERIMENT...",
      "Shows the mean, standard deviation and count over the seeds of each cell.\n"
      "EXPERIMENT may contain the wildcard *.");
  const Arguments names =
      command_line.add_selection_options(selection, pivot).add_format_option().parse(1, SIZE_MAX);
  Database database = command_line.open_results();
  const Scores scores =
      select_scores(database, command_line.get_results_directory(),
                    find_experiments(database, names), selection, pivot.list_named_axes());
  if (scores.cells.empty()) throw InputError("no cell matches the --where filters");
  fmt::print("{}", render_scores(scores, pivot, command_line.get_output_format()));
  if (scores.omitted_cell_count > 0) {
    fmt::print(stderr,
               "--all adds {} from earlier plans, whose settings, data or plugins differ.\n",
               format_count(scores.omitted_cell_count, "cell"));
  }
  return 0;
}

}  // namespace skelbench
