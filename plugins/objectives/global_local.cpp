#include <limits>
#include <skelbench/torch_plugin.hpp>

#include "head.hpp"

using namespace skelbench;

namespace {

/// Pairwise similarities of L2-normalized embeddings [views, takes, parts, width]. `logits` and the
/// boolean masks are [n, n], where n = views * takes * parts.
struct PairwiseSimilarities {
  PairwiseSimilarities(const at::Tensor& embeddings, double temperature)
      : views(embeddings.size(0)), takes(embeddings.size(1)), parts(embeddings.size(2)) {
    const at::Tensor flat_embeddings = embeddings.flatten(0, 2);
    logits = flat_embeddings.mm(flat_embeddings.t()) / temperature;
    const at::Tensor row_index =
        at::arange(flat_embeddings.size(0), flat_embeddings.options().dtype(at::kLong));
    const auto compare_pairwise = [](const at::Tensor& value) {
      return value.unsqueeze(1) == value;
    };
    same_view = compare_pairwise(row_index.floor_divide(takes * parts));
    same_take = compare_pairwise(row_index.floor_divide(parts).remainder(takes));
    same_part = compare_pairwise(row_index.remainder(parts));
    is_positive = same_take & same_part & ~same_view;
  }

  at::Tensor mask_logits(const at::Tensor& keep_mask) const {
    return logits.masked_fill(~keep_mask, -std::numeric_limits<double>::infinity());
  }

  int64_t views, takes, parts;
  at::Tensor logits, same_view, same_take, same_part, is_positive;
};

/// Returns the NT-Xent loss that the paper's text describes, with one term per (anchor, positive)
/// pair. A term's denominator sums over that positive and every embedding of a different take or
/// part.
at::Tensor compute_nt_xent_loss(const PairwiseSimilarities& pairs) {
  const at::Tensor negative_logsumexp =
      pairs.mask_logits(~(pairs.same_take & pairs.same_part)).logsumexp(1, /*keepdim=*/true);
  const at::Tensor terms = at::softplus(negative_logsumexp - pairs.logits) * pairs.is_positive;
  return terms.sum() / (pairs.logits.size(0) * (pairs.views - 1));
}

/// Returns the loss of eq. 3 to 6 exactly as printed in the paper (`form: printed`). The
/// denominator has no positive pair, so the loss can be negative.
at::Tensor compute_printed_loss(const PairwiseSimilarities& pairs, bool is_local) {
  const auto logsumexp_per_take = [&](const at::Tensor& keep_mask) {
    return pairs.mask_logits(keep_mask)
        .view({pairs.views, pairs.takes, -1})
        .logsumexp(at::IntArrayRef{0, 2});
  };
  at::Tensor is_negative = ~pairs.same_take & ~pairs.same_view;
  if (is_local) is_negative = is_negative & ~pairs.same_part;
  return (logsumexp_per_take(is_negative) - logsumexp_per_take(pairs.is_positive)).mean() /
         (pairs.views * pairs.parts);
}

}  // namespace

/// ST-Graph CRL (arXiv 2209.11634): a contrastive loss between the views of a take, on the globally
/// pooled features and on the parts of each partitioner.
class GlobalLocal : public TorchObjective {
 public:
  static constexpr const char* summary = "Contrasts the views of a take, globally and per part";
  static constexpr uint64_t promises = SB_REPLAYABLE;
  static constexpr uint64_t needs = SB_NEEDS_VIEWS | SB_NEEDS_PARTS;

  static void describe(Options& options) {
    options.real("temperature", 0.07, "Softmax temperature; divides the cosine similarities")
        .above(0);
    options.flag("global", true, "Add the global loss to the local one of each partitioner");
    ProjectionHead::describe(options, /*default_output_width=*/512);
    options.choice("form", {"default", "printed"},
                   "default is NT-Xent, as the paper describes; printed is its eq. 3 to 6");
  }

  explicit GlobalLocal(const Setup& setup)
      : temperature_(setup.real("temperature")),
        use_printed_form_(setup.text("form") == "printed") {
    const auto add_loss_with_head = [&](const std::string& name) {
      setup.add_loss(name);
      return nn::add_module<ProjectionHead>(*this, name, setup);
    };
    if (setup.flag("global")) global_head_ = add_loss_with_head("global");
    for (const std::string& partitioner : setup.names())
      local_heads_.push_back(add_loss_with_head(partitioner));
    if (!global_head_ && local_heads_.empty()) {
      throw std::invalid_argument(
          "there is no loss: global is false and train.partitions is empty");
    }
  }

  Tensor losses(const Batch& batch) const {
    std::vector<Tensor> result;
    if (global_head_) result.push_back(compute_loss(*global_head_, batch.features.unsqueeze(2)));
    for (size_t i = 0; i < local_heads_.size(); ++i)
      result.push_back(compute_loss(*local_heads_[i], batch.parts[i]));
    return at::stack(result);
  }

 private:
  Tensor compute_loss(const ProjectionHead& head, const Tensor& features) const {
    const PairwiseSimilarities pairs(head.forward(features), temperature_);
    return use_printed_form_ ? compute_printed_loss(pairs, /*is_local=*/pairs.parts > 1)
                             : compute_nt_xent_loss(pairs);
  }

  double temperature_;
  bool use_printed_form_;
  std::shared_ptr<ProjectionHead> global_head_;
  std::vector<std::shared_ptr<ProjectionHead>> local_heads_;
};

SKELBENCH_TORCH_PLUGIN(GlobalLocal, "global_local")
