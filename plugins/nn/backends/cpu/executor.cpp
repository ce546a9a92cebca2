#include "nn/backends/executor.hpp"

#include <ATen/ATen.h>

#include <ranges>

#include "nn/backends/cpu/kernels/parallel.hpp"
#include "nn/backends/cpu/sequence_kernel.hpp"
#include "nn/graph/sequence_groups.hpp"
#include "nn/ops/subgraph.hpp"

namespace skelbench::nn::cpu {
namespace {

/// One thread's buffers. Reuses the most recently released block, which is still in cache.
class BufferPool {
 public:
  void allocate(int buffer, size_t size) {
    if (std::ssize(used_blocks_) <= buffer) used_blocks_.resize(buffer + 1);
    const auto found = std::find_if(
        free_blocks_.rbegin(), free_blocks_.rend(),
        [&](const auto& block) { return block.size() >= size && block.size() <= 4 * size; });
    if (found == free_blocks_.rend()) {
      used_blocks_[buffer] = AlignedFloats(size);
      return;
    }
    used_blocks_[buffer] = std::move(*found);
    free_blocks_.erase(std::next(found).base());
  }
  void release(int buffer) { free_blocks_.push_back(std::move(used_blocks_[buffer])); }
  float* operator[](int buffer) { return used_blocks_[buffer].data(); }

 private:
  std::vector<AlignedFloats> used_blocks_, free_blocks_;
};

SequenceKernel& get_kernel(const Step& step) {
  return static_cast<SequenceKernel&>(*step.node->kernel);
}

/// Runs a Graph one fusion group at a time, with the sequences (one per person and clip) divided
/// among the threads.
class CpuExecutor : public Executor {
 public:
  CpuExecutor(Graph graph, const Value& output, SequenceGroups groups)
      : graph_(std::move(graph)),
        output_(output),
        groups_(std::move(groups)),
        schedule_(graph_.compile(output)),
        tensors_(graph_.get_buffers().size()) {}

  at::Tensor forward(at::TensorList inputs) override {
    for (const auto& [source, input] : std::views::zip(graph_.get_sources(), inputs))
      tensors_[source.data.buffer] = input.detach().contiguous();
    const at::Tensor output = tensors_[output_.data.buffer] =
        at::empty({groups_.size(), output_.frames, output_.joints, output_.channels});
    for (const FusionGroup& group : schedule_.forward) {
      run_group(group);
      for (const Step& step : group.steps)
        get_kernel(step).end_forward(groups_.get_sequence_count());
    }
    return output.alias();
  }

  std::vector<at::Tensor> backward(const at::Tensor& /*output*/,
                                   const at::Tensor& output_gradient) override {
    tensors_[output_.gradient.buffer] = output_gradient;
    for (const Value& source : graph_.get_sources()) {
      const Buffer& buffer = graph_.get_buffers()[source.gradient.buffer];
      const int64_t count = is_activation(buffer) ? groups_.size() : get_thread_count();
      tensors_[source.gradient.buffer] = at::zeros({count, buffer.rows, buffer.columns});
    }
    for (const FusionGroup& group : schedule_.backward) {
      for (const Step& step : group.steps) get_kernel(step).begin_backward();
      run_group(group);
    }
    std::vector<at::Tensor> gradients;
    for (const Value& source : graph_.get_sources()) {
      const at::Tensor& stored = tensors_[source.gradient.buffer];
      at::Tensor gradient = stored;
      if (!is_activation(graph_.get_buffers()[source.gradient.buffer])) {
        gradient = stored[0];
        for (int64_t thread = 1; thread < stored.size(0); ++thread) gradient += stored[thread];
      }
      gradients.push_back(gradient.view(source.tensor.sizes()));
    }
    return gradients;
  }

 private:
  static bool is_activation(const Buffer& buffer) {
    return buffer.kind == Buffer::Kind::kActivation;
  }

  void run_group(const FusionGroup& group) {
    const std::vector<Buffer>& buffers = graph_.get_buffers();
    for (const int id : group.allocations)
      tensors_[id] = at::empty({groups_.size(), buffers[id].rows, buffers[id].columns});
    parallel_for(groups_.size(), reverse_, [&](int thread, int64_t sequence) {
      thread_local BufferPool pool;
      for (const Step& step : group.steps) {
        for (const int id : step.allocations)
          pool.allocate(id, buffers[id].rows * buffers[id].columns);
        run_step(step, thread, sequence, pool);
        for (const int id : step.releases) pool.release(id);
      }
    });
    reverse_ = !reverse_;
    for (const int id : group.releases) tensors_[id].reset();
  }

  void run_step(const Step& step, int thread, int64_t sequence, BufferPool& pool) const {
    const auto get_matrix = [&](BufferSlice slice, int64_t columns) {
      const Buffer& buffer = graph_.get_buffers()[slice.buffer];
      const at::Tensor& tensor = tensors_[slice.buffer];
      // Each thread accumulates its own copy of a parameter's gradient.
      const int64_t index = is_activation(buffer)                     ? sequence
                            : buffer.kind == Buffer::Kind::kParameter ? 0
                                                                      : thread;
      float* const data = tensor.defined()
                              ? tensor.data_ptr<float>() + index * buffer.rows * buffer.columns
                              : pool[slice.buffer];
      return Matrix{data + slice.first_column, buffer.rows, columns, buffer.columns};
    };
    const auto get_operand = [&](const Edge& edge) {
      Operand operand{get_matrix(edge.data, edge.channels), {}, edge.frames, edge.joints};
      if (step.is_backward)
        operand.gradient = {get_matrix(edge.gradient, edge.channels), edge.accumulate};
      return operand;
    };
    thread_local std::vector<Operand> inputs;
    inputs.clear();
    for (const Edge& input : step.node->inputs) inputs.push_back(get_operand(input));
    const SequenceOperands operands{inputs, get_operand(step.node->output), sequence, thread,
                                    static_cast<float>(groups_[sequence].size())};
    step.is_backward ? get_kernel(step).backward(operands) : get_kernel(step).forward(operands);
  }

  Graph graph_;
  Value output_;
  SequenceGroups groups_;
  Schedule schedule_;
  /// The storage of each buffer, by buffer index. An element is undefined for a thread-local
  /// buffer, and outside a buffer's lifetime.
  std::vector<at::Tensor> tensors_;
  bool reverse_ = false;
};

}  // namespace

Matrix Operand::get_gradient_accumulator() const {
  if (!gradient.accumulate) {
    AlignedFloats zeros(gradient.columns);
    get_elementwise_kernels().scale({zeros.data(), 1, gradient.columns, 0}, 1, gradient);
  }
  return gradient;
}

at::Tensor run(const ops::Subgraph& op, const at::Tensor& x, Precision /*precision*/) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const SequenceGroups groups(op.batch, x.size(0));
  Graph graph(at::GradMode::is_enabled());
  const Value output = op.function(graph.add_input(groups.deduplicate(x.to(at::kFloat))));
  const std::vector<at::Tensor> inputs(std::from_range,
                                       graph.get_sources() | std::views::transform(&Value::tensor));
  return groups.expand(
      execute(c10::make_intrusive<CpuExecutor>(std::move(graph), output, groups), inputs));
}

}  // namespace skelbench::nn::cpu
