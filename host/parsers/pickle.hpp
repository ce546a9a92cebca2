#pragma once

#include <deque>

#include "parsers/array.hpp"

namespace skelbench {

/// A Python object from a pickle. Calls are recorded, never executed: the conversions recognize
/// those that construct NumPy arrays and scalars. Each throws ParseError if the object has another
/// type.
struct PickleObject {
  enum class Kind : uint8_t { kNone, kInteger, kReal, kString, kBytes, kList, kDict, kName, kCall };

  int64_t to_integer() const;
  std::string to_string() const;
  Array to_array() const;
  /// to_integers() and to_strings() convert a list, a tuple, a set or a one-dimensional array.
  std::vector<int64_t> to_integers() const;
  std::vector<std::string> to_strings() const;
  /// Returns the items of a list or tuple.
  const std::vector<const PickleObject*>& to_list() const;
  /// Looks up `key` in a dict. Returns nullptr if it is absent.
  const PickleObject* find(std::string_view key) const;
  const PickleObject& at(std::string_view key) const;

  Kind kind = Kind::kNone;
  double number = 0;
  /// The contents of kString and kBytes; the constructor's name for kName and kCall.
  std::string_view bytes;
  /// A list's items; a dict's alternating keys and values; a call's argument tuple and optional
  /// state.
  std::vector<const PickleObject*> items;
};

/// Parses pickle protocols 2 to 5. A global that is not an allowlisted constructor is rejected.
class Pickle {
 public:
  /// `bytes` must outlive this object.
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleObject& root() const { return *root_; }
  /// Returns the input that follows the pickle's STOP opcode.
  std::string_view get_remaining_bytes() const { return rest_; }

 private:
  std::deque<PickleObject> objects_;
  const PickleObject* root_;
  std::string_view rest_;
};

}  // namespace skelbench
