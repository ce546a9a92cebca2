#include "parsers/array.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>
#include <numeric>
#include <ranges>

namespace skelbench {
namespace {

constexpr int64_t kMaxBytes = int64_t{1} << 46;
constexpr size_t kMaxRank = 8;

template <class T>
T read_as(const char* bytes, bool big_endian) {
  std::array<char, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (big_endian) std::ranges::reverse(copy);
  return std::bit_cast<T>(copy);
}

/// Calls visit(T{}) with the C++ type for a NumPy kind and item size. Returns false if there is
/// none.
template <class Visit>
bool visit_dtype(char kind, int64_t size, const Visit& visit) {
  const auto match_size = [&]<class... Types>(Types... values) {
    return ((size == sizeof(Types) && (visit(values), true)) || ...);
  };
  if (kind == 'f') return match_size(_Float16{}, float{}, double{});
  if (kind == 'i') return match_size(int8_t{}, int16_t{}, int32_t{}, int64_t{});
  return (kind == 'u' || kind == 'b') && match_size(uint8_t{}, uint16_t{}, uint32_t{}, uint64_t{});
}

}  // namespace

std::vector<int64_t> get_reversed_axes(size_t rank) {
  std::vector<int64_t> axes(rank);
  std::iota(axes.rbegin(), axes.rend(), 0);
  return axes;
}

Array::Array(std::string_view dtype, std::vector<int64_t> shape, std::vector<int64_t> axes)
    : shape_(std::move(shape)), strides_(shape_.size()) {
  std::string_view rest = dtype;
  big_endian_ = rest.starts_with('>');
  rest.remove_prefix(std::min(rest.find_first_not_of("<>|="), rest.size()));
  if (!rest.empty()) {
    kind_ = rest[0];
    rest.remove_prefix(1);
    item_size_ = int64_t{consume_number<int>(rest).value_or(-1)} * (kind_ == 'U' ? 4 : 1);
  }
  if (item_size_ < 0 || !rest.empty() ||
      !(is_text() || visit_dtype(kind_, item_size_, [](auto) {}))) {
    throw ParseError(0, "the array's type is {:?}; expected floats, integers or text",
                     dtype.substr(0, 40));
  }
  std::vector<int64_t> row_major_axes(shape_.size());
  std::iota(row_major_axes.begin(), row_major_axes.end(), 0);
  if (axes.empty()) axes = row_major_axes;
  if (shape_.size() > kMaxRank || !std::ranges::is_permutation(axes, row_major_axes))
    throw ParseError(0, "the array has more than {} axes, or an invalid axis order", kMaxRank);
  row_major_ = axes == row_major_axes;
  int64_t byte_bound = std::max<int64_t>(1, item_size_);  // counts a size of 0 as 1
  for (const int64_t axis : axes | std::views::reverse) {
    const int64_t size = shape_[axis];
    if (size < 0 || size > kMaxBytes / byte_bound)
      throw ParseError(0, "the shape {} is negative or too large", format_shape());
    byte_bound *= std::max<int64_t>(1, size);
    strides_[axis] = count_ * item_size_;
    count_ *= size;
  }
}

void Array::set_bytes(std::string_view bytes, std::shared_ptr<const std::string> owner) {
  if (std::ssize(bytes) != byte_count()) {
    throw ParseError(0, "an array of shape {} needs {} bytes, but there are {}{}", format_shape(),
                     byte_count(), bytes.size(),
                     std::ssize(bytes) < byte_count() ? "; the file is truncated" : "");
  }
  bytes_ = bytes;
  owner_ = std::move(owner);
}

std::string Array::format_shape() const { return fmt::format("({})", fmt::join(shape_, ", ")); }

Array Array::operator[](int64_t index) const {
  if (shape_.empty() || index >= shape_[0])
    throw ParseError(0, "an array of shape {} has no row {}", format_shape(), index);
  Array row = *this;
  row.shape_.erase(row.shape_.begin());
  row.strides_.erase(row.strides_.begin());
  row.count_ /= shape_[0];
  if (!bytes_.empty()) row.bytes_.remove_prefix(index * strides_[0]);
  return row;
}

Array Array::reshape(std::vector<int64_t> shape) const {
  Array result(fmt::format("{}{}{}", big_endian_ ? '>' : '<', kind_, item_size_), std::move(shape));
  result.set_bytes(bytes_, owner_);
  return result;
}

double Array::to_number() const {
  if (is_text() || count_ == 0) throw ParseError(0, "expected a number");
  double value = 0;
  visit_dtype(kind_, item_size_, [&]<class T>(T) {
    value = static_cast<double>(read_as<T>(&bytes_.front(), big_endian_));
  });
  return value;
}

std::string Array::to_string() const {
  if (!is_text() || count_ == 0) throw ParseError(0, "expected text");
  std::u32string code_points;
  for (int64_t offset = 0; offset < item_size_; offset += kind_ == 'U' ? 4 : 1) {
    const char32_t code_point = kind_ == 'U' ? read_as<char32_t>(&bytes_[offset], big_endian_)
                                             : static_cast<unsigned char>(bytes_[offset]);
    if (code_point != 0) code_points += code_point;
  }
  return boost::locale::conv::utf_to_utf<char>(code_points);
}

std::vector<float> Array::to_floats(std::span<const int> order) const {
  if (is_text()) throw ParseError(0, "expected numbers, got text");
  if (count_ > kMaxClipValues)
    throw ParseError(0, "the shape {} has more than {} values", format_shape(), kMaxClipValues);
  std::vector<float> values;
  if (count_ == 0) return values;
  values.reserve(count_);
  visit_dtype(kind_, item_size_, [&]<class T>(T) {
    const auto copy_axis = [&](const auto& self, int64_t depth, const char* start) -> void {
      if (depth == rank())
        return values.push_back(static_cast<float>(read_as<T>(start, big_endian_)));
      const int64_t axis = order.empty() ? depth : order[depth];
      for (int64_t i = 0; i < shape_[axis]; ++i) {
        const char* const item = start + i * strides_[axis];
        depth + 1 == rank() ? values.push_back(static_cast<float>(read_as<T>(item, big_endian_)))
                            : self(self, depth + 1, item);
      }
    };
    copy_axis(copy_axis, 0, bytes_.begin());
  });
  return values;
}

}  // namespace skelbench
