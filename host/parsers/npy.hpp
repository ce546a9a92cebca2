#pragma once

#include <functional>

#include "parsers/array.hpp"

namespace skelbench {

/// Reads a .npy header by calling read(count), which may return fewer bytes only at the end of the
/// file. The returned array has no data; the data follows the header in the stream.
Array parse_npy_header(const std::function<std::string(size_t)>& read);

/// Parses a complete .npy file. `bytes` must outlive the returned array.
Array parse_npy(std::string_view bytes);

/// Returns the contents of a .npy file. `dtype` is a NumPy type string such as "<f4".
std::string encode_npy(std::string_view dtype, const std::vector<int64_t>& shape,
                       std::string_view values);

}  // namespace skelbench
