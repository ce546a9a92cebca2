#include "cli/command_line.hpp"

#include <fmt/ostream.h>
#include <unistd.h>

#include "base/text.hpp"
#include "runner/slurm_queue.hpp"
#include "store/collector.hpp"
#include "store/runs.hpp"

namespace skelbench {

namespace po = boost::program_options;

namespace {

/// The time to wait for the write lock, which another program's open cursor can block. After this
/// timeout, open_results() uses a snapshot.
constexpr std::chrono::seconds kImportTimeout{3};

/// Treats an argument that starts with an SQL comment ("-- ") as positional.
std::vector<po::option> parse_sql_comment(Arguments& remaining) {
  if (!remaining[0].starts_with("-- ")) return {};
  po::option positional("", {remaining[0]});
  positional.original_tokens = positional.value;
  remaining.erase(remaining.begin());
  return {positional};
}

}  // namespace

void CommandLine::set_help(std::string usage, std::string summary) {
  usage_ = std::move(usage);
  summary_ = std::move(summary);
}

CommandLine& CommandLine::add_flag(const char* name, bool& value, const char* help) {
  options_.add_options()(name, po::bool_switch(&value), help);
  return *this;
}

CommandLine& CommandLine::add_format_option() {
  return add_option("format", "F", format_, "text (the default), markdown, latex, csv or json");
}

CommandLine& CommandLine::add_set_option() {
  return add_option("set", "KEY=VALUE", overrides_,
                    "change a setting, as in train.epochs=5; repeatable");
}

CommandLine& CommandLine::add_selection_options(Selection& selection, Pivot& pivot) {
  return add_option("rows", "AXIS", pivot.rows,
                    "an axis or setting to group the rows by; repeatable")
      .add_option("columns", "AXIS", pivot.columns,
                  "an axis or setting to show as columns; repeatable")
      .add_option("metric", "NAME", selection.metric, "the metric to show (default: top1)")
      .add_option(
          "baseline", "AXIS=LABEL", selection.baseline,
          "show differences from the matching cells; `first` selects the first cell; repeatable")
      .add_option("where", "KEY=VALUE", selection.filters,
                  "filter the cells, as in train.epochs>=20; repeatable")
      .add_option("average", "AXIS", selection.averaged_axes,
                  "average each seed over an axis, such as data.fold; repeatable")
      .add_option("sort", "COLUMN", pivot.sort, "sort the rows, as in --sort top1")
      .add_flag("all", selection.include_all_plans,
                "also show cells from earlier plans of the experiment");
}

Arguments CommandLine::parse(size_t min_count, size_t max_count) {
  add_option("results", "DIR", results_path_,
             "the directory of results.db and runs/ (default: results)");
  add_option("plugins", "DIR", plugin_directories_, "an additional plugin directory; repeatable");
  options_.add_options()("help,h", "show this help");
  Arguments positional;
  try {
    const po::parsed_options parsed =
        po::command_line_parser(arguments_)
            .options(options_)
            .extra_style_parser(parse_sql_comment)
            .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing)
            .run();
    positional = po::collect_unrecognized(parsed.options, po::include_positional);
    po::variables_map values;
    po::store(parsed, values);
    po::notify(values);
    if (values.contains("help")) {
      fmt::print("skelbench {}\n\n{}\n\n{}", usage_, summary_, fmt::streamed(options_));
      throw HelpShown{};
    }
  } catch (const po::unknown_option& error) {
    Arguments known_options;
    for (const auto& option : options_.options())
      known_options.push_back("--" + option->long_name());
    throw InputError("{}{}", error.what(),
                     format_suggestion(error.get_option_name(), known_options));
  } catch (const po::error& error) {
    throw InputError("{}", error.what());
  }
  if (positional.size() < min_count || positional.size() > max_count)
    throw InputError("usage: skelbench {}", usage_);
  if (fs::exists(results_path_) && !fs::is_directory(results_path_))
    throw InputError("{}: --results must be a directory", results_path_);
  return positional;
}

Database CommandLine::open_results() const {
  const ResultsDirectory directory = get_results_directory();
  if (!fs::exists(directory.get_database_file()) && directory.list_plans().empty()) {
    throw InputError(
        "{}: no results here; run an experiment, or specify the results directory with --results",
        results_path_);
  }
  if (::access(results_path_.c_str(), W_OK) == 0 &&
      (!fs::exists(directory.get_database_file()) ||
       ::access(directory.get_database_file().c_str(), W_OK) == 0)) {
    update_slurm_status(directory, directory);
    Database database(directory, Database::Access::kWrite);
    if (database.try_write([&] { Collector(directory, database).collect(); }, kImportTimeout))
      return database;
  }
  Database snapshot(directory, Database::Access::kSnapshot);
  Collector(directory, snapshot).collect();
  return snapshot;
}

fs::path CommandLine::find_weights_file(const std::string& run,
                                        const std::string& stage_name) const {
  Database database = open_results();
  const StageDirectory stage =
      get_results_directory().get_stage(find_finished_stages(database, run).at(stage_name));
  if (!fs::exists(stage.get_weights_file())) {
    throw InputError(
        "the weights of the run {} are missing, perhaps pruned; collect them from a backup, or "
        "delete {} and run its experiment again",
        run, stage.path().string());
  }
  stage.verify_files();
  return fs::absolute(stage.get_weights_file());
}

void validate_output_file(const std::string& file, std::string_view extension) {
  if (!file.ends_with(extension))
    throw InputError("specify the output file with -o FILE{}", extension);
  const fs::path directory = fs::absolute(file).parent_path();
  if (fs::is_directory(file) || ::access(directory.c_str(), W_OK) != 0)
    throw InputError("{}: cannot be written; it must be a file in a directory that exists", file);
}

}  // namespace skelbench
