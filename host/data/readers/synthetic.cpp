// Generates clips from an articulated body model. Subjects differ in size, speed and posture, and
// each of three cameras adds its own temporal crop, occlusion and noise.
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "data/readers/readers.hpp"

namespace skelbench {
namespace {

using Point = std::array<double, 3>;  // x to the body's left, y up, z forward
constexpr double kPi = std::numbers::pi;
constexpr int kCameraCount = 3;

/// NTU's joints at rest, in metres. NW-UCLA's are the first twenty.
constexpr std::array<Point, 25> kRestPose{
    {{0, .95, 0},    {0, 1.2, 0},    {0, 1.5, 0},   {0, 1.66, 0},    {.19, 1.42, 0},
     {.22, 1.14, 0}, {.23, .9, 0},   {.23, .82, 0}, {-.19, 1.42, 0}, {-.22, 1.14, 0},
     {-.23, .9, 0},  {-.23, .82, 0}, {.09, .92, 0}, {.1, .5, 0},     {.1, .08, 0},
     {.1, .02, .12}, {-.09, .92, 0}, {-.1, .5, 0},  {-.1, .08, 0},   {-.1, .02, .12},
     {0, 1.43, 0},   {.23, .75, 0},  {.2, .8, .03}, {-.23, .75, 0},  {-.2, .8, .03}}};

/// A rotation of `moved_joints` about the joint `pivot`. Distal hinges are listed first.
struct Hinge {
  int pivot, axis;
  double sign;
  std::vector<int> moved_joints;
};

enum {
  kLeftElbow,
  kRightElbow,
  kLeftArmAbduction,
  kRightArmAbduction,
  kLeftArmFlexion,
  kRightArmFlexion,
  kLeftKnee,
  kRightKnee,
  kLeftLeg,
  kRightLeg,
  kTorsoPitch,
  kTorsoRoll,
  kHingeCount
};

const std::vector<Hinge>& get_hinges() {
  static const std::vector<int> left{5, 6, 7, 21, 22}, right{9, 10, 11, 23, 24},
      upper{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 20, 21, 22, 23, 24};
  static const std::vector<Hinge> table{
      {5, 0, -1, left},          {9, 0, -1, right},    {4, 2, 1, left},
      {8, 2, -1, right},         {4, 0, -1, left},     {8, 0, -1, right},
      {13, 0, 1, {14, 15}},      {17, 0, 1, {18, 19}}, {12, 0, -1, {13, 14, 15}},
      {16, 0, -1, {17, 18, 19}}, {0, 0, 1, upper},     {0, 2, 1, upper}};
  return table;
}

struct Action {
  const char* name;
  double cycles;
  std::vector<std::pair<int, double>> amplitudes;  // hinge, radians
};

const std::vector<Action>& get_actions() {
  static const std::vector<Action> table{
      {"reach", 1, {{kRightArmFlexion, 1.5}}},
      {"point aside", 1, {{kRightArmAbduction, 1.5}}},
      {"lift", 1, {{kLeftArmFlexion, 1.3}, {kRightArmFlexion, 1.3}}},
      {"spread arms", 1, {{kLeftArmAbduction, 1.3}, {kRightArmAbduction, 1.3}}},
      {"bow", 1, {{kTorsoPitch, 0.6}}},
      {"lean", 1, {{kTorsoRoll, 0.5}}},
      {"kick", 1, {{kRightLeg, 1.0}}},
      {"march", 2, {{kLeftLeg, 0.9}, {kLeftKnee, 1.2}}},
      {"curl", 2, {{kLeftElbow, 1.8}, {kRightElbow, 1.8}}},
      {"wave", 3, {{kLeftArmAbduction, 1.2}, {kLeftElbow, 1.0}}}};
  return table;
}

void rotate_point(Point& point, const Point& pivot, int axis, double angle) {
  const int a = (axis + 1) % 3, b = (axis + 2) % 3;
  const double u = point[a] - pivot[a], v = point[b] - pivot[b];
  point[a] = pivot[a] + u * std::cos(angle) - v * std::sin(angle);
  point[b] = pivot[b] + u * std::sin(angle) + v * std::cos(angle);
}

/// One execution of an action by one person.
class Motion {
 public:
  Motion(const Action& action, Seed subject, Seed take) : cycles_(action.cycles) {
    Random subject_random(subject), random(take);
    body_scale_ = subject_random.uniform(0.92, 1.08);
    seconds_ = subject_random.uniform(1.0, 1.6) * random.uniform(0.9, 1.1);
    time_warp_ = std::exp(0.25 * random.normal());
    yaw_ = random.uniform(-0.6, 0.6);
    for (int hinge = 0; hinge < kHingeCount; ++hinge) {
      rest_angles_[hinge] = 0.04 * subject_random.normal();
      amplitudes_[hinge] = 0.06 * random.normal();
    }
    for (const auto& [hinge, angle] : action.amplitudes)
      amplitudes_[hinge] += angle * random.uniform(0.7, 1.2);
  }

  double get_seconds() const { return seconds_; }

  /// Returns the joint positions at `phase`, the elapsed fraction of the action, from 0 to 1.
  std::array<Point, 25> compute_pose(double phase) const {
    const double envelope = std::pow(std::sin(kPi * cycles_ * std::pow(phase, time_warp_)), 2);
    std::array<Point, 25> joints = kRestPose;
    for (int index = 0; index < kHingeCount; ++index) {
      const Hinge& hinge = get_hinges()[index];
      const double angle = hinge.sign * (rest_angles_[index] + envelope * amplitudes_[index]);
      const Point pivot = joints[hinge.pivot];
      for (const int joint : hinge.moved_joints)
        rotate_point(joints[joint], pivot, hinge.axis, angle);
    }
    for (Point& joint : joints) {
      for (double& coordinate : joint) coordinate *= body_scale_;
      rotate_point(joint, {}, 1, yaw_);
    }
    return joints;
  }

 private:
  double cycles_, body_scale_, seconds_, time_warp_, yaw_;
  std::array<double, kHingeCount> rest_angles_{}, amplitudes_{};
};

void render_clip(const std::vector<Motion>& motions, int camera, int joints, Seed seed,
                 RawClip& clip) {
  constexpr std::array<double, kCameraCount> kYaw{-0.8, 0.3, 1.4};
  Random random(seed);
  const double yaw = kYaw[camera] + 0.3 * random.normal(), pitch = 0.1 * random.normal();
  const double start = random.uniform(0, 0.08), end = random.uniform(0.92, 1);
  const int occluded_limb =
      1 + static_cast<int>(random.uniform(0, 8));  // no limb with probability 1/2
  clip.persons = static_cast<int>(motions.size());
  clip.frames = static_cast<int>(30 * motions[0].get_seconds() * (end - start));
  for (int person = 0; person < clip.persons; ++person) {
    for (int frame = 0; frame < clip.frames; ++frame) {
      auto pose = motions[person].compute_pose(start + (end - start) * frame / (clip.frames - 1));
      for (int joint = 0; joint < joints; ++joint) {
        Point& point = pose[joint];
        point[0] += person;
        rotate_point(point, {}, 1, yaw);
        rotate_point(point, {}, 0, pitch);
        point[2] += 3;
        const double noise = joint < 20 && joint / 4 == occluded_limb ? 0.04 : 0.008;
        for (const double value : point) {
          clip.values.push_back(static_cast<float>(value + noise * random.normal()));
        }
      }
    }
  }
}

void generate_clips(const Json& options, Importer& importer) {
  const int classes = options.at("classes"), subjects = options.at("subjects");
  const int repetitions = options.at("repetitions");
  const double pair_fraction = options.at("pairs");
  const Seed seed(options.at("seed").get<uint64_t>());
  const int joints = options.at("body") == "ntu" ? 25 : 20;
  importer.set_format(joints, 3, options.at("body"),
                      get_names(std::span(get_actions()).first(classes)));

  const size_t take_count = size_t{1} * classes * subjects * repetitions;
  importer.import_items(take_count, [&](size_t take, const Importer::Emit& emit) {
    const int label = take % classes, subject = take / classes % subjects + 1;
    const Seed take_seed = seed["take"][take];
    std::vector<Motion> motions{
        {get_actions()[label], seed["subject"][subject], take_seed["actor"]}};
    if (Random(take_seed["pair"]).uniform() < pair_fraction) {
      motions.emplace_back(get_actions()[label], take_seed["partner"]["subject"],
                           take_seed["partner"]);
    }
    for (int camera = 0; camera < kCameraCount; ++camera) {
      RawClip clip;
      clip.label = label;
      clip.subject = std::to_string(subject);
      clip.view = std::to_string(camera + 1);
      clip.take = fmt::format("synthetic{:05}", take);
      clip.predefined_splits = {camera + 1 == kCameraCount ? "xview_test" : "xview_train"};
      clip.name = clip.take + "_v" + clip.view;
      render_clip(motions, camera, joints, take_seed["camera"][camera], clip);
      emit(std::move(clip));
    }
  });
}

DataSource find_synthetic_source(const SourceQuery& query) {
  return {{}, std::bind_front(generate_clips, query.config.format.options)};
}

}  // namespace

DataFormat make_synthetic_format() {
  return {
      .declaration =
          {"format",
           "synthetic",
           "Generated actions seen by three cameras; needs no data.path",
           {Option::integer("classes", 10, 2, 10, "Number of actions"),
            Option::integer("subjects", 10, 1, 1000, "Number of performers"),
            Option::integer("repetitions", 2, 1, 100, "Takes of each action by each subject"),
            Option::real("pairs", 0.0, 0, 1, "Fraction of the takes with a second person"),
            Option::choice("body", {"nw_ucla", "ntu"},
                           "Skeleton layout: nw_ucla has 20 joints, and ntu has 25"),
            Option::integer("seed", 0, 0, 1e9,
                            "Seed of the generated data, which is independent of the run's seed")}},
      .find_source = find_synthetic_source};
}

}  // namespace skelbench
