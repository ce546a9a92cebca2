#include "store/prune.hpp"

#include <unistd.h>

#include <iostream>

#include "base/text.hpp"
#include "cli/commands.hpp"

namespace skelbench {

int handle_prune_command(CommandLine& command_line) {
  bool is_confirmed = false;
  Arguments finished_experiments;
  command_line.set_help(
      "prune",
      "Lists the size of old checkpoints and weights, and deletes them after confirmation.\n"
      "Scores and metrics are kept. A run is retrained if its weights are needed again.");
  command_line
      .add_option("finished", "EXPERIMENT", finished_experiments,
                  "also delete the weights of this experiment's finished runs; repeatable")
      .add_flag("yes,y", is_confirmed, "do not ask for confirmation")
      .parse(0, 0);
  Database database = command_line.open_results();
  const std::vector<PrunableFile> files =
      find_prunable_files(command_line.get_results_directory(), database,
                          find_experiments(database, finished_experiments));
  if (files.empty()) {
    fmt::print("There is nothing to free.\n");
    return 0;
  }

  std::map<std::pair<std::string, std::string>, std::pair<size_t, uint64_t>> groups;
  uint64_t total_bytes = 0;
  for (const PrunableFile& file : files) {
    auto& [file_count, byte_count] = groups[{file.experiment, file.category}];
    ++file_count;
    byte_count += file.byte_count;
    total_bytes += file.byte_count;
  }
  Table table{{{"experiment", "category", "files", "size"}},
              {"This frees " + format_bytes(total_bytes) + "."}};
  for (const auto& [key, totals] : groups)
    table.result_set.rows.push_back(
        {key.first, key.second, totals.first, format_bytes(totals.second)});
  fmt::print("{}", render_table(table, OutputFormat::kText));
  std::fflush(stdout);

  if (!is_confirmed && ::isatty(STDIN_FILENO) != 0) {
    fmt::print(stderr, "Delete them? [y/N] ");
    is_confirmed = std::tolower(std::cin.get()) == 'y';
  }
  fmt::print(stderr, "{}\n",
             is_confirmed ? "Freed " + format_bytes(remove_files(files)) + "."
                          : "Nothing was deleted; pass --yes to delete the files.");
  return 0;
}

}  // namespace skelbench
