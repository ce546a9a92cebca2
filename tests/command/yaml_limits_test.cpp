// Size limits on small YAML files whose expansion would exhaust memory.
#include <fmt/format.h>

#include "base/text.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

/// Concatenates `pattern` formatted with (index, index + 1), for each index below `count`.
std::string repeat_pattern(std::string_view pattern, int count) {
  std::string text;
  for (int index = 0; index < count; ++index)
    text += fmt::format(fmt::runtime(pattern), index, index + 1);
  return text;
}

class YamlLimits : public Workspace {
 protected:
  /// Expects e.yaml with `settings` to be rejected with the regex `message`, within 1 GiB of
  /// address space.
  static void expect_yaml_rejected(const std::string& settings, const std::string& message) {
    write_file("e.yaml", "name: e\n" + settings);
    const CommandOutput output =
        run_shell("ulimit -v 1048576; exec " +
                  quote_shell_argument(get_install_directory() / "bin" / "skelbench") +
                  " run e.yaml --dry-run");
    EXPECT_EQ(output.status, 2) << message;
    EXPECT_THAT(output.err.substr(0, 1000), testing::ContainsRegex("yaml:[0-9:]+ .*" + message));
  }

  // Fills the plugin declaration cache first, because the workers that probe plugins exceed
  // the 1 GiB limit.
  void SetUp() override { expect_success({"plugins", "list"}); }

  const std::string long_text_ = std::string(4000, 'x');
};

TEST_F(YamlLimits, ExpandedAliasesAndMergeKeysCountTowardSizeLimit) {
  const std::string aliases = repeat_pattern("*s,", 40'000);
  expect_yaml_rejected(
      fmt::format("data: {{classes: [&s {},{}]}}", std::string(400'000, 'x'), aliases),
      "this string has 400000 bytes");
  expect_yaml_rejected(fmt::format("data: {{classes: [&s {},{}]}}", long_text_, aliases),
                       "aliases and variables expanded");
  expect_yaml_rejected("a0: &a0 {k: 1}\n" + repeat_pattern("a{1}: &a{1} {{<<: [*a{0}, *a{0}], "
                                                           "k{0}: [*a{0}, *a{0}]}}\n",
                                                           40),
                       "aliases and variables expanded");
}

TEST_F(YamlLimits, ExpandedVariablesCountTowardSizeLimit) {
  ::setenv("LONG_VALUE", long_text_.c_str(), 1);
  expect_yaml_rejected(
      "data: {classes: [&s '${LONG_VALUE}'," + repeat_pattern("*s,", 40'000) + "]}",
      "aliases and variables expanded");
  expect_yaml_rejected("data: {classes: ['${LONG_VALUE}${LONG_VALUE}']}", "longer than 4096 bytes");
  ::unsetenv("LONG_VALUE");
}

TEST_F(YamlLimits, StrayCommaIsSyntaxError) {
  write_file("comma.yaml", "{seeds: [1]},");
  expect_yaml_rejected("extends: comma.yaml", "not valid YAML");
}

TEST_F(YamlLimits, ExponentialExtendsAndPresetExpansionIsRejected) {
  write_file("30.yaml", "train: {epochs: 1}");
  for (const char* pattern : {"extends: [{0}.yaml, {0}.yaml]",
                              "extends: {0}.yaml\npresets: {{p: {{extends: {0}.yaml}}}}"}) {
    for (int index = 0; index < 30; ++index)
      write_file(fmt::format("{}.yaml", index), fmt::format(fmt::runtime(pattern), index + 1));
    expect_yaml_rejected("extends: 0.yaml\npreset: p", "apply files more than 1000 times");
  }
  expect_yaml_rejected("presets: {" + repeat_pattern("p{0}: , ", 20'000) + "}\nmatrix: {preset: [" +
                           repeat_pattern("p{0}, ", 20'000) + "]}",
                       "copy more than 64 MiB");
}

TEST_F(YamlLimits, FileExtendedTwiceIsAppliedTwice) {
  write_file("base.yaml",
             "data: &shared {frames: 20}\ntrain: {<<: [{epochs: 3}, {epochs: 9, batch: 2}]}");
  write_file("left.yaml", "extends: base.yaml\ntrain: {epochs: 5}");
  write_file("right.yaml", "extends: base.yaml\ntrain: {batch: 4}");
  write_experiment("");
  write_file("e.yaml", "name: e\nextends: [tiny.yaml, left.yaml, right.yaml]");
  expect_success({"run", "e.yaml"});
  EXPECT_EQ(
      query_column(
          "SELECT value FROM params WHERE key IN ('train.batch', 'train.epochs') ORDER BY key"),
      Json({4, 3}));
}

TEST_F(YamlLimits, OversizedGridExpansionIsRejected) {
  const std::string matrix = "matrix: {train.epochs: [" + repeat_pattern("{0}, ", 20'000) + "]}\n",
                    classes = "data: {classes: [&s " + long_text_ + "," +
                              repeat_pattern("*s,", 900) + "]}\n";
  expect_yaml_rejected(classes + matrix, "cells hold");
  expect_yaml_rejected(
      classes + "include: [" + repeat_pattern("{{train.epochs: {0}}},", 20'000) + "]",
      "cells hold");
  expect_yaml_rejected(
      matrix + "exclude: [" + repeat_pattern("{{train.epochs: {0}}},", 19'999) + "]",
      "exclude has 19999 items");
  expect_yaml_rejected("matrix:\n  seeds: [[" + repeat_pattern("{0}, ", 50'000) +
                           "]]\n  train.epochs: [" + repeat_pattern("{0}, ", 20'000) + "]",
                       "more than 100000 runs");
  expect_yaml_rejected("matrix:\n" + repeat_pattern("  a{0}: {{x: }}\n", 40'000), "has 40000 axes");
  expect_yaml_rejected("matrix:\n" + repeat_pattern("  a{0}: {{x: }}\n", 40) + "ensembles:\n" +
                           repeat_pattern("  a{0}: {{twice: [x, x]}}\n", 40),
                       "cells hold");
}

}  // namespace
}  // namespace skelbench
