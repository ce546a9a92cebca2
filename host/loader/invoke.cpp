#include "loader/invoke.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>

namespace skelbench {
namespace {

at::ScalarType parse_dtype(std::string_view name) {
  if (name == "float32") return at::kFloat;
  if (name == "int64") return at::kLong;
  if (name == "bool") return at::kBool;
  throw std::invalid_argument(
      fmt::format("expected a number, or float32, int64 or bool; got {:?}", name));
}

/// Converts `value` to an operator argument. `type` is the argument's type in the operator's
/// schema, and selects the conversion of integers and strings.
c10::IValue to_argument(const sb_value& value, c10::TypePtr type) {
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  switch (value.type) {
    case SB_NONE:
      return {};
    case SB_FLAG:
      return value.as.integer != 0;
    case SB_INTEGER:
      if (type->kind() == c10::TypeKind::FloatType) return static_cast<double>(value.as.integer);
      if (type->kind() == c10::TypeKind::BoolType) return value.as.integer != 0;
      return value.as.integer;
    case SB_REAL:
      return value.as.real;
    case SB_TEXT:
      if (value.as.text == nullptr) throw std::invalid_argument("a string argument is null");
      // Schemas represent a dtype as an integer.
      if (type->kind() == c10::TypeKind::IntType) return parse_dtype(value.as.text);
      return std::string(value.as.text);
    case SB_TENSOR:
      return value.as.tensor != nullptr ? value.as.tensor->tensor : c10::IValue();
    case SB_LIST: {
      const auto list_type = type->cast<c10::ListType>();
      if (!list_type) throw std::invalid_argument("expected " + type->str() + ", got a list");
      c10::impl::GenericList list(list_type->getElementType());
      for (const sb_value& item : std::span(value.as.items, value.count)) {
        list.push_back(to_argument(item, list_type->getElementType()));
      }
      return list;
    }
    default:
      throw std::invalid_argument("an argument has an unknown type");
  }
}

sb_value to_result(Call& call, const c10::IValue& value);

sb_value to_list(Call& call, c10::ArrayRef<c10::IValue> values) {
  std::vector<sb_value> items;
  for (const c10::IValue& item : values) items.push_back(to_result(call, item));
  return call.retain_list(std::move(items));
}

sb_value to_result(Call& call, const c10::IValue& value) {
  if (value.isTensor()) return {SB_TENSOR, 0, {.tensor = call.retain_tensor(value.toTensor())}};
  if (value.isBool()) return {SB_FLAG, 0, {.integer = value.toBool() ? 1 : 0}};
  if (value.isInt()) return {SB_INTEGER, 0, {.integer = value.toInt()}};
  if (value.isDouble()) return {SB_REAL, 0, {.real = value.toDouble()}};
  return value.isList() ? to_list(call, value.toListRef()) : sb_value{};
}

/// Runs a random operation with a generator seeded from `call.random`. Operations without a
/// `generator` argument are reimplemented here.
void invoke_with_private_generator(Call& call, const c10::OperatorHandle& operation,
                                   std::vector<c10::IValue>& stack) {
  const at::Generator generator =
      at::detail::createCPUGenerator(static_cast<uint64_t>(call.random.uniform(0, 0x1p53)));
  const std::string& name = operation.schema().name();
  if (const std::optional<int> index = operation.schema().argumentIndexWithName("generator")) {
    stack[*index] = generator;
    operation.callBoxed(stack);
  } else if (name == "aten::rand_like") {
    stack = {at::empty_like(stack[0].toTensor()).uniform_(0, 1, generator)};
  } else if (name == "aten::randn_like") {
    stack = {at::empty_like(stack[0].toTensor()).normal_(0, 1, generator)};
  } else if (name == "aten::dropout") {
    const at::Tensor x = stack[0].toTensor();
    const double keep_probability = stack[2].toBool() ? 1 - stack[1].toDouble() : 1;
    stack = {x * at::empty_like(x).bernoulli_(keep_probability, generator) /
             std::max(keep_probability, 1e-30)};
  } else if (name == "aten::scaled_dot_product_attention" && stack[4].toDouble() == 0) {
    operation.callBoxed(stack);
  } else {
    throw std::invalid_argument("not reproducible in an augmentation; use rand_like or randn_like");
  }
}

}  // namespace

sb_value invoke_operation(Call& call, const std::string& name,
                          std::span<const sb_value> arguments) {
  const size_t dot = name.find('.');
  const auto operation = c10::Dispatcher::singleton().findSchema(
      {"aten::" + name.substr(0, dot), dot == std::string::npos ? "" : name.substr(dot + 1)});
  if (!operation) {
    throw std::invalid_argument(fmt::format(
        "there is no operation {:?}; `skelbench plugins show operations` lists them", name));
  }
  const c10::FunctionSchema& schema = operation->schema();
  try {
    if (arguments.size() > schema.arguments().size())
      throw std::invalid_argument("too many arguments");
    std::vector<c10::IValue> stack;
    stack.reserve(schema.arguments().size());
    for (const sb_value& argument : arguments) {
      stack.push_back(to_argument(argument, schema.arguments()[stack.size()].type()));
    }
    schema.checkAndNormalizeInputs(stack);
    if (call.uses_private_generator && operation->hasTag(at::Tag::nondeterministic_seeded)) {
      invoke_with_private_generator(call, *operation, stack);
    } else {
      operation->callBoxed(stack);
    }
    return stack.size() == 1 ? to_result(call, stack[0]) : to_list(call, stack);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}: {}", name, get_error_message(error)));
  }
}

}  // namespace skelbench
