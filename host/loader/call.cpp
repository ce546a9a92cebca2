#include "loader/call.hpp"

#include <ATen/DLConvertor.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "loader/function.hpp"
#include "loader/invoke.hpp"

namespace skelbench {
namespace {

Call& get_call(sb_call* call) { return *static_cast<Call*>(call->context); }

/// Adapts `Function` to the C ABI: an exception becomes SB_FAILED, with its message in Call::error.
template <auto Function, class... Arguments>
sb_status catch_exceptions(sb_call* call, Arguments... arguments) noexcept {
  try {
    Function(get_call(call), arguments...);
    return SB_OK;
  } catch (const std::exception& error) {
    get_call(call).error = get_error_message(error);
    return SB_FAILED;
  }
}

void record_usage(bool HostApiUsage::* flag) {
  if (HostApiUsage::active != nullptr) HostApiUsage::active->*flag = true;
}

std::string to_string_or_empty(const char* text) { return text != nullptr ? text : ""; }

/// Returns call.registration, or throws outside `create`. `function` names the calling sb_host
/// function in the error message.
Registration& get_registration(const Call& call, const char* function) {
  if (call.registration == nullptr)
    throw std::logic_error(fmt::format("`{}` may only be called during `create`", function));
  return *call.registration;
}

void fail(Call& /*call*/, const char* message) {
  throw std::runtime_error(to_string_or_empty(message));
}

Json convert_default_value(const sb_value& value, int32_t type) {
  if (value.type != type)
    throw std::invalid_argument("an option's default value does not have the option's type");
  switch (type) {
    case SB_FLAG:
      return value.as.integer != 0;
    case SB_INTEGER:
      return value.as.integer;
    case SB_REAL:
      return value.as.real;
    case SB_TEXT:
      return to_string_or_empty(value.as.text);
    default:
      throw std::invalid_argument("an option has the unknown type " + std::to_string(type));
  }
}

void declare_option(Call& call, const sb_option* source) {
  if (call.declared_options == nullptr)
    throw std::logic_error("`declare_option` may only be called during `describe`");
  const sb_option abi = read_versioned_struct(source);
  Option option{validate_plugin_name(abi.name), static_cast<Option::Type>(abi.type - SB_FLAG),
                Json::array(), to_string_or_empty(abi.help)};
  if (option.name == "use" ||
      std::ranges::contains(*call.declared_options, option.name, &Option::name)) {
    throw std::invalid_argument(
        fmt::format("the option name \"{}\" is reserved or already declared", option.name));
  }
  if (abi.fallback.type == SB_LIST) {
    for (const sb_value& item : std::span(abi.fallback.as.items, abi.fallback.count)) {
      option.default_value.push_back(convert_default_value(item, abi.type));
    }
  } else {
    option.default_value = convert_default_value(abi.fallback, abi.type);
  }
  if ((abi.bounds & SB_AT_LEAST) != 0) option.at_least = abi.lower;
  if ((abi.bounds & SB_ABOVE) != 0) option.above = abi.lower;
  if ((abi.bounds & SB_AT_MOST) != 0) option.at_most = abi.upper;
  if ((abi.bounds & SB_BELOW) != 0) option.below = abi.upper;
  for (const char* choice : std::span(abi.choices, abi.choice_count))
    option.choices.push_back(to_string_or_empty(choice));
  for (const Json& value : option.default_value) {
    const bool is_valid =
        value.is_number()
            ? option.is_in_range(value)
            : option.choices.empty() || std::ranges::contains(option.choices, format_value(value));
    if (!is_valid)
      throw std::invalid_argument(
          fmt::format("the default of {} is not {}; change the default or the constraint",
                      option.name, option.describe_expected_value()));
  }
  call.declared_options->push_back(std::move(option));
}

sb_value to_abi_value(Call& call, const Json& json) {
  if (json.is_boolean()) return {SB_FLAG, 0, {.integer = json.get<bool>() ? 1 : 0}};
  if (json.is_number_integer()) return {SB_INTEGER, 0, {.integer = json.get<int64_t>()}};
  if (json.is_number()) return {SB_REAL, 0, {.real = json.get<double>()}};
  if (json.is_string()) return {SB_TEXT, 0, {.text = json.get_ref<const std::string&>().c_str()}};
  std::vector<sb_value> items;
  for (const Json& item : json) items.push_back(to_abi_value(call, item));
  return call.retain_list(std::move(items));
}

void get_option(Call& call, const char* name, sb_value* value) {
  const Json& options = get_registration(call, __func__).options;
  if (!options.contains(to_string_or_empty(name))) {
    throw std::logic_error(fmt::format("reads the option \"{}\", which it does not declare",
                                       to_string_or_empty(name)));
  }
  *value = to_abi_value(call, options.at(name));
}

void add_state(Call& call, const sb_state* source, sb_tensor** handle) {
  Registration& registration = get_registration(call, __func__);
  const sb_state abi = read_versioned_struct(source);
  StateTensor state{to_string_or_empty(abi.name), get_tensor(abi.value), abi.trainable != 0,
                    abi.decay};
  if (state.name.empty() ||
      std::ranges::contains(registration.state, state.name, &StateTensor::name)) {
    throw std::invalid_argument(
        fmt::format("registers state under the empty or repeated name \"{}\"", state.name));
  }
  if (!state.value.is_leaf()) state.value = state.value.detach();
  if (!state.value.is_contiguous()) state.value.set_data(state.value.detach().contiguous());
  state.value.set_requires_grad(state.trainable);
  *handle = &registration.state_handles.emplace_back(state.value);
  registration.state.push_back(std::move(state));
}

void set_output(Call& call, const sb_shape* shape) {
  get_registration(call, __func__).output = *shape;
}

void add_loss(Call& call, const char* name) {
  get_registration(call, __func__).loss_names.push_back(validate_plugin_name(name));
}

void set_momentum(Call& call, double momentum) {
  if (std::isnan(momentum) || momentum < 0 || momentum > 1)
    throw std::invalid_argument(fmt::format("the momentum must be from 0 to 1, got {}", momentum));
  get_registration(call, __func__).momentum = momentum;
}

void rename_tensors(Call& call, const char* external_prefix, const char* component_prefix) {
  get_registration(call, __func__)
      .external_names.renamed_prefixes.emplace_back(to_string_or_empty(external_prefix),
                                                    to_string_or_empty(component_prefix));
}

void ignore_tensors(Call& call, const char* pattern) {
  get_registration(call, __func__)
      .external_names.ignored_patterns.push_back(to_string_or_empty(pattern));
}

void zeros(Call& call, int32_t rank, const int64_t* shape, sb_tensor** tensor) {
  record_usage(&HostApiUsage::uses_host_memory);
  *tensor = call.retain_tensor(at::zeros(at::IntArrayRef(shape, rank), at::kFloat));
}

void view(Call& /*call*/, sb_tensor* handle, DLTensor* result) {
  *result = make_dlpack_view(get_tensor(handle));
}

void apply(Call& call, const sb_function* function, sb_tensor* const* handles, int32_t count,
           int32_t rank, const int64_t* shape, sb_tensor** result) {
  record_usage(&HostApiUsage::uses_custom_function);
  std::vector<at::Tensor> inputs;
  for (const sb_tensor* handle : std::span(handles, std::max(count, 0)))
    inputs.push_back(get_tensor(handle));
  *result = call.retain_tensor(
      apply_function(call, read_versioned_struct(function), inputs, at::IntArrayRef(shape, rank)));
}

void show_points(Call& call, sb_tensor* handle) {
  const at::Tensor& points = get_tensor(handle);
  if (points.dim() != 4)
    throw std::invalid_argument("points must be [batch, persons, points, dimensions]");
  if (call.points != nullptr) *call.points = points.detach().to(at::kCPU, at::kFloat);
}

void invoke(Call& call, const char* operation, const sb_value* arguments, int32_t count,
            sb_value* result) {
  if (HostApiUsage::active != nullptr)
    HostApiUsage::active->operations.insert(to_string_or_empty(operation));
  *result = invoke_operation(call, to_string_or_empty(operation), std::span(arguments, count));
}

void record(Call& call, const char* name, sb_tensor* value) {
  const at::Tensor& tensor = get_tensor(value);
  if (tensor.numel() != 1)
    throw std::invalid_argument(
        fmt::format("`record` expects a tensor with one element, got {}", tensor.numel()));
  if (call.metrics != nullptr)
    (*call.metrics)[to_string_or_empty(name)] =
        tensor.detach().reshape({}).to(at::kFloat, false, /*copy=*/true);
}

void wrap(Call& call, const void* tensor, sb_tensor** handle) {
  *handle = call.retain_tensor(*static_cast<const at::Tensor*>(tensor));
}

constexpr sb_host kHost{
    .size = sizeof(sb_host),
    .fail = catch_exceptions<fail>,
    .declare_option = catch_exceptions<declare_option>,
    .get_option = catch_exceptions<get_option>,
    .add_state = catch_exceptions<add_state>,
    .set_output = catch_exceptions<set_output>,
    .add_loss = catch_exceptions<add_loss>,
    .zeros = catch_exceptions<zeros>,
    .view = catch_exceptions<view>,
    .invoke = catch_exceptions<invoke>,
    .uniform =
        [](sb_call* call) {
          record_usage(&HostApiUsage::uses_host_memory);
          return get_call(call).random.uniform();
        },
    .normal =
        [](sb_call* call) {
          record_usage(&HostApiUsage::uses_host_memory);
          return get_call(call).random.normal();
        },
    .record = catch_exceptions<record>,
    .unwrap = [](sb_call*, sb_tensor* handle) -> const void* { return &handle->tensor; },
    .wrap = catch_exceptions<wrap>,
    .set_momentum = catch_exceptions<set_momentum>,
    .rename_tensors = catch_exceptions<rename_tensors>,
    .ignore_tensors = catch_exceptions<ignore_tensors>,
    .apply = catch_exceptions<apply>,
    .show_points = catch_exceptions<show_points>};

}  // namespace

Call::Call(const ForwardContext& context)
    : abi{sizeof(sb_call), context.training ? 1U : 0U, &kHost, this},
      random(context.seed),
      metrics(context.metrics),
      points(context.points) {}

sb_tensor* Call::retain_tensor(at::Tensor tensor) {
  return tensor.defined() ? &tensors.emplace_back(std::move(tensor)) : nullptr;
}

sb_value Call::retain_list(std::vector<sb_value> items) {
  const std::vector<sb_value>& retained = lists.emplace_back(std::move(items));
  return {SB_LIST, static_cast<int32_t>(retained.size()), {.items = retained.data()}};
}

void Call::check_status(sb_status status) const {
  if (status != SB_OK)
    throw std::runtime_error(error.empty() ? "failed without an error message" : error);
}

std::string validate_plugin_name(const char* name) {
  return validate_name(to_string_or_empty(name));
}

const at::Tensor& get_tensor(const sb_tensor* handle) {
  if (handle == nullptr) throw std::invalid_argument("expected a tensor, got a null handle");
  return handle->tensor;
}

DLTensor make_dlpack_view(const at::Tensor& tensor) {
  return {tensor.data_ptr(),
          {tensor.is_cuda() ? kDLCUDA : kDLCPU, std::max<int32_t>(0, tensor.device().index())},
          static_cast<int32_t>(tensor.dim()),
          at::getDLDataType(tensor),
          const_cast<int64_t*>(tensor.sizes().data()),
          const_cast<int64_t*>(tensor.strides().data()),
          0};
}

std::string get_error_message(const std::exception& error) {
  const std::string message = error.what();
  if (const size_t start = message.find("CUDA out of memory"); start != std::string::npos)
    return message.substr(0, start) +
           "the GPU is out of memory; lower train.batch, data.frames, the encoder's width or -j, "
           "or set train.precision to bf16";
  return message.substr(0, message.find("\nException raised from"));
}

}  // namespace skelbench
