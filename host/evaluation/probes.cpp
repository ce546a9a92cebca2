#include "evaluation/probes.hpp"

#include <ATen/ATen.h>

#include "algorithms/algorithms.hpp"
#include "evaluation/scoring.hpp"
#include "training/optimizer.hpp"

namespace skelbench {
namespace {

/// Features with mean 0 and standard deviation 1. Constant features become 0.
struct StandardisedFeatures {
  explicit StandardisedFeatures(const at::Tensor& features) : mean(features.mean(0)) {
    const at::Tensor stddev = features.std(0, /*unbiased=*/false);
    scale = at::where(stddev > 1e-6, 1 / stddev, 0);
    rows = (features - mean) * scale;
  }

  /// Converts a linear layer on standardised features to a probe on raw features.
  LinearProbe make_probe(const at::Tensor& weight, const at::Tensor& bias) const {
    return {mean, weight * scale.unsqueeze(1), bias};
  }

  at::Tensor mean, scale, rows;
};

double compute_mean_loss(const at::Tensor& inputs, const at::Tensor& weight,
                         const at::Tensor& labels) {
  const int64_t chunk_rows = get_chunk_rows(weight.size(1));
  double sum = 0;
  for (int64_t first = 0; first < inputs.size(0); first += chunk_rows) {
    sum +=
        at::cross_entropy_loss(inputs.slice(0, first, first + chunk_rows).mm(weight),
                               labels.slice(0, first, first + chunk_rows), {}, at::Reduction::Sum)
            .item<double>();
  }
  return sum / static_cast<double>(inputs.size(0));
}

/// Returns the number of queries to process per GEMM, if the result has `column_count` columns.
int64_t get_query_chunk_rows(int64_t column_count) {
  return std::min<int64_t>(1024, get_chunk_rows(column_count, 1 << 24));
}

}  // namespace

at::Tensor normalize_rows(const at::Tensor& rows) {
  return rows / rows.norm(2, {1}, /*keepdim=*/true).clamp_min(1e-12);
}

LinearProbe train_linear_probe(const at::Tensor& features, const at::Tensor& labels,
                               int64_t class_count, const Json& options, Seed seed,
                               const EventLog& log) {
  // An appended column of ones makes the last row of `weight` the bias.
  const StandardisedFeatures standardised(features);
  const at::Tensor design_matrix = at::constant_pad_nd(standardised.rows, {0, 1}, 1);
  const at::Tensor weight =
      at::zeros({design_matrix.size(1), class_count}, design_matrix.options());

  Optimizer optimizer({"sgd",
                       {{"lr", options.at("lr")},
                        {"momentum", 0.9},
                        {"nesterov", true},
                        {"weight_decay", options.at("weight_decay")}}},
                      {{"weight", weight, true, 1}});
  const ComponentConfig schedule{
      "step", {{"at", {5.0 / 9, 7.0 / 9, 8.0 / 9}}, {"factor", 0.1}, {"warmup", 0}}};
  const int64_t epochs = options.at("epochs"), batch_size = options.at("batch"),
                clip_count = design_matrix.size(0);
  for (int64_t epoch = 0; epoch < epochs; ++epoch) {
    const at::Tensor order =
        at::tensor(Random(seed[epoch]).permutation(clip_count), labels.options());
    const auto inputs = design_matrix.index_select(0, order).split(batch_size),
               targets = labels.take(order).split(batch_size);
    const double lr_scale = get_schedule_scale(schedule, epoch, epochs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      // Cross-entropy's gradient in closed form: autograd's overhead would exceed the arithmetic.
      const at::Tensor logit_gradients = inputs[i].mm(weight).softmax(1);
      auto values = logit_gradients.accessor<float, 2>();
      for (int64_t row = 0; row < logit_gradients.size(0); ++row)
        values[row][targets[i].const_data_ptr<int64_t>()[row]] -= 1;
      weight.mutable_grad() = inputs[i].t().mm(logit_gradients).div_(logit_gradients.size(0));
      optimizer.step(lr_scale);
    }
    log.write_metrics(epoch + 1, {{"loss", compute_mean_loss(design_matrix, weight, labels)}});
  }
  return standardised.make_probe(weight.slice(0, 0, -1), weight[-1]);
}

LinearProbe fit_ridge_probe(const at::Tensor& features, const at::Tensor& labels,
                            int64_t class_count, double penalty, bool calibrate) {
  const StandardisedFeatures standardised(features);
  const int64_t clip_count = features.size(0), feature_count = features.size(1);
  at::Tensor sample_weights =
      labels.bincount().take(labels).to(at::kDouble).reciprocal().unsqueeze(1);
  sample_weights /= sample_weights.sum();
  // Centring on the weighted means excludes the bias from the penalty.
  const at::Tensor x = standardised.rows.to(at::kDouble), weighted_mean = sample_weights.t().mm(x),
                   prior = labels.bincount(sample_weights.squeeze(1), class_count),
                   sqrt_weights = (sample_weights * clip_count).sqrt();
  x.sub_(weighted_mean).mul_(sqrt_weights);

  // `projection` is x (x^T x + lambda I)^-1, which maps targets to weights. The primal and dual
  // forms are equal; use the one with the smaller Gram matrix.
  const at::Tensor gram = clip_count < feature_count ? x.mm(x.t()) : x.t().mm(x);
  gram.diagonal().add_(penalty * feature_count);
  const at::Tensor inverse = at::cholesky_inverse(at::linalg_cholesky(gram));
  const at::Tensor projection = clip_count < feature_count ? inverse.mm(x) : x.mm(inverse);
  // projection^T y, where y = (one_hot(labels) - prior) * sqrt_weights is never materialized.
  at::Tensor weight =
                 at::zeros({class_count, feature_count}, x.options())
                     .index_add_(0, labels, projection * sqrt_weights)
                     .addr_(prior, sqrt_weights.t().mm(projection)[0], /*beta=*/1, /*alpha=*/-1)
                     .t()
                     .contiguous(),
             bias = prior - weighted_mean.mm(weight)[0];
  const at::Tensor leverage = projection.mul_(x).sum(1, /*keepdim=*/true) + sample_weights;

  // Accumulates the squared leave-one-out errors, and the sum and sum of squares of the
  // leave-one-out scores. The scores are relative to `prior`, which is near their mean.
  at::Tensor squared_error = at::zeros({}, x.options()), score_sum = at::zeros_like(prior),
             score_square_sum = at::zeros_like(prior);
  const int64_t chunk_rows = get_chunk_rows(class_count);
  for (int64_t first = 0; first < clip_count; first += chunk_rows) {
    const auto get_chunk = [&](const at::Tensor& all) {
      return all.slice(0, first, first + chunk_rows);
    };
    const at::Tensor targets = at::one_hot(get_chunk(labels), class_count) - prior,
                     errors = (targets * get_chunk(sqrt_weights))
                                  .addmm_(get_chunk(x), weight, /*beta=*/1, /*alpha=*/-1)
                                  .div_((1 - get_chunk(leverage)).clamp_min(1e-9));
    squared_error += errors.square().sum();
    if (!calibrate) continue;
    const at::Tensor leave_one_out_scores = targets.sub_(errors.div_(get_chunk(sqrt_weights)));
    score_sum += leave_one_out_scores.sum(0);
    score_square_sum += leave_one_out_scores.square_().sum(0);
  }

  if (calibrate) {
    // Rescales each class, because the L2 penalty shrinks the scores of rare and poorly separable
    // classes the most.
    const at::Tensor has_clips = prior > 0, offset = score_sum / clip_count, mean = prior + offset,
                     stddev = (score_square_sum / clip_count - offset.square()).relu().sqrt(),
                     gain = stddev.masked_select(has_clips).mean() / stddev.clamp_min(1e-9);
    weight = weight * gain;
    bias = (bias - mean) * gain + prior;
  }

  // Divided by the variance of the leave-one-out errors, the scores are the log-probabilities of
  // Gaussian noise on the targets, so they are usable as logits in a softmax and in ensembles.
  const at::Tensor variance = (squared_error / (clip_count * class_count)).clamp_min(1e-6);
  return standardised.make_probe((weight / variance).to(at::kFloat),
                                 (bias / variance).to(at::kFloat));
}

at::Tensor compute_knn_scores(const at::Tensor& train, const at::Tensor& labels,
                              const at::Tensor& test, int64_t class_count, int64_t k) {
  k = std::min(k, train.size(0));
  const at::Tensor gallery = normalize_rows(train).t();
  // The vote weight is 1 + 2^-rank. The fractions sum to less than 1, so they only break ties.
  const at::Tensor vote_weights = 1 + at::pow(0.5, at::arange(1, k + 1, test.options()));
  const at::Tensor scores = at::empty({test.size(0), class_count}, test.options());
  const int64_t chunk_rows = get_query_chunk_rows(std::max(train.size(0), class_count));
  for (int64_t first = 0; first < test.size(0); first += chunk_rows) {
    const at::Tensor queries = normalize_rows(test.slice(0, first, first + chunk_rows));
    const at::Tensor cosines = queries.mm(gallery),
                     zeros = at::zeros({queries.size(0), class_count}, queries.options());
    const at::Tensor neighbour_labels = labels.take(std::get<1>(cosines.topk(k, 1)));
    const at::Tensor vote_sums =
        zeros.scatter_add(1, neighbour_labels, vote_weights.expand_as(neighbour_labels));
    const at::Tensor max_cosines =
        (zeros - 1).scatter_reduce(1, labels.expand_as(cosines), cosines, "amax");
    scores.slice(0, first, first + chunk_rows) =
        at::where(vote_sums > 0, vote_sums, max_cosines - 1);
  }
  return scores;
}

at::Tensor compute_retrieval_ranks(const at::Tensor& queries, const at::Tensor& query_takes,
                                   const at::Tensor& gallery, const at::Tensor& gallery_takes) {
  const at::Tensor gallery_columns = normalize_rows(gallery).t();
  std::vector<at::Tensor> ranks;
  const int64_t chunk_rows = get_query_chunk_rows(gallery.size(0));
  for (int64_t first = 0; first < queries.size(0); first += chunk_rows) {
    const at::Tensor cosines =
        normalize_rows(queries.slice(0, first, first + chunk_rows)).mm(gallery_columns);
    const at::Tensor is_other_take =
        query_takes.slice(0, first, first + chunk_rows).unsqueeze(1) != gallery_takes;
    const at::Tensor own_take_cosine =
        cosines.masked_fill(is_other_take, -2).amax(1, /*keepdim=*/true);
    ranks.push_back(((cosines >= own_take_cosine) & is_other_take).sum(1));
  }
  return at::cat(ranks);
}

}  // namespace skelbench
