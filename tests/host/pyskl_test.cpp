// PYSKL's normalisation of 2D keypoints.
#include "data/poses.hpp"
#include "pyskl_fixture.hpp"

namespace skelbench {
namespace {

class Pyskl2d : public DatasetFixture {
 protected:
  /// Pads `joints` to 17 joints by repeating the last one.
  static Values pad_pose(Values joints, size_t channels) {
    while (joints.size() < 17 * channels) joints.push_back(Values(joints).end()[-channels]);
    return joints;
  }

  Dataset import_annotations(const std::vector<Annotation2d>& annotations, Strings overrides = {}) {
    write_file("data.pkl", pickle_annotations(annotations));
    overrides.emplace_back("layout=coco");
    return load_dataset("data.pkl", overrides);
  }

  const Values pixels = pad_pose({640, 0, /**/ 100, 100, /**/ 100, 100, /**/ 160, 360}, 2),
               scores = pad_pose({0.5F, 0.01F, 0, 0.02F}, 1);
};

TEST_F(Pyskl2d, PixelsAreNormalizedByImageShapeAndLowScoresAreMissing) {
  const Dataset dataset =
      import_annotations({{pixels, scores, {480, 640}}, {pixels, scores, {720, 1280}}});
  EXPECT_EQ(get_clip_values(dataset, 0),
            pad_pose({1, -1, 0.5F, /**/ 0, 0, 0, /**/ 0, 0, 0, /**/ -0.5F, 0.5F, 0.02F}, 3));
  EXPECT_EQ(get_clip_values(dataset, 1),
            pad_pose({0, -1, 0.5F, /**/ 0, 0, 0, /**/ 0, 0, 0, /**/ -0.75F, 0, 0.02F}, 3));
}

TEST_F(Pyskl2d, ScoreCanBeThirdKeypointChannel) {
  const Values joints = pad_pose({9, 9, 0.005F, /**/ 160, 360, 1}, 3);
  EXPECT_EQ(get_clip_values(import_annotations({{joints, {}, {480, 640}, 3}}), 0),
            pad_pose({0, 0, 0, /**/ -0.5F, 0.5F, 1}, 3));
  EXPECT_EQ(get_clip_values(import_annotations({{joints, {}, {480, 640}, 3}}, {"dimensions=3"}), 0),
            joints);
}

TEST_F(Pyskl2d, WithoutScoresZeroJointIsMissingAndImageCenterIsPresent) {
  const Values clip = get_clip_values(
      import_annotations({{pad_pose({0, 0, /**/ 320, 240}, 2), {}, {480, 640}}}), 0);
  EXPECT_FALSE(is_present(std::span(clip).first(2)));
  EXPECT_TRUE(is_present(std::span(clip).subspan(2, 2)));
  EXPECT_THAT(clip, testing::Each(testing::FloatNear(0, 1e-9)));
}

TEST_F(Pyskl2d, DefaultImageShapeAppliesToPixelsButNotToNormalizedValues) {
  EXPECT_EQ(get_clip_values(import_annotations({{pad_pose({480, 810}, 2)}}), 0),
            pad_pose({-0.5F, 0.5F}, 2));
  EXPECT_EQ(get_clip_values(import_annotations({{pad_pose({0.25F, 1}, 2)}}), 0),
            pad_pose({0.25F, 1}, 2));
}

TEST_F(Pyskl2d, NormalizationCanBeDisabled) {
  EXPECT_EQ(get_clip_values(
                import_annotations({{pixels, {}, {480, 640}}}, {"format.normalize=false"}), 0),
            pixels);
}

TEST_F(Pyskl2d, InvalidImageShapeIsRejected) {
  write_file("data.pkl", pickle_annotations({{pixels, scores, {0, 640}}}));
  EXPECT_THAT(get_load_error("data.pkl", {"layout=coco"}),
              HasSubstr("annotation 0: img_shape must be (height, width) in pixels: got (0, 640)"));
}

}  // namespace
}  // namespace skelbench
