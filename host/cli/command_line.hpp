#pragma once

#include <boost/program_options.hpp>

#include "report/selection.hpp"
#include "report/table.hpp"
#include "yaml/reader.hpp"

namespace skelbench {

using Arguments = std::vector<std::string>;

/// Thrown after the --help text has been printed.
struct HelpShown {};

/// One command's arguments. Every command has --results, --plugins and --help.
class CommandLine {
 public:
  /// `arguments` are the command-line arguments after the command name.
  explicit CommandLine(Arguments arguments) : arguments_(std::move(arguments)) {}

  /// Sets the --help text. `usage` is printed after "skelbench ".
  void set_help(std::string usage, std::string summary);

  /// Adds an option that is parsed into `value`. `name` uses Boost.Program_options syntax:
  /// "jobs,j".
  template <class T>
  CommandLine& add_option(const char* name, const char* placeholder, T& value, const char* help) {
    options_.add_options()(name, boost::program_options::value(&value)->value_name(placeholder),
                           help);
    return *this;
  }
  CommandLine& add_flag(const char* name, bool& value, const char* help);
  CommandLine& add_format_option();
  CommandLine& add_set_option();
  /// Adds the options that `table` and `report` share.
  CommandLine& add_selection_options(Selection& selection, Pivot& pivot);

  /// Returns the positional arguments. Throws InputError unless their count is in [`min_count`,
  /// `max_count`].
  Arguments parse(size_t min_count, size_t max_count);

  ResultsDirectory get_results_directory() const { return ResultsDirectory(results_path_); }

  const Arguments& get_plugin_directories() const { return plugin_directories_; }
  OutputFormat get_output_format() const { return parse_output_format(format_); }
  std::vector<Override> get_overrides() const { return {overrides_.begin(), overrides_.end()}; }

  /// Opens the database of an existing results directory and imports new results. Returns a
  /// snapshot if the database is read-only or locked.
  Database open_results() const;
  /// Returns the weights file of the stage `stage_name` of `run`. Throws InputError if it is
  /// missing or corrupt.
  fs::path find_weights_file(const std::string& run, const std::string& stage_name = "train") const;

 private:
  std::string usage_, summary_, results_path_ = "results", format_ = "text";
  Arguments arguments_, plugin_directories_, overrides_;
  boost::program_options::options_description options_{"Options", 100};
};

/// Throws InputError unless `file`, the value of -o, has `extension` and is writable.
void validate_output_file(const std::string& file, std::string_view extension);

}  // namespace skelbench
