#include "base/text.hpp"
#include "cli/commands.hpp"
#include "runner/slurm_queue.hpp"
#include "store/merge.hpp"

namespace skelbench {

int handle_collect_command(CommandLine& command_line) {
  command_line.set_help(
      "collect [DIR]...",
      "Imports the runs of other results directories, and updates or rebuilds the database.");
  const Arguments directories = command_line.add_format_option().parse(0, SIZE_MAX);
  const OutputFormat output_format = command_line.get_output_format();
  std::vector<ResultsDirectory> sources;
  std::ranges::transform(directories, std::back_inserter(sources), open_merge_source);
  for (size_t i = 0; i < sources.size(); ++i) {
    Database database(command_line.get_results_directory(), Database::Access::kWrite);
    Collector collector(command_line.get_results_directory(), database);
    const MergeSummary summary =
        merge_results(sources[i], command_line.get_results_directory(), collector);
    update_slurm_status(sources[i], command_line.get_results_directory());
    fmt::print(stderr, "{}: copied {} and {}\n", directories[i],
               format_count(summary.plan_count, "plan"),
               format_count(summary.stage_count, "stage"));
    if (summary.skipped_evaluation_count > 0) {
      fmt::print(stderr,
                 "Skipped {} computed from weights that differ from the local weights; use "
                 "`skelbench run` to evaluate the local weights.\n",
                 format_count(summary.skipped_evaluation_count, "evaluation"));
    }
  }
  Database database = command_line.open_results();
  fmt::print("{}", render_table(read_overview(database), output_format));
  if (const size_t outdated_run_count =
          database.fetch_value("SELECT count(*) FROM runs WHERE NOT current");
      outdated_run_count > 0)
    fmt::print(stderr,
               "`table --all` also shows {} from earlier plans, whose settings, data or plugins "
               "differ from the latest plan's.\n",
               format_count(outdated_run_count, "run"));
  return 0;
}

}  // namespace skelbench
