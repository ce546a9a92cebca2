#include <skelbench/torch_plugin.hpp>

#include "named_joints.hpp"

using namespace skelbench;

namespace {

std::vector<int64_t> get_reference_joints(const Setup& setup) {
  std::vector<int64_t> joints = parse_joints_option(setup);
  if (joints.empty()) joints = find_leaf_root_pairs(setup.layout());
  if (setup.flag("either_side")) {
    for (const int64_t joint : std::vector(joints)) joints.push_back(setup.layout().mirrors[joint]);
  }
  std::ranges::sort(joints);
  joints.erase(std::ranges::unique(joints).begin(), joints.end());
  return joints;
}

int64_t get_vertical_axis(const Setup& setup) {
  const std::string axis = setup.text("vertical");
  if (axis != "auto") return axis == "y" ? 1 : 2;
  return setup.aligned() ? setup.layout().dimensions - 1 : 1;
}

/// Returns the left/right joint pairs whose parent is on the midline, such as the shoulders and the
/// hips, as indices [2, pairs].
at::Tensor find_lateral_pairs(const sb_layout& layout) {
  std::vector<int64_t> joints;
  for (int32_t joint = 0; joint < layout.joints; ++joint) {
    const int32_t parent = layout.parents[joint];
    // Comparing names puts "left" before "right", regardless of the layout's joint order.
    if (std::string_view(layout.joint_names[joint]) < layout.joint_names[layout.mirrors[joint]] &&
        layout.mirrors[parent] == parent)
      joints.insert(joints.end(), {joint, layout.mirrors[joint]});
  }
  return at::tensor(joints, at::kLong).view({std::ssize(joints) / 2, 2}).t().contiguous();
}

/// Returns the L2 norm over the axes of `vectors` [batch, persons, axes, joints, frames]. The
/// epsilon keeps the gradient finite at 0.
at::Tensor compute_norm(const at::Tensor& vectors) {
  return ((vectors * vectors).sum(2, /*keepdim=*/true) + 1e-12).sqrt();
}

/// Shifts `values` by one frame, so that frame t holds frame t - 1. Frame 0 is repeated.
at::Tensor get_previous_frames(const at::Tensor& values) {
  return at::cat({values.narrow(4, 0, 1), values.slice(4, 0, -1)}, 4);
}

}  // namespace

/// Per-joint features that are invariant to translation and to rotation about the vertical axis.
class Invariants : public TorchViewSelector {
 public:
  static constexpr const char* summary =
      "Adds joint distances, body-frame positions and the motion of the body's centre";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options.texts("joints", {},
                  "Reference joints for the distances; by default each leaf joint and its root");
    options.choice("vertical", {"auto", "y", "z"},
                   "The vertical axis; auto is y, or in 3D z after data.align");
    options.flag("speed", false, "Add each joint's speed relative to the body's centre");
    options.flag("radius", false,
                 "Add each joint's distance from the vertical axis through the body's centre");
    options.choice("travel", {"all", "midline", "none"},
                   "The joints that also hold the speed of the body's centre, its distance from "
                   "where it starts and ends, "
                   "and its height above its mean");
    options.flag(
        "either_side", false,
        "Sort each value with its mirrored counterpart, for invariance to left-right flips");
    options.flag("coordinates", true, "Keep each joint's offset from the body's centre");
  }

  explicit Invariants(const Setup& setup)
      : dimensions_(setup.layout().dimensions),
        vertical_axis_(get_vertical_axis(setup)),
        add_speed_(setup.flag("speed")),
        add_radius_(setup.flag("radius")),
        keep_coordinates_(setup.flag("coordinates")),
        reference_joints_(register_buffer("joints", at::tensor(get_reference_joints(setup)))),
        lateral_pairs_(register_buffer("girdles", find_lateral_pairs(setup.layout()))) {
    if (vertical_axis_ >= dimensions_)
      throw std::invalid_argument("vertical cannot be z for 2D clips");
    const sb_layout& layout = setup.layout();
    const Tensor mirrors = at::tensor(at::ArrayRef(layout.mirrors, layout.joints), at::kLong);
    const std::string travel = setup.text("travel");
    if (travel != "none") {
      const Tensor travel_mask = (mirrors == at::arange(layout.joints)) | (travel == "all");
      if (!travel_mask.any().item<bool>())
        throw std::invalid_argument("the layout has no joint on its midline");
      travel_mask_ = register_buffer("carriers", travel_mask.to(at::kFloat).unsqueeze(1));
    }
    Shape shape = setup.input();
    const int64_t distance_offset = shape.channels - (keep_coordinates_ ? 0 : dimensions_ - 1);
    shape.channels = distance_offset + reference_joints_.size(0) + (has_body_frame() ? 2 : 0) +
                     (add_speed_ ? 1 : 0) + (add_radius_ ? 1 : 0) +
                     (travel_mask_.defined() ? 4 : 0);
    if (setup.flag("either_side"))
      register_mirror_buffers(mirrors, distance_offset, shape.channels);
    setup.set_output(shape);
  }

  Tensor forward(const Tensor& batch) const {
    // Joints and frames become the innermost dimensions, so that the operations below vectorize.
    const Tensor channels = batch.transpose(2, 4).contiguous();
    const Tensor presence_mask = channels.abs().sum(2, /*keepdim=*/true).sign();
    const Tensor points = channels.narrow(2, 0, dimensions_),
                 present_joint_count = presence_mask.sum(3, true);
    const Tensor centre = points.sum(3, /*keepdim=*/true) / present_joint_count.clamp_min(1),
                 offsets = points - centre;
    std::vector<Tensor> features{keep_coordinates_ ? offsets : offsets.narrow(2, vertical_axis_, 1),
                                 channels.slice(2, dimensions_),
                                 compute_distances(points, presence_mask)};
    if (has_body_frame()) features.push_back(project_to_body_frame(offsets, presence_mask));
    if (add_radius_) features.push_back(compute_norm(project_to_horizontal(offsets)));
    if (add_speed_)
      features.push_back(compute_norm(offsets - get_previous_frames(offsets)) *
                         get_previous_frames(presence_mask));
    if (travel_mask_.defined())
      features.push_back(compute_travel(centre, present_joint_count.sign()) * travel_mask_);
    Tensor values = at::cat(features, 2) * presence_mask;
    if (mirror_indices_.defined()) {
      const Tensor mirrored =
          values.flatten(2, 3).index_select(2, mirror_indices_).view_as(values) * mirror_signs_;
      values = at::maximum(values * extremum_signs_, mirrored * extremum_signs_) * extremum_signs_;
    }
    return values.transpose(2, 4).contiguous();
  }

 private:
  /// Returns whether the body frame is defined: the horizontal coordinate system whose axes point
  /// to the person's side and front.
  bool has_body_frame() const { return dimensions_ == 3 && lateral_pairs_.size(1) > 0; }

  /// Registers the buffers for `either_side`. With values flattened to [channels * joints], value i
  /// of the mirrored clip is value mirror_indices_[i] of the original, times its channel's sign.
  void register_mirror_buffers(const Tensor& mirrors, int64_t distance_offset,
                               int64_t channel_count) {
    const int64_t joint_count = mirrors.size(0), distance_count = reference_joints_.size(0);
    if (mirrors.equal(at::arange(joint_count)))
      throw std::invalid_argument("either_side needs a layout with left and right joints");
    const Tensor mirror_channels = at::arange(channel_count),
                 signs = at::ones({channel_count, 1, 1});
    mirror_channels.narrow(0, distance_offset, distance_count)
        .copy_(distance_offset +
               at::searchsorted(reference_joints_, mirrors.take(reference_joints_)));
    if (keep_coordinates_) signs[0] = -1;
    if (has_body_frame()) signs[distance_offset + distance_count] = -1;
    mirror_indices_ =
        register_buffer("twins", (mirror_channels.unsqueeze(1) * joint_count + mirrors).flatten());
    mirror_signs_ = register_buffer("signs", signs);
    // `extremum_signs_` is 1 where the maximum of a mirrored pair is kept, and -1 where the minimum
    // is. Channels that mirroring negates always use 1: max(a, -b) and max(b, -a) already determine
    // both values.
    const Tensor is_higher_index_of_pair =
        (at::arange(channel_count * joint_count) > mirror_indices_)
            .view({channel_count, joint_count, 1});
    extremum_signs_ = register_buffer(
        "order", at::where(is_higher_index_of_pair & (signs > 0), -1.F, 1.F).to(at::kFloat));
  }

  Tensor compute_distances(const Tensor& points, const Tensor& presence_mask) const {
    const auto select_references = [&](const Tensor& values) {
      return values.index_select(3, reference_joints_).unsqueeze(4);
    };
    return (compute_norm(points.unsqueeze(3) - select_references(points)) *
            select_references(presence_mask))
        .squeeze(2);
  }

  /// Drops the vertical component of `vectors`.
  Tensor project_to_horizontal(const Tensor& vectors) const {
    return vectors.slice(2, 0, 4 - vertical_axis_, 3 - vertical_axis_);
  }

  /// Returns each joint's lateral and forward offset from the centre. The lateral axis is the
  /// normalized sum of the horizontal left-to-right vectors of `lateral_pairs_`.
  Tensor project_to_body_frame(const Tensor& offsets, const Tensor& presence_mask) const {
    const auto select_side = [&](const Tensor& values, int side) {
      return values.index_select(3, lateral_pairs_[side]);
    };
    const Tensor horizontal = project_to_horizontal(offsets);
    Tensor lateral_axis = ((select_side(horizontal, 1) - select_side(horizontal, 0)) *
                           select_side(presence_mask, 0) * select_side(presence_mask, 1))
                              .sum(3, /*keepdim=*/true);
    lateral_axis = lateral_axis / compute_norm(lateral_axis);
    const std::vector<Tensor> a = lateral_axis.split(1, 2), b = horizontal.split(1, 2);
    return at::cat({a[0] * b[0] + a[1] * b[1], a[0] * b[1] - a[1] * b[0]}, 2);
  }

  /// Returns the channels of the `travel` option: the centre's speed, its distances from its first
  /// and last positions, and its height above its mean. `frame_mask` is 1 where the person is
  /// present, and 0 in padding.
  Tensor compute_travel(const Tensor& centre, const Tensor& frame_mask) const {
    const Tensor first_frame = frame_mask.argmax(4, /*keepdim=*/true),
                 last_frame = (frame_mask.cumsum(4) * frame_mask).argmax(4, /*keepdim=*/true);
    const Tensor height = centre.narrow(2, vertical_axis_, 1);
    return at::cat(
        {compute_norm(centre - get_previous_frames(centre)) * get_previous_frames(frame_mask),
         compute_norm(centre - centre.take_along_dim(first_frame, 4)),
         compute_norm(centre - centre.take_along_dim(last_frame, 4)),
         height - height.sum(4, true) / frame_mask.sum(4, true).clamp_min(1)},
        2);
  }

  int64_t dimensions_, vertical_axis_;
  bool add_speed_, add_radius_, keep_coordinates_;
  Tensor reference_joints_, lateral_pairs_;
  /// A mask [joints, 1] that is 1 for the joints that receive the travel channels. Undefined if
  /// `travel` is none.
  Tensor travel_mask_;
  /// The buffers of register_mirror_buffers. They are undefined unless `either_side` is set.
  Tensor mirror_indices_, mirror_signs_, extremum_signs_;
};

SKELBENCH_TORCH_PLUGIN(Invariants, "invariants")
