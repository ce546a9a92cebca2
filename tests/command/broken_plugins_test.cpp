#include <elf.h>

#include "support/workspace.hpp"

namespace skelbench {
namespace {

class BrokenPlugins : public Workspace {
 protected:
  /// Writes `content` to bad/`name`. Expects an error with that path, `cause` and `remedy`, and
  /// that the other plugins still work.
  static void expect_plugin_rejected(const std::string& name, const std::string& content,
                                     const std::string& cause, const std::string& remedy) {
    fs::remove_all("bad");
    write_file("bad/" + name, content);
    write_experiment("train: {epochs: 0}\nevaluate: []\n");
    const auto error_matcher =
        testing::AllOf(HasSubstr("bad/" + name + ": "), HasSubstr(cause), HasSubstr(remedy));
    const CommandOutput list_output = run_skelbench({"plugins", "list", "--plugins", "bad"});
    EXPECT_THAT(list_output.out, HasSubstr("shift_gcn"));
    EXPECT_THAT(list_output.err, error_matcher);
    EXPECT_THAT(expect_rejection(
                    {"run", "e.yaml", "--plugins", "bad", "--set", "model.view_selector=broken"}),
                error_matcher);
    expect_success({"run", "e.yaml", "--plugins", "bad"});
  }

  static void expect_plugin_rejected(const std::string& fault, const std::string& cause,
                                     const std::string& remedy) {
    expect_plugin_rejected(
        fault + ".so", read_file(get_install_directory() / "tests" / "broken" / (fault + ".so")),
        cause, remedy);
  }
};

TEST_F(BrokenPlugins, RejectsIncompatibleLibTorchCudaOrAbiVersion) {
  expect_plugin_rejected("other_torch", "built for LibTorch 1.13.0, but this host has LibTorch 2.",
                         "rebuild it");
  expect_plugin_rejected("other_cuda", "built for CUDA 10.2, but this host has", "rebuild it");
  expect_plugin_rejected("other_abi", "built for plugin ABI 2.1", "rebuild it");
  expect_plugin_rejected("later_abi", "built for plugin ABI 1.99", "rebuild it");
}

TEST_F(BrokenPlugins, RejectsTruncatedAndNonPluginFiles) {
  std::string plugin_bytes = read_file(get_test_plugin_path("faulty"));
  for (const size_t size : {size_t{10}, plugin_bytes.size() / 2, plugin_bytes.size() - 1})
    expect_plugin_rejected("truncated.so", plugin_bytes.substr(0, size), "the file is truncated",
                           "build it again");
  expect_plugin_rejected("text.so", "hello", "not a shared library", "move it");
  expect_plugin_rejected("empty.so", "", "not a shared library", "move it");
  expect_plugin_rejected("no_component", "not a skelbench plugin", "SKELBENCH_PLUGIN");
  plugin_bytes[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_RISCV);
  expect_plugin_rejected("riscv.so", plugin_bytes, "another CPU architecture",
                         "build it on this machine");
}

TEST_F(BrokenPlugins, RejectsPluginWithUndefinedSymbol) {
  expect_plugin_rejected("missing_symbol", "undefined symbol: undefined_function", "link it with");
}

TEST_F(BrokenPlugins, RejectsPluginWhoseInitializerThrows) {
  expect_plugin_rejected("throw_on_load", "no licence", "move its static initialization");
  EXPECT_THAT(expect_rejection({"plugins", "check", "bad/throw_on_load.so"}),
              HasSubstr("no licence"));
}

TEST_F(BrokenPlugins, RejectsPluginWhoseInitializerTimesOut) {
  write_file("bad/a.so",
             read_file(get_install_directory() / "tests" / "broken" / "hang_on_load.so"));
  const CommandOutput list_output = run_skelbench({"plugins", "list", "--plugins", "bad"});
  EXPECT_THAT(list_output.out, HasSubstr("shift_gcn"));
  EXPECT_THAT(
      list_output.err,
      HasSubstr("bad/a.so: loading it did not finish within 20 s; move its static initialization"));
}

TEST_F(BrokenPlugins, ProbeIsRetriedIfWorkerExitsBeforeFirstResponse) {
  write_file("once/a.so",
             read_file(get_install_directory() / "tests" / "broken" / "throw_once_on_load.so"));
  fs::remove("cache/plugins");  // the shared cache may already contain this plugin
  expect_success({"plugins", "list"});
  write_file("throw_once", "");
  const CommandOutput list_output = run_skelbench({"plugins", "list", "--plugins", "once"});
  EXPECT_FALSE(fs::exists("throw_once"));
  EXPECT_THAT(list_output.out, HasSubstr("Would pass clips through"));
  EXPECT_EQ(list_output.err, "");
}

TEST_F(BrokenPlugins, FailedProbeIsNotCached) {
  // The worker responds for a.so first, so the command does not retry the failed probe of b.so.
  fs::remove("cache/plugins");
  expect_success({"plugins", "list"});
  write_file("plugins/b.so",
             read_file(get_install_directory() / "tests" / "broken" / "throw_once_on_load.so"));
  write_file("first/a.so", read_file(get_test_plugin_path("faulty")));
  const Strings command{"plugins", "list", "--plugins", "first", "--plugins", "plugins"};
  write_file("throw_once", "");
  EXPECT_THAT(run_skelbench(command).err, HasSubstr("b.so: loading it crashed"));
  EXPECT_THAT(expect_success(command), HasSubstr("Would pass clips through"));
}

TEST_F(BrokenPlugins, RejectsDifferentPluginsWithSameComponentName) {
  const std::string plugin_bytes = read_file(get_test_plugin_path("faulty"));
  write_file("bad/a.so", plugin_bytes);
  write_file("bad/a_copy.so", plugin_bytes);
  EXPECT_EQ(run_skelbench({"plugins", "list", "--plugins", "bad"}).err, "");
  write_file("bad/b.so", plugin_bytes + "another build");
  write_experiment("train: {epochs: 0}\nevaluate: []\n");
  EXPECT_THAT(expect_rejection(
                  {"run", "e.yaml", "--plugins", "bad", "--set", "model.view_selector=faulty"}),
              testing::ContainsRegex(
                  "two plugins provide the view_selector \"faulty\": .*b.so.*rename or remove"));
  expect_success({"run", "e.yaml", "--plugins", "bad"});
}

TEST_F(BrokenPlugins, WorkingDirectoryIsNotSearchedByDefault) {
  fs::copy(get_test_plugin_path("faulty"), ".");
  ::setenv("SKELBENCH_PLUGIN_PATH", ":", 1);
  EXPECT_THAT(expect_success({"plugins", "list"}), Not(HasSubstr("faulty")));
  EXPECT_THAT(expect_success({"plugins", "list", "--plugins", "."}), HasSubstr("faulty"));
}

}  // namespace
}  // namespace skelbench
