// Converts pickle objects to numbers, strings and NumPy arrays.
#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>

#include "parsers/pickle.hpp"

namespace skelbench {
namespace {

using Kind = PickleObject::Kind;

bool is_call(const PickleObject& object, std::string_view name) {
  return object.kind == Kind::kCall && object.bytes == name;
}

const PickleObject& get_item(const std::vector<const PickleObject*>& items, size_t index) {
  if (index >= items.size())
    throw ParseError(0, "a NumPy object has too few arguments or state fields");
  return *items[index];
}

const PickleObject& get_argument(const PickleObject& call, size_t index) {
  return get_item(get_item(call.items, 0).to_list(), index);
}
const PickleObject& get_state_field(const PickleObject& call, size_t index) {
  return get_item(get_item(call.items, 1).to_list(), index);
}

// The get_literal_* functions do not recurse into calls, so they terminate on a cyclic object.

std::string_view get_literal_string(const PickleObject& object) {
  if (object.kind != Kind::kString && object.kind != Kind::kBytes)
    throw ParseError(0, "expected text");
  return object.bytes;
}

int64_t to_exact_integer(double number) {
  if (!(std::abs(number) <= 0x1p53) || number != std::trunc(number))
    throw ParseError(0, "expected an integer, got {}", number);
  return static_cast<int64_t>(number);
}

std::vector<int64_t> get_literal_integers(const PickleObject& object) {
  std::vector<int64_t> values;
  for (const PickleObject* value : object.to_list())
    values.push_back(value->kind == Kind::kInteger ? to_exact_integer(value->number) : -1);
  return values;
}

Array make_array(const PickleObject& dtype, std::vector<int64_t> shape, std::vector<int64_t> axes,
                 const PickleObject& data) {
  if (!is_call(dtype, "dtype")) throw ParseError(0, "an array has no dtype");
  Array array(fmt::format("{}{}", get_literal_string(get_state_field(dtype, 1)),
                          get_literal_string(get_argument(dtype, 0))),
              std::move(shape), std::move(axes));
  if (!is_call(data, "encode")) {
    array.set_bytes(get_literal_string(data));
    return array;
  }
  // Protocol 2 has no bytes type, and stores each byte as a Latin-1 character.
  const std::string_view text = get_literal_string(get_argument(data, 0));
  const std::u16string characters =
      boost::locale::conv::utf_to_utf<char16_t>(text.begin(), text.end());
  const auto bytes = std::make_shared<const std::string>(characters.begin(), characters.end());
  array.set_bytes(*bytes, bytes);
  return array;
}

/// Converts each item of a sequence with `convert_object`, or each element of an array with
/// `convert_element`.
template <class Value, class ConvertElement>
std::vector<Value> convert_sequence(const PickleObject& object,
                                    Value (PickleObject::*convert_object)() const,
                                    const ConvertElement& convert_element) {
  const PickleObject* sequence = is_call(object, "set") ? &get_argument(object, 0) : &object;
  if (is_call(object, "_reconstruct") && get_state_field(object, 4).kind == Kind::kList)
    sequence = &get_state_field(object, 4);
  std::vector<Value> values;
  if (sequence->kind != Kind::kCall) {
    for (const PickleObject* value : sequence->to_list())
      values.push_back((value->*convert_object)());
    return values;
  }
  const Array array = object.to_array();
  if (array.rank() != 1 || array.shape()[0] > array.byte_count())
    throw ParseError(0, "expected a list, got an array of shape {}", array.format_shape());
  for (int64_t index = 0; index < array.shape()[0]; ++index)
    values.push_back(convert_element(array[index]));
  return values;
}

}  // namespace

Array PickleObject::to_array() const {
  if (is_call(*this, "scalar"))
    return make_array(get_argument(*this, 0), {}, {}, get_argument(*this, 1));
  if (is_call(*this, "_reconstruct")) {
    const std::vector<int64_t> shape = get_literal_integers(get_state_field(*this, 1));
    const bool is_column_major = get_state_field(*this, 3).number != 0;
    return make_array(get_state_field(*this, 2), shape,
                      is_column_major ? get_reversed_axes(shape.size()) : std::vector<int64_t>(),
                      get_state_field(*this, 4));
  }
  if (!is_call(*this, "_frombuffer")) throw ParseError(0, "expected a NumPy array");
  std::vector<int64_t> shape = get_literal_integers(get_argument(*this, 2)), axes;
  const std::string_view order = get_literal_string(get_argument(*this, 3));
  if (order == "F") axes = get_reversed_axes(shape.size());
  if (order == "K") {
    // The stored shape is in memory order. The last argument maps each axis to its index in that
    // order.
    const std::vector<int64_t> memory_indices = get_literal_integers(get_argument(*this, 4)),
                               stored_shape = shape;
    if (!std::ranges::is_permutation(memory_indices, get_reversed_axes(shape.size())))
      throw ParseError(0, "the array has an invalid axis order");
    axes.resize(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = stored_shape[memory_indices[axis]];
      axes[memory_indices[axis]] = static_cast<int64_t>(axis);
    }
  }
  return make_array(get_argument(*this, 1), shape, axes, get_argument(*this, 0));
}

int64_t PickleObject::to_integer() const {
  if (kind == Kind::kInteger || kind == Kind::kReal) return to_exact_integer(number);
  if (!is_call(*this, "scalar")) throw ParseError(0, "expected an integer");
  return to_exact_integer(to_array().to_number());
}

std::string PickleObject::to_string() const {
  return is_call(*this, "scalar") ? to_array().to_string() : std::string(get_literal_string(*this));
}

std::vector<int64_t> PickleObject::to_integers() const {
  return convert_sequence(*this, &PickleObject::to_integer, [](const Array& element) {
    return to_exact_integer(element.to_number());
  });
}

std::vector<std::string> PickleObject::to_strings() const {
  return convert_sequence(*this, &PickleObject::to_string,
                          [](const Array& element) { return element.to_string(); });
}

const std::vector<const PickleObject*>& PickleObject::to_list() const {
  if (kind != Kind::kList) throw ParseError(0, "expected a list");
  return items;
}

const PickleObject* PickleObject::find(std::string_view key) const {
  if (kind != Kind::kDict) throw ParseError(0, "expected a dict with \"{}\"", key);
  for (size_t i = 0; i < items.size(); i += 2) {
    if (items[i]->bytes == key) return items[i + 1];
  }
  return nullptr;
}

const PickleObject& PickleObject::at(std::string_view key) const {
  const PickleObject* value = find(key);
  if (value == nullptr) throw ParseError(0, "\"{}\" is missing", key);
  return *value;
}

}  // namespace skelbench
