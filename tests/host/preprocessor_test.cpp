#include "data/preprocessor.hpp"

#include "data/geometry.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

using Values = std::vector<float>;

/// Preprocesses a 2D clip with two joints. Joint 0 is the center and the parent of joint 1.
Values preprocess_clip(Values clip, int64_t persons, const Json& overrides, int channels = 2) {
  const DatasetSchema schema{
      {.joints = {"a", "b"}, .parents = {0, 0}, .spine = {{{0}, {1}}}}, 2, channels};
  Json data;
  for (const Option& option : get_preprocessing_options()) data[option.name] = option.default_value;
  data.update(overrides);
  const Preprocessor preprocessor(schema, data);
  const Poses poses{clip.data(), persons, std::ssize(clip) / persons / 2 / channels, 2, channels};
  Values output(persons * data.at("frames").get<int64_t>() * 2 * channels);
  preprocessor.normalize(poses);
  preprocessor.write_model_input(
      poses, {output.data(), persons, data.at("frames").get<int64_t>(), 2, channels});
  return output;
}

auto values_near(const Values& expected) {
  return testing::Pointwise(testing::FloatNear(1e-5), expected);
}

const Values kClip{1, 1, 2, 3, /**/ 3, 1, 6, 5};

TEST(Preprocessing, ResamplesLinearlyAndCenters) {
  EXPECT_THAT(preprocess_clip(kClip, 1, {{"frames", 3}}),
              values_near({0, 0, 1, 2, /**/ 1, 0, 3, 3, /**/ 2, 0, 5, 4}));
  EXPECT_THAT(preprocess_clip(kClip, 1, {{"frames", 2}, {"center", "frame"}}),
              values_near({0, 0, 1, 2, /**/ 0, 0, 3, 4}));
}

TEST(Preprocessing, LoopsPadsOrPicksFrames) {
  const auto fit_frames = [](const char* fit_mode) {
    return preprocess_clip(kClip, 1, {{"frames", 3}, {"fit", fit_mode}, {"center", "none"}});
  };
  EXPECT_EQ(fit_frames("loop"), (Values{1, 1, 2, 3, /**/ 3, 1, 6, 5, /**/ 1, 1, 2, 3}));
  EXPECT_EQ(fit_frames("pad"), (Values{1, 1, 2, 3, /**/ 3, 1, 6, 5, /**/ 0, 0, 0, 0}));
  EXPECT_EQ(fit_frames("pick"), (Values{1, 1, 2, 3, /**/ 1, 1, 2, 3, /**/ 3, 1, 6, 5}));
}

TEST(Preprocessing, ShortClipLoopingDoesNotAffectLongClips) {
  Json overrides{{"frames", 3}, {"fit", "pick"}, {"short_clips", "loop"}, {"center", "none"}};
  EXPECT_EQ(preprocess_clip(kClip, 1, overrides),
            (Values{1, 1, 2, 3, /**/ 3, 1, 6, 5, /**/ 1, 1, 2, 3}));
  overrides["frames"] = 2;
  EXPECT_EQ(preprocess_clip({1, 1, 1, 1, /**/ 2, 2, 2, 2, /**/ 3, 3, 3, 3}, 1, overrides),
            (Values{1, 1, 1, 1, /**/ 3, 3, 3, 3}));
}

TEST(Preprocessing, ScalesBySpineLengthOrBoundingBox) {
  EXPECT_THAT(preprocess_clip({1, 1, 4, 5}, 1, {{"frames", 1}, {"scale", "body"}}),
              values_near({0, 0, 0.6, 0.8}));
  EXPECT_THAT(preprocess_clip(kClip, 1, {{"frames", 2}, {"scale", "box"}}),
              values_near({-1, -1, -0.6, 0, /**/ -0.2, -1, 1, 1}));
}

TEST(Preprocessing, AlignsSpineThenShoulders) {
  EXPECT_THAT(preprocess_clip({1, 1, 4, 5}, 1, {{"frames", 1}, {"align", true}}),
              values_near({0, 0, 0, 5}));
  // The spine is along y, and the shoulders are along z.
  const DatasetSchema schema{{.spine = {{{0}, {1}}}, .shoulders = {{{2}, {3}}}}};
  Values pose{5, 5, 5, /**/ 5, 7, 5, /**/ 5, 7, 4, /**/ 5, 7, 6};
  center_clip({pose.data(), 1, 1, 4, 3}, schema, false);
  align_to_body({pose.data(), 1, 1, 4, 3}, schema);
  EXPECT_THAT(pose, values_near({0, 0, 0, /**/ 0, 0, 2, /**/ -1, 0, 2, /**/ 1, 0, 2}));
}

TEST(Preprocessing, DerivesEachStream) {
  EXPECT_THAT(preprocess_clip(kClip, 1, {{"frames", 2}, {"stream", "bone"}}),
              values_near({0, 0, 1, 2, /**/ 0, 0, 3, 4}));
  EXPECT_THAT(preprocess_clip(kClip, 1, {{"frames", 2}, {"stream", "joint_motion"}}),
              values_near({2, 0, 4, 2, /**/ 0, 0, 0, 0}));
  EXPECT_THAT(preprocess_clip(kClip, 1, {{"frames", 2}, {"stream", "bone_motion"}}),
              values_near({0, 0, 2, 2, /**/ 0, 0, 0, 0}));
}

TEST(Preprocessing, AbsentPersonStaysZeroAndIsNotInterpolated) {
  Values clip = kClip;
  clip.insert(clip.end(), {0, 0, 0, 0, /**/ 9, 9, 7, 7});
  const Values output = preprocess_clip(clip, 2, {{"frames", 4}});
  EXPECT_EQ(Values(output.begin() + 16, output.end()),
            (Values{0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 6, 6, 8, 8, 6, 6}));
}

TEST(Preprocessing, JointAtOriginStaysPresent) {
  const Values output =
      preprocess_clip({1, 1, 5, 5, /**/ -1, -1, 5, 5}, 1, {{"frames", 3}, {"center", "none"}});
  EXPECT_TRUE(is_present(std::span(output).subspan(4, 2)));
}

TEST(Preprocessing, StationaryJointAndRootBoneArePresentInEachStream) {
  for (const char* stream : {"joint", "bone", "joint_motion", "bone_motion"}) {
    const Values output =
        preprocess_clip({1, 1, 2, 3, /**/ 1, 1, 2, 3}, 1, {{"frames", 2}, {"stream", stream}});
    for (size_t joint = 0; joint < 4; ++joint)
      EXPECT_TRUE(is_present(std::span(output).subspan(2 * joint, 2))) << stream << " " << joint;
  }
}

TEST(Preprocessing, ZeroLengthBoneHasMotion) {
  EXPECT_THAT(
      preprocess_clip({1, 1, 1, 1, /**/ 1, 1, 4, 5}, 1, {{"frames", 2}, {"stream", "bone_motion"}}),
      values_near({0, 0, 3, 4, /**/ 0, 0, 0, 0}));
}

TEST(Preprocessing, BoneWithMissingParentHasNoMotionDespiteScore) {
  const Values clip{0, 0, 0, 4, 5, 1, /**/ 1, 1, 1, 4, 5, 1};
  EXPECT_THAT(preprocess_clip(clip, 1, {{"frames", 2}, {"stream", "bone_motion"}}, 3),
              values_near({0, 0, 0, 0, 0, 0, /**/ 0, 0, 1, 0, 0, 1}));
}

}  // namespace
}  // namespace skelbench
