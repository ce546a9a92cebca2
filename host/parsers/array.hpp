#pragma once

#include <memory>
#include <span>
#include <string>

#include "parsers/lines.hpp"

namespace skelbench {

/// A NumPy array of numbers or strings. It is a view of the bytes passed to set_bytes().
class Array {
 public:
  /// `dtype` is a NumPy type string such as "<f4". `axes` lists the axes in memory order, outermost
  /// first; empty means row-major. Throws ParseError for an unsupported dtype or an invalid shape.
  Array(std::string_view dtype, std::vector<int64_t> shape, std::vector<int64_t> axes = {});

  /// Sets the array's data to `bytes`, which `owner` keeps alive if it is non-null. Throws
  /// ParseError unless bytes.size() equals byte_count().
  void set_bytes(std::string_view bytes, std::shared_ptr<const std::string> owner = {});

  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t rank() const { return std::ssize(shape_); }
  int64_t byte_count() const { return count_ * item_size_; }
  bool is_text() const { return kind_ == 'U' || kind_ == 'S'; }
  bool is_row_major() const { return row_major_; }
  /// Formats the shape as a tuple, such as "(3, 20, 2)".
  std::string format_shape() const;

  /// Indexes the first axis. The result is a view of this array's bytes, if they are set.
  Array operator[](int64_t index) const;

  /// Returns a view with `shape`, which must have the same element count. This array must be
  /// row-major.
  Array reshape(std::vector<int64_t> shape) const;

  /// Returns the elements in row-major order, after permuting the axes by `order` if it is not
  /// empty. Throws ParseError for more than kMaxClipValues elements.
  std::vector<float> to_floats(std::span<const int> order = {}) const;
  /// to_number() and to_string() return the value of an array with one element.
  double to_number() const;
  std::string to_string() const;

 private:
  char kind_ = 0;
  bool big_endian_ = false, row_major_ = true;
  int64_t item_size_ = 0, count_ = 1;
  std::vector<int64_t> shape_, strides_;
  std::string_view bytes_;
  std::shared_ptr<const std::string> owner_;
};

/// Returns the `axes` argument for a column-major (Fortran-order) array.
std::vector<int64_t> get_reversed_axes(size_t rank);

}  // namespace skelbench
