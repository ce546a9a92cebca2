// Batch norm, addition, ReLU and dropout.
#include "nn/backends/batch_norm_tensors.hpp"
#include "nn/backends/cpu/kernels/parallel.hpp"
#include "nn/backends/cpu/sequence_kernel.hpp"
#include "nn/ops/add.hpp"
#include "nn/ops/batch_norm.hpp"
#include "nn/ops/dropout.hpp"

namespace skelbench::nn::cpu {
namespace {

/// Batch norms of consecutive channel ranges, run as one.
struct FusedBatchNorm {
  explicit FusedBatchNorm(const BatchNorms& norms)
      : norms(norms),
        parameters{concatenate(&BatchNorm::weight), concatenate(&BatchNorm::bias),
                   concatenate(&BatchNorm::running_mean), concatenate(&BatchNorm::running_var)},
        state(get_batch_norm_tensors(parameters, parameters.weight.size(0)),
              norms[0]->is_training(), get_thread_count()) {}

  at::Tensor concatenate(at::Tensor BatchNorm::* member) const {
    std::vector<at::Tensor> parts;
    for (const auto& norm : norms) parts.push_back(*norm.*member);
    return parts.size() == 1 ? parts[0] : at::cat(parts);
  }

  void write_back_running_statistics() const {
    for (const auto member : {&BatchNorm::running_mean, &BatchNorm::running_var}) {
      const float* source = (parameters.*member).const_data_ptr<float>();
      for (const auto& norm : norms) {
        std::memmove((*norm.*member).data_ptr(), source, (*norm.*member).nbytes());
        source += norm->weight.size(0);
      }
    }
  }

  BatchNorms norms;
  BatchNormParameters parameters;
  BatchNormState state;
};

/// Computes a batch norm's statistics over all sequences (one per person and clip); AddKernel
/// applies the normalization. The inputs are x, the weight and the bias. The output shares the data
/// buffer of x, but has its own gradient buffer, for the gradient of the normalized values.
class StatisticsKernel : public SequenceKernel {
 public:
  StatisticsKernel(std::shared_ptr<FusedBatchNorm> norm, int64_t rows_per_sequence)
      : norm_(std::move(norm)), rows_per_sequence_(rows_per_sequence) {}

  bool needs_all_sequences() const override { return true; }

  void forward(const SequenceOperands& sequence) override {
    get_elementwise_kernels().accumulate_statistics(sequence.inputs[0].value, sequence.multiplicity,
                                                    norm_->state.get_moments(sequence.thread));
  }

  void end_forward(int64_t sequence_count) override {
    norm_->state.finalize_forward(sequence_count * rows_per_sequence_);
    norm_->write_back_running_statistics();
  }

  void begin_backward() override {
    weight_gradient_.resize(norm_->parameters.weight.size(0));
    bias_gradient_.resize(weight_gradient_.size());
    norm_->state.finalize_backward(weight_gradient_.data(), bias_gradient_.data());
  }

  void backward(const SequenceOperands& sequence) override {
    const Operand& x = sequence.inputs[0];
    get_elementwise_kernels().batch_norm_backward(x.value, sequence.output.gradient, norm_->state,
                                                  sequence.multiplicity, x.gradient);
    if (sequence.index > 0) return;  // these two gradients are already summed over all sequences
    std::ranges::copy(weight_gradient_, sequence.inputs[1].gradient.data);
    std::ranges::copy(bias_gradient_, sequence.inputs[2].gradient.data);
  }

 private:
  std::shared_ptr<FusedBatchNorm> norm_;
  int64_t rows_per_sequence_;
  std::vector<float> weight_gradient_, bias_gradient_;
};

class AddKernel : public SequenceKernel {
 public:
  explicit AddKernel(ops::Add op) : op_(std::move(op)) {}

  bool is_cheap_to_recompute() const override { return true; }

  void forward(const SequenceOperands& sequence) override {
    get_elementwise_kernels().add(get_operand(sequence, 0), get_operand(sequence, 1),
                                  op_.apply_relu, sequence.output.value);
  }
  void backward(const SequenceOperands& sequence) override {
    get_elementwise_kernels().add_backward(get_operand(sequence, 0), get_operand(sequence, 1),
                                           op_.apply_relu, sequence.output.value,
                                           sequence.output.gradient);
  }

 private:
  AddOperand get_operand(const SequenceOperands& sequence, size_t index) const {
    if (index >= sequence.inputs.size()) return {};
    AddOperand operand{.value = sequence.inputs[index].value,
                       .gradient = sequence.inputs[index].gradient};
    if (auto* const norm = static_cast<FusedBatchNorm*>(op_.deferred_batch_norms[index].get())) {
      operand.norm = &norm->state;
      operand.moments = &norm->state.get_moments(sequence.thread);
    }
    return operand;
  }

  ops::Add op_;
};

/// Applies dropout. The mask is a hash of the seed and the element's index, so it is never stored.
class DropoutKernel : public SequenceKernel {
 public:
  explicit DropoutKernel(double probability)
      : probability_(static_cast<float>(probability)),
        seed_(at::randint(int64_t{1} << 32, {}, at::kLong).item<int64_t>()) {}

  bool is_cheap_to_recompute() const override { return true; }

  void forward(const SequenceOperands& sequence) override {
    apply_mask(sequence.index, sequence.inputs[0].value, {sequence.output.value});
  }
  void backward(const SequenceOperands& sequence) override {
    apply_mask(sequence.index, sequence.output.gradient, sequence.inputs[0].gradient);
  }

 private:
  void apply_mask(int64_t sequence_index, Matrix input, OutputMatrix output) const {
    get_elementwise_kernels().dropout(input, seed_ + sequence_index * 0x9E3779B9U, probability_,
                                      output);
  }

  float probability_;
  uint32_t seed_;
};

}  // namespace

AddInput record_operator(const ops::BatchNorm& op, ValueShape shape, const Value& x) {
  const auto norm = std::make_shared<FusedBatchNorm>(op.norms);
  AddInput result(x);
  result.deferred_batch_norm = norm;
  if (!op.norms[0]->is_training()) return result;
  Graph& graph = *x.graph;
  result.value.gradient = graph.add_value(shape).gradient;
  graph.add_node(
      std::make_unique<StatisticsKernel>(norm, x.frames * x.joints),
      {x, graph.add_parameter(norm->parameters.weight), graph.add_parameter(norm->parameters.bias)},
      result.value);
  return result;
}

Value record_operator(const ops::Add& op, ValueShape shape, const Value& a, const Value& b) {
  return add_kernel<AddKernel>(b.graph == nullptr ? std::vector{a} : std::vector{a, b}, shape, op);
}

Value record_operator(const ops::Dropout& op, ValueShape shape, const Value& x) {
  return add_kernel<DropoutKernel>({x}, shape, op.probability);
}

}  // namespace skelbench::nn::cpu
