#include "evaluation/cost.hpp"

#include <ATen/ATen.h>
#include <ATen/record_function.h>

#include <c10/util/ScopeExit.h>
#include <fmt/ranges.h>

#include <set>

namespace skelbench {
namespace {

using Call = at::RecordFunction;
using CallContext = std::unique_ptr<at::ObserverContext>;

// LibTorch's callbacks are function pointers, which cannot capture.
thread_local int64_t multiply_adds = 0;
thread_local bool inside_counted_call = false, observed_bf16 = false;
thread_local std::set<std::string> observed_backends;

void observe_calls(at::RecordFunctionCallback::StartCallback start,
                   at::RecordFunctionCallback::EndCallback end,
                   const std::function<void()>& compute) {
  const at::RecordFunctionGuard recording;
  const at::CallbackHandle handle =
      at::addThreadLocalCallback(at::RecordFunctionCallback(start, end)
                                     .needsInputs(true)
                                     .needsOutputs(true)
                                     .scopes({at::RecordScope::FUNCTION}));
  const auto remove_callback = c10::make_scope_exit([&] { at::removeCallback(handle); });
  compute();
}

/// The multiply-add count of one operator call: `fixed`, plus `per_output` for each element of the
/// first output.
struct CallCost : at::ObserverContext {
  CallCost(int64_t fixed, int64_t per_output) : fixed(fixed), per_output(per_output) {}

  int64_t fixed, per_output;
};

int64_t count_stored_elements(const at::Tensor& matrix) {
  return matrix.layout() == at::kStrided ? matrix.numel() : matrix._nnz();
}

/// Returns null for an operator that has no multiply-adds, or that dispatches to the operators
/// below, as matmul, linear, einsum and gru do.
CallContext compute_call_cost(const Call& call) {
  std::string_view name = call.name();
  if (!name.starts_with("aten::")) return nullptr;
  name.remove_prefix(std::size("aten::") - 1);
  if (name.ends_with('_')) name.remove_suffix(1);  // the in-place variant
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  const auto get_input = [&](size_t index) { return call.inputs()[index].toTensor(); };
  const auto make_fixed_cost = [](int64_t count) { return std::make_unique<CallCost>(count, 0); };
  const auto make_output_cost = [](int64_t count) { return std::make_unique<CallCost>(0, count); };
  const auto count_matmul = [&](size_t left_index) {
    return make_fixed_cost(count_stored_elements(get_input(left_index)) *
                           get_input(left_index + 1).size(-1));
  };

  if (is_one_of({"mm", "bmm", "_int_mm"})) return count_matmul(0);
  if (is_one_of({"addmm", "baddbmm", "addbmm", "_addmm_activation"})) return count_matmul(1);
  if (is_one_of({"mv", "dot", "vdot"})) return make_fixed_cost(count_stored_elements(get_input(0)));
  if (name == "addmv") return make_fixed_cost(count_stored_elements(get_input(1)));
  if (is_one_of({"outer", "addr"})) return make_output_cost(1);
  if (is_one_of({"cdist", "pdist", "mkldnn_linear"}))
    return make_output_cost(get_input(0).size(-1));
  if (name == "linalg_vecdot") return make_output_cost(get_input(0).size(call.inputs()[2].toInt()));
  if (is_one_of({"convolution", "_convolution", "mkldnn_convolution"})) {
    const int64_t filter_size = get_input(1).numel() / get_input(1).size(0);
    const bool transposed = name != "mkldnn_convolution" && call.inputs()[6].toBool();
    return transposed ? make_fixed_cost(get_input(0).numel() * filter_size)
                      : make_output_cost(filter_size);
  }
  if (name == "conv_tbc") return make_output_cost(get_input(1).size(0) * get_input(1).size(1));
  if (is_one_of({"scaled_dot_product_attention", "_scaled_dot_product_flash_attention_for_cpu"})) {
    // Counts Q K^T and its product with V, masked entries included.
    const int64_t key_count = get_input(1).size(-2);
    return std::make_unique<CallCost>(get_input(0).numel() * key_count, key_count);
  }
  if (name == "mkldnn_rnn_layer") {
    // The call computes one direction of one LSTM layer. It multiplies by the input and the hidden
    // weight matrix at each time step of each sequence.
    return make_fixed_cost(get_input(0).numel() / get_input(0).size(-1) *
                           (get_input(1).numel() + get_input(2).numel()));
  }
  return nullptr;
}

CallContext start_counting(const Call& call) {
  if (inside_counted_call) return nullptr;
  CallContext cost = compute_call_cost(call);
  inside_counted_call = cost != nullptr;
  return cost;
}

void finish_counting(const Call& call, at::ObserverContext* context) {
  if (context == nullptr) return;
  inside_counted_call = false;
  const auto& cost = static_cast<const CallCost&>(*context);
  if (!call.outputs().empty())
    multiply_adds += cost.fixed + cost.per_output * call.outputs()[0].toTensor().numel();
}

/// The events named skelbench::* come from report_provenance in plugins/nn/backends/selection.hpp.
void record_execution(const Call& call, at::ObserverContext* /*context*/) {
  constexpr std::string_view kBackendPrefix = "skelbench::backend::";
  const std::string_view name = call.name();
  if (name.starts_with(kBackendPrefix))
    observed_backends.emplace(name.substr(kBackendPrefix.size()));
  observed_bf16 |= name == "skelbench::bf16";
  for (const c10::IValue& output : call.outputs())
    observed_bf16 |= output.isTensor() && output.toTensor().dtype() == at::kBFloat16;
}

/// With gradients enabled, evaluation runs the reference operators; without, the backend that
/// training uses.
at::Tensor encode_one_clip(const StageContext& context, const Model& model, bool with_gradients) {
  const at::AutoGradMode gradient_mode(with_gradients);
  const auto [persons, frames, joints, channels] = context.get_clip_shape();
  return model.compute_features(at::ones({1, persons, frames, joints, channels}));
}

}  // namespace

int64_t count_multiply_adds(const std::function<void()>& compute) {
  multiply_adds = 0;
  observe_calls(start_counting, finish_counting, compute);
  return multiply_adds;
}

Json detect_backend_and_precision(const StageContext& context, const Model& model) {
  observed_bf16 = false;
  observed_backends.clear();
  observe_calls(nullptr, record_execution,
                [&] { encode_one_clip(context, model, /*with_gradients=*/false); });
  if (observed_backends.empty()) observed_backends.insert("reference");
  return {{"backend", fmt::to_string(fmt::join(observed_backends, "+"))},
          {"precision", observed_bf16 ? "bf16" : "fp32"}};
}

Json measure_cost(const StageContext& context, const Model& model) {
  if (!context.device.is_cpu()) {  // on a GPU, some layers are a single call that cannot be counted
    StageContext cpu_context = context;
    cpu_context.device = at::kCPU;
    return measure_cost(cpu_context, Model(cpu_context));
  }
  const bool has_classifier = model.get_objective().has_classifier();
  int64_t parameter_count = 0;
  for (const auto& states :
       {model.get_backbone_state(),
        has_classifier ? model.get_objective().state() : std::vector<StateTensor>()}) {
    for (const StateTensor& state : states)
      parameter_count += state.trainable ? state.value.numel() : 0;
  }
  const int64_t multiply_add_count = count_multiply_adds([&] {
    const at::Tensor features = encode_one_clip(context, model, /*with_gradients=*/true);
    if (has_classifier) model.get_objective().classify(features);
  });
  return {{"parameters", parameter_count}, {"multiply_adds", multiply_add_count}};
}

}  // namespace skelbench
