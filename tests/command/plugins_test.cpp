#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "base/text.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

using Plugins = Workspace;

TEST_F(Plugins, ListAndShowPrintDeclarations) {
  std::map<std::string, std::string> flavours;
  for (const Json& plugin : Json::parse(expect_success({"plugins", "list", "--format", "json"}))) {
    flavours[plugin["name"]] = plugin["flavour"];
  }
  EXPECT_EQ(flavours["shift_gcn"], "torch");
  EXPECT_EQ(flavours["uncertainty"], "portable");
  EXPECT_THAT(expect_success({"plugins", "show", "global_local"}),
              testing::ContainsRegex("temperature +0.07 +a number above 0"));
  EXPECT_THAT(expect_rejection({"plugins", "show", "shift_gnc"}),
              HasSubstr("did you mean \"shift_gcn\""));
}

TEST_F(Plugins, ComponentReferenceInDocsIsUpToDate) {
  EXPECT_TRUE(expect_success({"plugins", "reference"}) ==
              read_file(get_source_directory() / "docs" / "components.md"))
      << "run: skelbench plugins reference > docs/components.md";
}

TEST_F(Plugins, EveryTemplateBuildsAndTrainsAgainstRelocatedInstallation) {
  ASSERT_EQ(run_shell("cmake --install " + quote_shell_argument(get_install_directory()) +
                      " --prefix a; mv a 'b c'")
                .status,
            0);
  const CommandOutput link_check = run_shell(R"sh(cd 'b c/share/skelbench/docs'
for link in $(grep -oh '](\.\./[^)#]*' ./*.md | cut -c3-); do ls -d "$link"; done)sh");
  EXPECT_THAT(link_check.out, HasSubstr("portable_encoder.c"));
  EXPECT_EQ(link_check.err, "") << "the installed docs link to missing files";
  for (const char* language : {"c", "cpp"}) {
    for (const char* kind :
         {"augmentation", "view_selector", "encoder", "partitioner", "objective", "combiner"}) {
      const std::string name = fmt::format("{}_in_{}", kind, language);
      const CommandOutput generate_output =
          run_process({"b c/bin/skelbench", "plugins", "new", kind, name, "--language", language});
      const CommandOutput build_output = run_shell(
          "export OMP_NUM_THREADS=1\n" + boost::trim_copy(generate_output.out) + " --threads 1");
      EXPECT_EQ(generate_output.status + build_output.status, 0)
          << generate_output.err << build_output.out << build_output.err;
    }
  }
  EXPECT_EQ(
      query_column(
          "SELECT count(*) FROM provenance WHERE key GLOB 'plugin.*_in_*' AND stage = 'linear'"),
      Json({12}));
  EXPECT_THAT(expect_rejection({"plugins", "new", "encoder", "encoder_in_c"}),
              HasSubstr("already exists"));
  EXPECT_THAT(expect_rejection({"plugins", "new", "encoder", "../up"}),
              HasSubstr("lower-case letters"));
  EXPECT_THAT(expect_rejection({"plugins", "new", "encodr", "x"}),
              HasSubstr("did you mean \"encoder\""));
}

TEST_F(Plugins, TorchExampleBuildsOutsideTheTree) {
  write_file("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.24)
project(copied LANGUAGES C CXX)
find_package(skelbench REQUIRED)
skelbench_add_plugin(copied copied.cpp TORCH)
)");
  write_file("copied.cpp",
             "#include \"nn/modules/batch_norm.hpp\"\n#include \"nn/modules/gru.hpp\"\n" +
                 boost::replace_last_copy(read_file(get_source_directory() / "plugins" /
                                                    "objectives" / "supervised.cpp"),
                                          "\"supervised\"", "\"copied\""));
  const CommandOutput build = run_shell(
      "cmake -S . -B built -DCMAKE_PREFIX_PATH=" + quote_shell_argument(get_install_directory()) +
      " && cmake --build built");
  ASSERT_EQ(build.status, 0) << build.out << build.err;
  expect_success({"plugins", "check", "built/copied.so"});
}

TEST_F(Plugins, RebuildRerunsOnlyStagesThatUseThePlugin) {
  expect_success({"plugins", "new", "augmentation", "mine", "--language", "c"});
  ASSERT_EQ(run_shell("cmake -S mine -B built -DCMAKE_PREFIX_PATH=" +
                      quote_shell_argument(get_install_directory()) + "; cmake --build built")
                .status,
            0);
  write_experiment(
      "matrix:\n  use: {never: {}, training: {train.augment: [mine]}, testing: {corrupt: "
      "[mine]}}\n");
  EXPECT_THAT(expect_rejection({"run", "e.yaml"}), HasSubstr("unknown augmentation \"mine\""));
  ::setenv("SKELBENCH_PLUGIN_PATH", "built", 1);
  const std::string table = expect_success({"run", "e.yaml"});

  ASSERT_EQ(run_shell("sed -i 's/(2 \\*/(3 */' mine/mine.c; cmake --build built").status, 0);
  Strings actions;
  for (const Json& row :
       Json::parse(expect_success({"run", "e.yaml", "--dry-run", "--format", "json"})))
    actions.push_back(row["action"]);
  const std::string skip_action = "skip: done", rerun_action = "run: the plugin mine changed";
  EXPECT_EQ(actions, Strings({skip_action, skip_action, rerun_action, rerun_action, skip_action,
                              rerun_action}));

  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--accept-rebuilt", "linear"}),
              HasSubstr("earlier build"));
  EXPECT_EQ(expect_success({"run", "e.yaml", "--accept-rebuilt", "mine"}), table);
  EXPECT_THAT(run_skelbench({"run", "e.yaml"}).err, HasSubstr("0 of 5 stages to run"));
  EXPECT_THAT(expect_success({"run", "e.yaml", "--dry-run", "--set", "train.epochs=3"}),
              HasSubstr("run: train.epochs was 2"));
}

TEST_F(Plugins, PluginBuiltWithAbi10HeadersTrains) {
  expect_success({"plugins", "check", get_test_plugin_path("abi_1_0_plugin")});
  write_experiment("model: {view_selector: abi_1_0_plugin}\n");
  expect_success({"run", "e.yaml", "--plugins", get_test_plugin_path()});
  const Json gains = query_column("SELECT value FROM metrics WHERE name = 'gain' ORDER BY step");
  ASSERT_EQ(gains.size(), 2);
  EXPECT_NEAR(gains[0], 2, 0.5);
  EXPECT_NE(gains[0], gains[1]);
}

TEST_F(Plugins, EveryStableOperationReturnsExpectedValues) {
  expect_success({"plugins", "check", get_test_plugin_path("operations")});
  const std::string source =
      read_file(get_source_directory() / "tests" / "plugins" / "operations.c");
  for (const Json& row :
       Json::parse(expect_success({"plugins", "show", "operations", "--format", "json"})))
    EXPECT_TRUE(source.contains('"' + split(row["operation"].get<std::string>(), '(')[0] + '"'))
        << row;
}

}  // namespace
}  // namespace skelbench
