// Tests merging and ranking the bodies (tracked persons) of a .skeleton file. BodyOrder::kSpread
// ranks them by the sum of the standard deviations of their x, y and z coordinates.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "data_fixture.hpp"
#include "parsers/ntu_text.hpp"

namespace skelbench {
namespace {

/// One body's tracking id and pose in each frame. An empty pose is an absent body.
using BodyTrack = std::vector<std::pair<int, Values>>;

/// Returns a body that is `height` metres tall and stands at `x`. Each coordinate is offset by
/// +`jitter` in even frames and -`jitter` in odd frames.
BodyTrack make_body(int id, float x, float height, float jitter, int frame_count = 8) {
  BodyTrack body;
  for (int frame = 0; frame < frame_count; ++frame) {
    const float offset = frame % 2 == 0 ? jitter : -jitter;
    Values pose;
    for (int joint = 0; joint < 25; ++joint)
      pose.insert(pose.end(), {x + offset, 1 + height * joint / 24 + offset, 3 + offset});
    body.emplace_back(id, pose);
  }
  return body;
}

BodyTrack keep_frames(BodyTrack body, int begin, int end) {
  for (int frame = 0; frame < std::ssize(body); ++frame) {
    if (frame < begin || frame >= end) body[frame].second.clear();
  }
  return body;
}

BodyTrack change_id(BodyTrack body, int first_frame, int id) {
  for (size_t frame = first_frame; frame < body.size(); ++frame) body[frame].first = id;
  return body;
}

std::string format_clip(const std::vector<BodyTrack>& bodies) {
  std::string text = fmt::format("{}\n", bodies[0].size());
  for (size_t frame = 0; frame < bodies[0].size(); ++frame) {
    Strings body_texts;
    for (const BodyTrack& body : bodies) {
      if (const auto& [id, pose] = body[frame]; !pose.empty())
        body_texts.push_back(format_ntu_body(id, pose));
    }
    text += fmt::format("{}\n{}", body_texts.size(), fmt::join(body_texts, ""));
  }
  return text;
}

Values parse_bodies(const std::vector<BodyTrack>& bodies, BodyOrder order = BodyOrder::kSpread) {
  return parse_ntu_text(format_clip(bodies), order).values;
}

Values to_values(const std::vector<BodyTrack>& persons) {
  Values values;
  for (const BodyTrack& person : persons) {
    for (auto [id, pose] : person) {
      pose.resize(75);
      values.insert(values.end(), pose.begin(), pose.end());
    }
  }
  return values;
}

/// Returns the sum of the standard deviations of the x, y and z coordinates of `body`, the score
/// that 2s-AGCN's get_nonzero_std computes.
double compute_stddev_sum(const BodyTrack& body) {
  const Values values = to_values({body});
  const double count = values.size() / 3.0;
  double stddev_sum = 0;
  for (size_t axis = 0; axis < 3; ++axis) {
    double mean = 0, variance = 0;
    for (size_t i = axis; i < values.size(); i += 3) mean += values[i] / count;
    for (size_t i = axis; i < values.size(); i += 3)
      variance += (values[i] - mean) * (values[i] - mean) / count;
    stddev_sum += std::sqrt(variance);
  }
  return stddev_sum;
}

const BodyTrack kActor = make_body(1, 0.5F, 1.7F, 0.002F),
                kFalseDetection = make_body(2, 2, 0.4F, 0.03F);

TEST(NtuTracks, StationaryActorOutranksSmallNoisyFalseDetection) {
  EXPECT_EQ(parse_bodies({kFalseDetection, kActor}), to_values({kActor, kFalseDetection}));
  EXPECT_EQ(parse_bodies({kActor, kFalseDetection}, BodyOrder::kMotion),
            to_values({kFalseDetection, kActor}));
}

TEST(NtuTracks, MissingJointsDoNotAffectStddevRanking) {
  BodyTrack false_detection = kFalseDetection;
  for (auto& [id, pose] : false_detection) std::fill_n(pose.begin(), 30, 0);
  EXPECT_EQ(parse_bodies({false_detection, kActor}), to_values({kActor, false_detection}));
}

TEST(NtuTracks, ActorWithChangingIdIsOnePerson) {
  EXPECT_EQ(parse_bodies({change_id(kActor, 3, 9)}), to_values({kActor}));
  EXPECT_EQ(parse_bodies({change_id(change_id(kActor, 3, 9), 5, 1)}), to_values({kActor}));
  EXPECT_EQ(parse_bodies({change_id(kActor, 3, 9)}, BodyOrder::kMotion),
            to_values({keep_frames(kActor, 3, 8), keep_frames(kActor, 0, 3)}));
}

TEST(NtuTracks, NewIdContinuesNearestTrack) {
  const BodyTrack false_detection = keep_frames(kFalseDetection, 0, 4);
  EXPECT_EQ(parse_bodies({false_detection, change_id(kActor, 4, 9)}),
            to_values({kActor, false_detection}));
}

TEST(NtuTracks, MergedFalseDetectionsDoNotOutrankActor) {
  const Values values = parse_bodies({keep_frames(kFalseDetection, 0, 4),
                                      keep_frames(make_body(3, -2, 0.4F, 0.03F), 4, 8), kActor});
  EXPECT_EQ(Values(values.begin(), values.begin() + values.size() / 2), to_values({kActor}));
}

TEST(NtuTracks, TooManyIdsAreRejected) {
  BodyTrack body = make_body(0, 0, 1, 0, 1025);
  for (int frame = 0; frame < 1025; ++frame) body[frame].first = frame;
  EXPECT_THAT([&] { parse_bodies({body}); },
              testing::ThrowsMessage<ParseError>(HasSubstr("at most 1024 tracking ids, got 1025")));
}

RC_GTEST_PROP(NtuTracks, RankingMatchesReferenceWhenIdsChange, (uint32_t seed)) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> height(0.3F, 1.9F), jitter(0, 0.1F);
  std::vector<BodyTrack> bodies, bodies_with_id_switches;
  for (int index = 0; index < 3; ++index) {
    bodies.push_back(make_body(index, 1.5F * index + 0.5F, height(engine), jitter(engine)));
    bodies_with_id_switches.push_back(bodies.back());
    for (int frame = 1; frame < 8; ++frame) {
      if (engine() % 4 == 0)
        bodies_with_id_switches.back() =
            change_id(bodies_with_id_switches.back(), frame, 10 * frame + index);
    }
  }
  std::ranges::sort(bodies, std::greater(), compute_stddev_sum);
  RC_ASSERT(parse_bodies(bodies_with_id_switches) == to_values({bodies[0], bodies[1]}));
}

}  // namespace
}  // namespace skelbench
