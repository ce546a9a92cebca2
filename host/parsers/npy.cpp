#include "parsers/npy.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "base/text.hpp"

namespace skelbench {
namespace {

constexpr size_t kMaxHeaderSize = 1 << 16;

/// Returns the text after `'key':` in the header's Python dict.
std::string_view find_value(std::string_view header, const std::string& key) {
  const size_t start = header.find("'" + key + "':");
  if (start == std::string_view::npos) throw ParseError(0, "the header has no {}", key);
  return trim_blanks(header.substr(start + key.size() + 3));
}

std::string_view extract_delimited(std::string_view text, char open, char close,
                                   const char* field_name) {
  const size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos)
    throw ParseError(0, "the header's {} has an unsupported format", field_name);
  return text.substr(1, end - 1);
}

}  // namespace

Array parse_npy_header(const std::function<std::string(size_t)>& read) {
  const auto read_exactly = [&](size_t count) {
    std::string bytes = read(count);
    if (bytes.size() < count) throw ParseError(0, "the file is truncated in its header");
    return bytes;
  };
  const std::string magic = read_exactly(8);
  if (!magic.starts_with("\x93NUMPY")) throw ParseError(0, "not a .npy file");
  size_t length = 0, shift = 0;
  for (const unsigned char byte : read_exactly(magic[6] == 1 ? 2 : 4))
    length |= size_t{byte} << std::exchange(shift, shift + 8);
  if (length > kMaxHeaderSize)
    throw ParseError(0, "the header length is {} bytes, and the maximum is {}", length,
                     kMaxHeaderSize);
  const std::string header = read_exactly(length);

  std::vector<int64_t> shape;
  for (const std::string& token :
       split(extract_delimited(find_value(header, "shape"), '(', ')', "shape"), ',')) {
    std::string_view size = trim_blanks(token);
    if (size.ends_with('L')) size.remove_suffix(1);  // from Python 2
    if (!size.empty()) shape.push_back(consume_number<int64_t>(size).value_or(-1));
  }
  const bool is_column_major = find_value(header, "fortran_order").starts_with("True");
  return {extract_delimited(find_value(header, "descr"), '\'', '\'', "type"), shape,
          is_column_major ? get_reversed_axes(shape.size()) : std::vector<int64_t>()};
}

Array parse_npy(std::string_view bytes) {
  Array array = parse_npy_header([&](size_t count) {
    const std::string_view prefix = bytes.substr(0, count);
    bytes.remove_prefix(prefix.size());
    return std::string(prefix);
  });
  array.set_bytes(bytes);
  return array;
}

std::string encode_npy(std::string_view dtype, const std::vector<int64_t>& shape,
                       std::string_view values) {
  constexpr size_t kPreambleSize = 10, kHeaderSize = 118;  // the sum is a multiple of 64
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}",
                                   dtype, fmt::join(shape, ", "));
  header.resize(kHeaderSize - 1, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", kPreambleSize)
      .append(header)
      .append("\n")
      .append(values);
}

}  // namespace skelbench
