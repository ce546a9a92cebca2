#pragma once

#include "nn/graph/schedule.hpp"
#include "nn/graph/value.hpp"

namespace skelbench::nn {

/// Storage for a matrix with a row for each frame and joint, and a column for each channel.
struct Buffer {
  /// An activation or its gradient has a matrix for each sequence (one person in one clip);
  /// all sequences share a parameter.
  enum class Kind { kActivation, kParameter, kParameterGradient };

  int64_t rows, columns;
  Kind kind = Kind::kActivation;
  /// Set if concatenation has made this buffer a slice of a wider one.
  BufferSlice alias;
};

/// The operators of one training or inference step, recorded for an executor.
class Graph {
 public:
  explicit Graph(bool requires_backward) : requires_backward_(requires_backward) {}

  bool requires_backward() const { return requires_backward_; }
  const std::vector<Buffer>& get_buffers() const { return buffers_; }
  /// Returns the Values from add_input and add_parameter. Unlike other symbolic Values, they keep
  /// their tensors.
  const std::vector<Value>& get_sources() const { return sources_; }

  /// Adds an activation of `shape` that no node writes yet.
  Value add_value(ValueShape shape);
  /// Adds `tensor` [sequences, frames, joints, channels] as an input of the graph.
  Value add_input(const at::Tensor& tensor);
  /// Adds `tensor`, which all sequences share, as a matrix whose columns are its last dimension.
  Value add_parameter(const at::Tensor& tensor);
  /// Adds a node that runs `kernel` on `inputs` and writes `output`. Returns `output`.
  Value add_node(std::unique_ptr<NodeKernel> kernel, std::vector<Value> inputs, Value output);
  /// Concatenates `parts` along the channels without copying: the producer of each part will write
  /// to a slice of the result.
  Value concatenate(const std::vector<Value>& parts);

  /// Ends the recording, and returns the schedule that computes `output`. The schedule points to
  /// nodes that this graph owns.
  Schedule compile(const Value& output);

 private:
  struct RecordedNode {
    std::unique_ptr<NodeKernel> kernel;
    std::vector<Value> inputs;
    Value output;
  };

  Value add_source(const at::Tensor& tensor, const Value& value);
  Edge resolve_aliases(const Value& value) const;

  bool requires_backward_;
  std::vector<Buffer> buffers_;
  std::vector<Value> sources_;
  std::vector<RecordedNode> recorded_nodes_;
  std::vector<Node> nodes_;
};

}  // namespace skelbench::nn
