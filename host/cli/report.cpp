#include "base/text.hpp"
#include "cli/commands.hpp"
#include "report/page.hpp"

namespace skelbench {

int handle_report_command(CommandLine& command_line) {
  Selection selection;
  Pivot pivot;
  std::string output, figures_directory;
  Arguments included_categories;
  int max_figure_cells = 6;
  command_line.set_help(
      "report EXPERIMENT... -o FILE.html",
      "Writes a self-contained HTML page with the tables, figures and provenance.");
  const Arguments names =
      command_line.add_option("output,o", "FILE", output, "the output file")
          .add_option("figures", "DIR", figures_directory,
                      "also write each figure to DIR as an SVG file")
          .add_option("cells", "N", max_figure_cells,
                      "number of cells per experiment to draw figures for (default: 6)")
          .add_option(
              "include", "WHAT", included_categories,
              "also include skeletons, paths, host or messages, which may be private; repeatable")
          .add_selection_options(selection, pivot)
          .parse(1, SIZE_MAX);
  validate_output_file(output, ".html");
  if (fs::exists(figures_directory) && !fs::is_directory(figures_directory))
    throw InputError("{}: --figures must be a directory", figures_directory);
  if (max_figure_cells < 1) throw InputError("--cells must be at least 1");
  const PrivateDataOptions private_data = PrivateDataOptions::parse(included_categories);
  Database database = command_line.open_results();
  std::vector<ReportSection> sections;
  for (const std::string& name : find_experiments(database, names))
    sections.emplace_back(name,
                          select_scores(database, command_line.get_results_directory(), {name},
                                        selection, pivot.list_named_axes()),
                          pivot, max_figure_cells);
  std::erase_if(sections,
                [](const ReportSection& section) { return section.scores.cells.empty(); });
  if (sections.empty()) throw InputError("no cell matches the --where filters");
  const Report report =
      make_report(database, command_line.get_results_directory(), sections, private_data);
  write_file_atomically(output, report.html);
  fmt::print(stderr, "{}: {}\n", output, format_bytes(fs::file_size(output)));
  if (figures_directory.empty()) return 0;
  for (const auto& [name, drawing] : report.figures)
    write_file_atomically(fs::path(figures_directory) / name, drawing);
  fmt::print(stderr, "{}: {}\n", figures_directory, format_count(report.figures.size(), "figure"));
  return 0;
}

}  // namespace skelbench
