#include "nn/graph/graph.hpp"

namespace skelbench::nn {

Value Value::slice_channels(int64_t first, int64_t count) const {
  if (graph == nullptr) return Value(tensor.narrow(3, first, count));
  Value slice = *this;
  slice.channels = count;
  slice.data.first_column += first;
  slice.gradient.first_column += first;
  return slice;
}

Value Graph::add_value(ValueShape shape) {
  Value value;
  static_cast<ValueShape&>(value) = shape;
  value.graph = this;
  for (BufferSlice* slice : {&value.data, &value.gradient}) {
    slice->buffer = static_cast<int>(buffers_.size());
    buffers_.push_back({shape.frames * shape.joints, shape.channels});
  }
  return value;
}

Value Graph::add_source(const at::Tensor& tensor, const Value& value) {
  sources_.emplace_back(value).tensor = tensor;
  return value;
}

Value Graph::add_input(const at::Tensor& tensor) {
  return add_source(tensor, add_value(Value(tensor)));
}

Value Graph::add_parameter(const at::Tensor& tensor) {
  const Value value = add_value({1, tensor.numel() / tensor.size(-1), tensor.size(-1)});
  buffers_[value.data.buffer].kind = Buffer::Kind::kParameter;
  buffers_[value.gradient.buffer].kind = Buffer::Kind::kParameterGradient;
  return add_source(tensor, value);
}

Value Graph::add_node(std::unique_ptr<NodeKernel> kernel, std::vector<Value> inputs, Value output) {
  recorded_nodes_.push_back({std::move(kernel), std::move(inputs), output});
  return output;
}

Value Graph::concatenate(const std::vector<Value>& parts) {
  Value result = add_value({parts[0].frames, parts[0].joints, 0});
  for (const Value& part : parts) {
    buffers_[part.data.buffer].alias = {result.data.buffer, result.channels};
    buffers_[part.gradient.buffer].alias = {result.gradient.buffer, result.channels};
    result.channels += part.channels;
  }
  buffers_[result.data.buffer].columns = buffers_[result.gradient.buffer].columns = result.channels;
  return result;
}

Edge Graph::resolve_aliases(const Value& value) const {
  const auto resolve = [&](BufferSlice slice) {
    for (BufferSlice alias; (alias = buffers_[slice.buffer].alias).buffer >= 0;)
      slice = {alias.buffer, alias.first_column + slice.first_column};
    return slice;
  };
  return {value, resolve(value.data), resolve(value.gradient)};
}

Schedule Graph::compile(const Value& output) {
  for (RecordedNode& recorded : std::exchange(recorded_nodes_, {})) {
    Node& node = nodes_.emplace_back(std::move(recorded.kernel));
    for (const Value& input : recorded.inputs) node.inputs.push_back(resolve_aliases(input));
    node.output = resolve_aliases(recorded.output);
  }
  std::vector<bool> is_external(buffers_.size());
  is_external[output.data.buffer] = is_external[output.gradient.buffer] = true;
  for (const Value& source : sources_)
    is_external[source.data.buffer] = is_external[source.gradient.buffer] = true;
  return make_schedule(nodes_, is_external, requires_backward_);
}

}  // namespace skelbench::nn
