#include "support/workspace.hpp"

#include <fcntl.h>
#include <fstream>

#include <reproc++/run.hpp>
#include <thread>

#include "base/hash.hpp"
#include "base/progress.hpp"

namespace skelbench {

fs::path get_source_directory() { return SOURCE_DIRECTORY; }

fs::path get_test_plugin_path(const std::string& name) {
  return get_install_directory() / "tests" / "plugins" / (name.empty() ? "" : name + ".so");
}

fs::path get_real_data_path(const std::string& name) {
  return fs::path(std::getenv("SKELBENCH_DATA")) / name;
}

Workspace::Workspace() {
  std::string pattern = fs::temp_directory_path() / "skelbench-test-XXXXXX";
  directory_ = ::mkdtemp(pattern.data());
  fs::current_path(directory_);
  // The plugin declaration cache is keyed by file content, so all tests can share it.
  const fs::path plugin_cache = get_install_directory() / "tests" / "plugin_cache";
  fs::create_directories(plugin_cache);
  fs::create_directory("cache");
  fs::create_directory_symlink(plugin_cache, "cache/plugins");
  ::setenv("SKELBENCH_CACHE", (directory_ / "cache").c_str(), 1);
  ::unsetenv("SKELBENCH_PLUGIN_PATH");
}

Workspace::~Workspace() {
  fs::current_path(get_install_directory());
  fs::remove_all(directory_);
}

void Workspace::write_file(const fs::path& file, std::string_view content) {
  fs::create_directories(fs::absolute(file).parent_path());
  std::ofstream(file, std::ios::binary) << content;
}

void Workspace::write_experiment(const std::string& settings) {
  write_file("tiny.yaml", R"(
data:
  format: {use: synthetic, classes: 4, subjects: 3, repetitions: 1}
  frames: 20
model:
  encoder: {use: shift_gcn, width: 4}
train: {epochs: 2, batch: 4}
evaluate: [knn]
)");
  write_file("e.yaml", "name: e\nextends: tiny.yaml\n" + settings);
}

CommandOutput Workspace::run_process(const Strings& command) {
  CommandOutput output{};
  reproc::options options;
  options.redirect.err.type = reproc::redirect::pipe;
  const auto [status, error] = reproc::run(command, options, reproc::sink::string(output.out),
                                           reproc::sink::string(output.err));
  EXPECT_FALSE(error) << command[0] << ": " << error.message();
  output.status = status;
  return output;
}

CommandOutput Workspace::run_skelbench(Strings arguments) {
  if (!arguments.empty() && arguments[0] == "run")
    arguments.insert(arguments.end(), {"--threads", "1"});
  arguments.insert(arguments.begin(), get_install_directory() / "bin" / "skelbench");
  return run_process(arguments);
}

std::string Workspace::expect_success(const Strings& arguments) {
  const CommandOutput output = run_skelbench(arguments);
  EXPECT_EQ(output.status, 0) << output.err;
  return output.out;
}

std::string Workspace::expect_rejection(const Strings& arguments) {
  const CommandOutput output = run_skelbench(arguments);
  EXPECT_EQ(output.status, 2) << output.err;
  EXPECT_EQ(output.out, "");
  return output.err;
}

Json Workspace::query(const std::string& sql) {
  return Json::parse(expect_success({"query", sql, "--format", "json"}));
}

Json Workspace::query_column(const std::string& sql) {
  Json values = Json::array();
  for (const Json& row : query(sql)) values.push_back(row.front());
  return values;
}

Json Workspace::snapshot_results(const fs::path& results) {
  Json snapshot;
  for (const char* sql :
       {"SELECT run, status FROM runs ORDER BY 1", "SELECT * FROM results ORDER BY 1, 4, 5",
        "SELECT * FROM metrics ORDER BY 1, 2, 3, 4"})
    snapshot.push_back(
        Json::parse(expect_success({"query", sql, "--format", "json", "--results", results})));
  Json weights;
  for (const fs::path& stage : fs::directory_iterator(results / "runs" / "stages")) {
    if (fs::exists(stage / "weights.safetensors"))
      weights[stage.filename().string()] = compute_digest(read_file(stage / "weights.safetensors"));
  }
  EXPECT_FALSE(weights.empty() || snapshot[1].empty()) << results;
  snapshot.push_back(weights);
  return snapshot;
}

reproc::process Workspace::start_skelbench(Strings arguments) {
  if (arguments[0] == "run") arguments.insert(arguments.end(), {"--threads", "1"});
  arguments.insert(arguments.begin(), get_install_directory() / "bin" / "skelbench");
  const File output_file("background.out", O_WRONLY | O_CREAT | O_APPEND);
  reproc::options options;
  options.redirect.out.handle = options.redirect.err.handle = output_file.descriptor();
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  reproc::process process;
  EXPECT_FALSE(process.start(arguments, options));
  return process;
}

void Workspace::wait_until(const std::function<bool()>& condition) {
  for (const Stopwatch stopwatch; !condition();
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (stopwatch.get_elapsed_seconds() > 120)
      throw std::runtime_error("wait_until timed out after 120 s");
  }
}

CommandOutput Workspace::run_shell(const std::string& script) {
  const fs::path tools = fs::path(CMAKE_PROGRAM).parent_path();
  return run_process({"env", "PATH=" + tools.string() + ":" + std::getenv("PATH"),
                      std::string("CC=") + C_PROGRAM, std::string("CXX=") + CXX_PROGRAM,
                      std::string("CMAKE_GENERATOR=") + CMAKE_GENERATOR, "bash", "-euc", script});
}

}  // namespace skelbench
