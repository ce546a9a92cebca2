#pragma once

#include <gmock/gmock.h>

#include <reproc++/reproc.hpp>

#include "base/files.hpp"
#include "base/json.hpp"

/// Skips the test unless SKELBENCH_DATA is set.
#define REQUIRE_REAL_DATA()                     \
  if (std::getenv("SKELBENCH_DATA") == nullptr) \
  GTEST_SKIP() << "needs the real data; set SKELBENCH_DATA to its directory"

/// Skips the test unless the program `name` is on the PATH.
#define REQUIRE_PROGRAM(name) \
  if (run_shell("command -v " name).status != 0) GTEST_SKIP() << "needs " name

namespace skelbench {

using testing::HasSubstr;
using testing::Not;
using Strings = std::vector<std::string>;

struct CommandOutput {
  int status;
  std::string out, err;
};

fs::path get_source_directory();
/// Returns the path of the test plugin `name`, or of the test plugin directory if `name` is empty.
fs::path get_test_plugin_path(const std::string& name = "");
/// Returns $SKELBENCH_DATA/`name`.
fs::path get_real_data_path(const std::string& name);

/// A fixture that runs each test in a new temporary directory, with a separate data cache.
class Workspace : public testing::Test {
 protected:
  Workspace();
  ~Workspace() override;

  static void write_file(const fs::path& file, std::string_view content);
  /// Writes e.yaml: the experiment "e", which extends the minimal tiny.yaml with `settings`.
  static void write_experiment(const std::string& settings);

  static CommandOutput run_process(const Strings& command);
  static CommandOutput run_skelbench(Strings arguments);
  /// Expects exit status 0, and returns stdout.
  static std::string expect_success(const Strings& arguments);
  /// Expects exit status 2 and an empty stdout, and returns stderr.
  static std::string expect_rejection(const Strings& arguments);

  static Json query(const std::string& sql);
  /// Returns [run statuses, scores, metrics, weights file digests] of a results directory.
  static Json snapshot_results(const fs::path& results);
  /// Starts `skelbench` in the background, appending its stdout and stderr to background.out.
  static reproc::process start_skelbench(Strings arguments);
  /// Polls `condition` until it is true. Throws after a timeout of 120 seconds.
  static void wait_until(const std::function<bool()>& condition);
  /// Returns the first column of the query's result.
  static Json query_column(const std::string& sql);

  /// Runs `script` with `bash -eu`, using this build's CMake and compilers.
  static CommandOutput run_shell(const std::string& script);

 private:
  fs::path directory_;
};

}  // namespace skelbench
