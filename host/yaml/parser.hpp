// Parses YAML into Nodes, with bounded time and memory even if aliases expand exponentially.
#pragma once

#include "yaml/node.hpp"

namespace skelbench {

/// The maximum length of a key or scalar, before and after variable expansion. Equal to PATH_MAX.
inline constexpr size_t kMaxScalarBytes = 4096;

/// Parses one document. If `track_lines` is false, every node's location is `origin`. Throws
/// InputError for a syntax error, a duplicate key, or a document that is too large.
Node parse_yaml(const std::string& text, const SourceLocation& origin, bool track_lines);

struct NodeSize {
  size_t value_count = 0;
  /// The total length of keys and scalars. Each ${NAME} adds the length of its value.
  size_t text_bytes = 0;
  size_t depth = 0;

  /// Estimates the memory used by one copy of the node.
  size_t get_bytes() const { return 128 * value_count + text_bytes; }
};

NodeSize measure_node(const Node& node);

}  // namespace skelbench
