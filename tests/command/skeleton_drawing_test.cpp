// The report's skeleton player draws a joint that centering moved to the origin, but not a missing
// joint.
#include <fmt/format.h>

#include "support/workspace.hpp"

namespace skelbench {
namespace {

class SkeletonDrawing : public Workspace {
 protected:
  static Json load_sample(const fs::path& results) {
    for (const fs::path& stage : fs::directory_iterator(results / "runs" / "stages")) {
      if (fs::exists(stage / "sample.msgpack"))
        return Json::from_msgpack(read_file(stage / "sample.msgpack"));
    }
    throw std::runtime_error(results.string() + " has no sample");
  }

  /// Returns the number of lines that the player draws for `sample`: one per joint whose parent is
  /// present. The root is its own parent.
  static int count_drawn_bones(const Json& sample) {
    write_file("sample.json", sample.dump());
    const CommandOutput output =
        run_process({"node", get_source_directory() / "tests/command/draw_skeletons.js",
                     get_source_directory() / "host/report/assets/page.js", "sample.json"});
    EXPECT_EQ(output.err, "");
    return std::stoi(output.out);
  }
};

TEST_F(SkeletonDrawing, OnlyMissingJointsAreZeroInSample) {
  constexpr int kHead = 3;
  for (int index = 0; index < 8; ++index) {
    Json pose;
    for (int joint = 0; joint < 20; ++joint)
      pose.push_back({std::sin(joint + index), std::cos(joint * 3), 3 + std::sin(joint * 7)});
    pose[kHead] = {0, 0, 0};
    write_file(fmt::format("data/a0{}_s0{}_e00_v0{}.json", 1 + index % 2, 1 + index / 4,
                           2 + index / 2 % 2),
               Json{{"label", 1 + index % 2}, {"skeletons", {pose, pose}}}.dump());
  }
  write_experiment(
      "data: {format: nw_ucla, path: data, center: frame}\ntrain: {objective: supervised, epochs: "
      "0}");
  expect_success({"run", "e.yaml"});
  const Json sample = load_sample("results");
  for (const Json& persons : sample["clips"][0]["poses"]) {
    for (int joint = 0; joint < 20; ++joint)
      EXPECT_EQ(persons[0][joint] == Json({0, 0, 0}), joint == kHead) << joint;
  }
  REQUIRE_PROGRAM("node");
  EXPECT_EQ(count_drawn_bones(sample), 19);
}

TEST_F(SkeletonDrawing, ZeroCenterJointInVersion020SampleIsDrawn) {
  REQUIRE_PROGRAM("node");
  Json sample = load_sample(get_source_directory() / "tests/fixtures/results-0.2.0");
  Json& pose = sample["clips"][0]["poses"][0][0];
  ASSERT_EQ(pose[1], Json({0, 0, 0}));
  EXPECT_EQ(count_drawn_bones(sample), pose.size());

  // In camera coordinates the origin is outside the body, so an all-zero joint counts as missing.
  for (Json& joint : pose) joint[2] = joint[2].get<int>() + 5000;
  pose[1] = {0, 0, 0};
  EXPECT_LT(count_drawn_bones(sample), pose.size());
}

}  // namespace
}  // namespace skelbench
