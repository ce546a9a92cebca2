#include "angles.hpp"
#include "named_joints.hpp"

using namespace skelbench;

namespace {

/// Returns the anchors' joint indices, as one consecutive pair per view.
std::vector<int64_t> get_anchor_joints(const Setup& setup) {
  const std::vector<int64_t> joints = parse_joints_option(setup);
  if (joints.size() % 2 != 0) throw std::invalid_argument("joints must list two for each view");
  return joints.empty() ? find_leaf_root_pairs(setup.layout()) : joints;
}

}  // namespace

/// The baseline of the SAP paper: angle features whose anchors are the mean positions of the joints
/// in the option `joints`.
class FixedAnchors : public AngleSelector {
 public:
  static constexpr const char* summary = "Replaces coordinates by angles to named joints";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options.texts("joints", {}, "Two for each view; by default each leaf joint and its root");
    AngleSelector::describe(options);
  }

  explicit FixedAnchors(const Setup& setup) : FixedAnchors(setup, get_anchor_joints(setup)) {}

  Tensor forward(const Tensor& batch) const {
    return compute_angles(compute_mean_pose(batch).index_select(2, joints_), batch);
  }

 private:
  FixedAnchors(const Setup& setup, const std::vector<int64_t>& joints)
      : AngleSelector(setup, std::ssize(joints) / 2, kMinDistanceForCoincidentAnchors),
        joints_(register_buffer("joints", at::tensor(joints).view({-1, 2}).t().flatten())) {}

  Tensor joints_;
};

SKELBENCH_TORCH_PLUGIN(FixedAnchors, "fixed_anchors")
