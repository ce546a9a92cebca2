#include "support/workspace.hpp"

namespace skelbench {
namespace {

class NwUcla : public Workspace {
 protected:
  /// Writes the two-frame clip `name`, in which every joint has the x coordinate `value`.
  static void write_clip(const std::string& name, int label, double value) {
    const Json frame(20, Json{value, 1, 2});
    write_file("set/all_sqe/" + name + ".json",
               Json{{"label", label}, {"skeletons", {frame, frame}}}.dump());
  }

  static Json inspect_dataset(Strings arguments) {
    arguments.insert(arguments.begin(), {"data", "inspect", "--format", "json"});
    return Json::parse(expect_success(arguments));
  }

  void SetUp() override {
    write_clip("a01_s01_e00_v01", 1, 0.1);
    write_clip("a01_s01_e00_v02", 1, 0.2);
    write_clip("a01_s01_e00_v03", 1, 0.2);
    write_clip("a02_s02_e00_v01", 2, 0.3);
    write_file("set/all_sqe/readme.txt", "a stray file");
  }
};

TEST_F(NwUcla, DuplicatesOfTestClipsAreDroppedUnlessKeepDuplicatesIsSet) {
  const Json summary = inspect_dataset({"set", "--split", "xview"});
  EXPECT_EQ(summary["takes"], 2);
  EXPECT_EQ(summary["train"], 2);
  EXPECT_EQ(summary["duplicates_removed"], 1);
  EXPECT_EQ(inspect_dataset(
                {"set/all_sqe", "--split", "xview", "--set", "data.keep_duplicates=true"})["train"],
            3);

  write_experiment(
      "data: {format: nw_ucla, path: set}\ntrain: {epochs: 0}\nmatrix: {data.keep_duplicates: "
      "[false, true]}");
  const CommandOutput output = run_skelbench({"run", "e.yaml"});
  EXPECT_THAT(output.err, HasSubstr("Skipped 1 training clip equal to a test clip"));
  EXPECT_THAT(output.out,
              testing::ContainsRegex(
                  "false +[0-9.]+ .*true +[0-9.]+\\* .*Duplicates of test clips were kept"));
}

TEST_F(NwUcla, AnyViewOrSubjectCanBeHeldOut) {
  EXPECT_EQ(inspect_dataset({"set", "--split", "{use: xview, test: 1}"})["test"], 2);
  EXPECT_EQ(inspect_dataset({"set", "--split", "{use: xsub, test: [1]}"})["test"], 3);
}

TEST_F(NwUcla, EachFoldReportsItsHeldOutView) {
  write_clip("a01_s02_e00_v02", 1, 0.4);
  write_experiment(
      "data: {format: nw_ucla, path: set, validation: 0.5, validate_by: view}\ntrain: {epochs: 0}\n"
      "matrix: {data.fold: [1, 2]}");
  const std::string notes = run_skelbench({"run", "e.yaml"}).err;
  EXPECT_THAT(notes, HasSubstr("Validating on view 1, which is fold 1 of 2."));
  EXPECT_THAT(notes, HasSubstr("Validating on view 2, which is fold 2 of 2."));
  EXPECT_THAT(notes,
              HasSubstr("\"pick up with two hands\", so top-1 accuracy cannot exceed 50.0."));
  EXPECT_EQ(query_column("SELECT sum(clips) FROM classes JOIN labels USING (run) GROUP BY label"),
            Json({2, 1}));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--set", "matrix.data.fold=[3]"}),
              HasSubstr("2 views make only 2 folds"));
}

TEST_F(NwUcla, DigestDependsOnContentButNotOnPath) {
  const Json original_digest = inspect_dataset({"set"})["digest"];
  fs::copy("set", "copy", fs::copy_options::recursive);
  EXPECT_EQ(inspect_dataset({"copy"})["digest"], original_digest);
  write_clip("a02_s02_e00_v01", 2, 0.4);
  EXPECT_NE(inspect_dataset({"set"})["digest"], original_digest);
}

TEST_F(NwUcla, ErrorListsEveryCorruptFile) {
  write_file("set/all_sqe/a03_s01_e00_v01.json", "{\"label\": 3,\n\"skeletons\": [[[1, 2");
  write_clip("a03_s01_e00_v02", 11, 0.5);
  const std::string errors = expect_rejection({"data", "inspect", "set"});
  EXPECT_THAT(errors, testing::ContainsRegex("a03_s01_e00_v01.json: .*line 2"));
  EXPECT_THAT(errors, HasSubstr("a03_s01_e00_v02.json: \"label\" must be"));
  EXPECT_EQ(inspect_dataset({"set", "--set", "data.skip_damaged=true"})["skipped"], 2);
}

TEST_F(NwUcla, RealDatasetHasExpectedCounts) {
  REQUIRE_REAL_DATA();
  const Json summary = inspect_dataset({get_real_data_path("nw-ucla"), "--split", "xview"});
  const Json expected_counts{
      {"clips", 1484}, {"takes", 548}, {"classes", 10}, {"joints", 20},
      {"skipped", 0},  {"train", 925}, {"test", 464},   {"duplicates_removed", 95}};
  for (const auto& [key, value] : expected_counts.items()) EXPECT_EQ(summary[key], value) << key;
}

}  // namespace
}  // namespace skelbench
