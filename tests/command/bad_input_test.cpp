#include "support/workspace.hpp"

namespace skelbench {
namespace {

struct InvalidYamlCase {
  const char* name;
  /// The YAML text that is inserted at line 3 of e.yaml.
  const char* yaml;
  const char* expected_message;
};

void PrintTo(const InvalidYamlCase& value, std::ostream* stream) { *stream << value.name; }

class InvalidExperiment : public Workspace, public testing::WithParamInterface<InvalidYamlCase> {};

TEST_P(InvalidExperiment, IsRejectedWithSourceLocationAndWritesNoResults) {
  write_experiment(GetParam().yaml);
  EXPECT_THAT(expect_rejection({"run", "e.yaml"}), HasSubstr(GetParam().expected_message));
  EXPECT_FALSE(fs::exists("results"));
}

INSTANTIATE_TEST_SUITE_P(
    Yaml, InvalidExperiment,
    testing::Values(
        InvalidYamlCase{"unknown_key", "train:\n  epocs: 3",
                        R"(e.yaml:4:3: unknown key "train.epocs"; did you mean "epochs"?)"},
        InvalidYamlCase{"misplaced_key", "epochs: 3",
                        R"(e.yaml:3:1: unknown key "epochs"; "epochs" belongs under "train:")"},
        InvalidYamlCase{"duplicate_key", "train:\n  batch: 4\n  batch: 8",
                        R"(e.yaml:5:3: duplicate key "batch")"},
        InvalidYamlCase{
            "wrong_type", "train: {epochs: many}",
            R"(e.yaml:3:17: train.epochs must be an integer from 0 to 100000, got "many")"},
        InvalidYamlCase{"non_integer", "train: {epochs: 1.5}",
                        "e.yaml:3:17: train.epochs must be an integer"},
        InvalidYamlCase{"no_value", "train:\n  batch:\nseeds: [1]",
                        "e.yaml:4:3: train.batch must be an integer"},
        InvalidYamlCase{"not_finite", "train: {optimizer: {lr: .nan}}",
                        "e.yaml:3:25: train.optimizer.lr must be a number above 0"},
        InvalidYamlCase{"section_not_a_map", "train: 3", "e.yaml:3:8: train must be a map"},
        InvalidYamlCase{"out_of_range", "train:\n  objective: {temperature: 0}",
                        "e.yaml:4:28: train.objective.temperature must be a number above 0"},
        InvalidYamlCase{"unknown_choice", "data: {stream: bones}",
                        R"(e.yaml:3:16: data.stream cannot be "bones"; did you mean "bone"?)"},
        InvalidYamlCase{"unknown_component", "model: {encoder: shiftgcn}",
                        R"(e.yaml:3:18: unknown encoder "shiftgcn"; did you mean "shift_gcn"?)"},
        InvalidYamlCase{"unknown_option", "model:\n  encoder: {widht: 3}",
                        R"(e.yaml:4:13: shift_gcn has no option "widht"; did you mean "width"?)"},
        InvalidYamlCase{"unset_variable", "data:\n  path: ${NOT_SET_ANYWHERE}/x",
                        "e.yaml:4:9: the environment variable NOT_SET_ANYWHERE is not set"},
        InvalidYamlCase{"missing_path", "data: {format: nw_ucla, path: /no/where}",
                        "e.yaml:3:31: /no/where: No such file"},
        InvalidYamlCase{"no_path", "data: {format: nw_ucla}",
                        "e.yaml:3:16: nw_ucla needs data.path"},
        InvalidYamlCase{"path_without_format", "data: {path: .}",
                        "e.yaml:3:14: data.format is synthetic"},
        InvalidYamlCase{"wrong_directory", "data: {format: nw_ucla, path: .}",
                        "holds no nw_ucla data"},
        InvalidYamlCase{"unknown_view", "data: {split: {test: [7], use: xview}}",
                        R"(e.yaml:3:22: the data has no view "7")"},
        InvalidYamlCase{"bad_syntax", "train: {epochs: 3\nseeds: [1]",
                        "e.yaml:4:6: not valid YAML"},
        InvalidYamlCase{"not_utf8", "data: {stream: \xe9t\xe9}",
                        "e.yaml:3:16: this text is not UTF-8"},
        InvalidYamlCase{"recursive_alias", "data: &a {path: *a}", "too large"},
        InvalidYamlCase{"repeated_seed", "seeds: [1, 1]", "e.yaml:3:8: seeds must"},
        InvalidYamlCase{"no_classifier", "evaluate: [classifier]",
                        "e.yaml:3:12: the objective global_local has no classifier"},
        InvalidYamlCase{"one_camera",
                        "data: {split: {test: [2, 3], use: xview}}\ntrain: {positives: cameras}",
                        "e.yaml:4:20: train.positives is cameras, but"},
        InvalidYamlCase{"batch_of_one", "train: {batch: 1}",
                        "e.yaml:3:16: global_local contrasts different takes"},
        InvalidYamlCase{
            "too_many_parts", "train:\n  partitions: [{use: temporal, parts: 6}]",
            "e.yaml:4:16: partitioner temporal: cannot cut the encoder's 5 output frames"},
        InvalidYamlCase{"no_loss", "train: {partitions: [], objective: {global: no}}",
                        "e.yaml:3:36: objective global_local: there is no loss: global is false"},
        InvalidYamlCase{"bad_last_cell", "matrix:\n  train.batch: [4, 8, -1]",
                        "e.yaml:4:23: train.batch must be"},
        InvalidYamlCase{"unknown_axis_key", "matrix:\n  train.bach: [4]",
                        R"(e.yaml:4:3: unknown key "train.bach"; did you mean "batch"?)"},
        InvalidYamlCase{"empty_axis", "matrix:\n  train.batch: []",
                        "e.yaml:4:16: the axis train.batch needs"},
        InvalidYamlCase{"repeated_axis_value", "matrix:\n  train.optimizer.lr: [1e-3, 0.001]",
                        "lists the value 0.001 twice"},
        InvalidYamlCase{"axes_in_conflict",
                        "matrix:\n  train.batch: [4]\n  size: {big: {train.batch: 8}}",
                        "e.yaml:5:16: two axes set train.batch"},
        InvalidYamlCase{
            "unknown_exclusion",
            "matrix: {train.combiner: [linear]}\nexclude: [{train.combiner: liner}]",
            R"(e.yaml:4:28: the axis train.combiner has no "liner"; did you mean "linear"?)"},
        InvalidYamlCase{"all_excluded", "matrix: {train.batch: [4]}\nexclude: [{train.batch: 4}]",
                        "exclude removes every cell"},
        InvalidYamlCase{
            "huge_grid",
            "matrix: {a: &ten [0,1,2,3,4,5,6,7,8,9], b: *ten, c: *ten, d: *ten, e: *ten, f: *ten, "
            "g: *ten}",
            "this grid has 10000000 runs"}));

using BadInput = Workspace;

TEST_F(BadInput, ExtendsCycleIsRejected) {
  write_file("a.yaml", "name: a\nextends: sub/b.yaml");
  write_file("sub/b.yaml", "extends: ../a.yaml");
  EXPECT_THAT(expect_rejection({"run", "a.yaml"}), HasSubstr("b.yaml:1:10: extends makes a cycle"));
}

TEST_F(BadInput, InvalidCommandLinesAreRejected) {
  write_experiment("");
  write_file("nameless.yaml", "train: {epochs: 1}");
  EXPECT_THAT(expect_rejection({"run", "nameless.yaml"}),
              HasSubstr("nameless.yaml:1:1: an experiment needs a name"));
  EXPECT_THAT(expect_rejection({"run", "nothing.yaml"}), HasSubstr("nothing.yaml: no such file"));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--set", "train.epoch=3"}),
              HasSubstr("--set train.epoch=3: unknown key"));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--dryrun"}),
              HasSubstr("did you mean \"--dry-run\""));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--device", "cuda:99"}),
              HasSubstr("--device cuda:99: "));
  EXPECT_THAT(expect_rejection({"tabel"}), HasSubstr("did you mean \"table\""));
  EXPECT_THAT(expect_rejection({"table", "e"}), HasSubstr("no results here"));
  EXPECT_FALSE(fs::exists("results"));
}

TEST_F(BadInput, AcceptsBomAndWindowsAndMacLineEndings) {
  write_experiment("train:\n  optimizer: {lr: 0.001}\n");
  write_file("windows.yaml",
             "\xEF\xBB\xBFname: e\r\n\r\nextends: tiny.yaml\r\ntrain:\r\n  optimizer:\r\n    lr: "
             "1e-3\r\n");
  write_file("mac.yaml",
             "# Old.\rname: e\rextends: tiny.yaml\rtrain:\r  optimizer:\r    lr: 1e-3\r");
  for (const char* file : {"windows.yaml", "mac.yaml"})
    EXPECT_EQ(expect_success({"run", file, "--dry-run"}),
              expect_success({"run", "e.yaml", "--dry-run"}));
}

}  // namespace
}  // namespace skelbench
