#include <ATen/autocast_mode.h>

#include <skelbench/torch_plugin.hpp>

#include "nn/modules/backend_options.hpp"

using namespace skelbench;

namespace {

/// Incremental PCA of standardized rows, fitted to all rows seen in training.
struct IncrementalPca : torch::nn::Module {
  IncrementalPca(int64_t input_size, int64_t component_count, double limit)
      : limit(limit),
        rows_seen(register_buffer("seen", at::zeros({}, at::kLong))),
        mean(register_buffer("mean", at::zeros({input_size}))),
        mean_square(register_buffer("square", at::ones({input_size}))),
        moments(register_buffer("moments", at::zeros({input_size, input_size}))),
        basis(register_buffer("basis",
                              at::randn({input_size, component_count}) / std::sqrt(input_size))) {}

  /// Projects [..., input_size] to [..., component_count], in order of decreasing variance.
  at::Tensor forward(const at::Tensor& x) const {
    if (is_training()) update(x.detach().flatten(0, -2));
    return standardize(x).matmul(basis);
  }

  at::Tensor standardize(const at::Tensor& x) const {
    return ((x - mean) * ((mean_square - mean * mean).relu() + 1e-5).rsqrt()).clamp(-limit, limit);
  }

  void update(const at::Tensor& rows) const {
    // Rows of zeros (absent persons and padded frames) are excluded from the statistics.
    const at::Tensor present = rows.ne(0).any(1), row_count = present.sum(),
                     weights = present / row_count.clamp_min(1),
                     batch_fraction = row_count / rows_seen.add_(row_count).clamp_min(1);
    mean.lerp_(weights.matmul(rows), batch_fraction);
    mean_square.lerp_(weights.matmul(rows.square()), batch_fraction);
    const at::Tensor standardized = standardize(rows);
    moments.lerp_((standardized.t() * weights).mm(standardized), batch_fraction);
    const auto [eigenvalues, eigenvectors] = at::linalg_eigh(moments);
    // Partial whitening: divides each component by the square root of its standard deviation.
    const at::Tensor stddevs = (eigenvalues.flip(0).narrow(0, 0, basis.size(1)) + 1e-2).sqrt(),
                     new_basis = eigenvectors.flip(1).narrow(1, 0, basis.size(1)) *
                                 (stddevs * stddevs.mean()).rsqrt();
    // An eigenvector's sign is arbitrary. Keeping the previous sign gives a classifier stable
    // features during training.
    basis.copy_(at::where((new_basis * basis).sum(0) < 0, -new_basis, new_basis));
  }

  double limit;
  at::Tensor rows_seen, mean, mean_square, moments, basis;
};

at::Tensor subtract_frame_mean(const at::Tensor& x) { return x - x.mean(1, /*keepdim=*/true); }

/// Appends order-dependent features to `x` [sequences, frames, components]: cumulative sums of the
/// first half of the components, central differences of the first quarter, and a time ramp.
at::Tensor append_temporal_features(const at::Tensor& x) {
  // Scales the cumulative sums to about the magnitude of the components.
  constexpr double kSumScale = 16;
  const int64_t frames = x.size(1), lag = std::max<int64_t>(1, frames / 12);
  const at::Tensor first_half = x.narrow(2, 0, x.size(2) / 2),
                   first_quarter = x.narrow(2, 0, x.size(2) / 4),
                   frame_indices = at::arange(frames, x.options().dtype(at::kLong));
  const auto shift_frames = [&](int64_t offset) {
    return first_quarter.index_select(1, (frame_indices + offset).clamp(0, frames - 1));
  };
  return at::cat(
      {x,
       subtract_frame_mean(subtract_frame_mean(first_half).cumsum(1)) *
           (kSumScale / static_cast<double>(frames)),
       shift_frames(lag) - shift_frames(-lag),
       at::linspace(-4, 4, frames, x.options()).view({1, -1, 1}).expand({x.size(0), -1, 1})},
      2);
}

}  // namespace

/// Encodes each sequence (one person in one clip) as the upper triangle of its second-moment
/// matrix over frames, with each eigenvalue v mapped to v / (v + floor). The output has one frame
/// and one joint.
class Covariance : public TorchEncoder {
 public:
  static constexpr const char* summary =
      "Second moments of the poses' principal components; it learns without gradients";

  static void describe(Options& options) {
    options
        .integer("components", 64,
                 "Maximum number of principal components; the output size is quadratic in it")
        .within(1, 256);
    options.real("floor", 0.3, "Each eigenvalue v becomes v / (v + floor)").above(0);
    options.real("limit", 3, "Clamp the inputs to this many standard deviations from their mean")
        .above(0);
    nn::declare_backend_options(options);
  }

  explicit Covariance(const Setup& setup) : eigenvalue_floor_(setup.real("floor")) {
    const Shape& input = setup.input();
    const int64_t input_size = input.joints * input.channels,
                  component_count = std::min(input_size, setup.integer("components")),
                  matrix_size = component_count + component_count / 2 + component_count / 4 + 1;
    pca_ = register_module(
        "pca", std::make_shared<IncrementalPca>(input_size, component_count, setup.real("limit")));
    upper_triangle_indices_ = register_buffer(
        "upper", at::ones({matrix_size, matrix_size}).triu().flatten().nonzero().flatten());
    setup.set_output({input.persons, 1, 1, upper_triangle_indices_.size(0)});
  }

  Tensor forward(const Tensor& batch) const {
    // Disables autocast: the matrix inverse needs fp32.
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    const Tensor x = append_temporal_features(
                     pca_->forward(batch.to(at::kFloat).flatten(0, 1).flatten(2))),
                 identity = at::eye(x.size(2), x.options());
    // Each eigenvalue v of the moments becomes v / (v + floor). The matrix is always invertible, so
    // linalg_inv_ex skips the error check, which would synchronize a CUDA stream.
    const Tensor moments = x.mT().bmm(x) / (eigenvalue_floor_ * static_cast<double>(x.size(1))),
                 saturated = identity - std::get<0>(at::linalg_inv_ex(identity + moments));
    return saturated.flatten(1)
        .index_select(1, upper_triangle_indices_)
        .view({batch.size(0), batch.size(1), 1, 1, -1});
  }

 private:
  double eigenvalue_floor_;
  std::shared_ptr<IncrementalPca> pca_;
  Tensor upper_triangle_indices_;
};

SKELBENCH_TORCH_PLUGIN(Covariance, "covariance")
