// The YAML tree with source locations, and the rules for overriding settings.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"

namespace skelbench {

struct SourceLocation {
  /// A file path or, if `line` is 0, a description such as "--set train.epochs=3".
  std::shared_ptr<const std::string> source;
  int line = 0, column = 0;

  static SourceLocation from_description(std::string source);

  std::string to_string() const;
  /// Returns the directory against which a relative path at this location is resolved.
  fs::path get_base_directory() const;

  /// Throws InputError with this location as the message's prefix.
  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    throw InputError("{}: {}", to_string(),
                     fmt::format(format, std::forward<Arguments>(arguments)...));
  }
};

struct Node {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::string text;
  /// A list's items or a map's entries, in document order.
  std::vector<Node> children;
  SourceLocation location;
  /// Set if this node is an entry of a map.
  std::string key;
  SourceLocation key_location;

  static Node scalar(std::string text, SourceLocation location);

  bool is(Kind expected) const { return kind == expected; }
  const Node* find(std::string_view name) const;
  Node* find(std::string_view name);
  /// Adds an entry to a map, or replaces the one with that key.
  void set_entry(std::string name, Node value);
  /// Removes an entry from a map and returns it. Returns a null node if there is none.
  Node extract_entry(std::string_view name);

  /// Returns a list's items, no items for null, and otherwise this node as the only item.
  std::vector<Node> to_list() const;
  /// Returns NAME for a node of the form NAME or {use: NAME, ...}, otherwise an empty string.
  std::string get_component_name() const;
  /// Formats the node on one line, with numbers in their shortest form: 0.001, [a, b],
  /// shift_gcn(width=32).
  std::string format_compact() const;
  /// Describes the node for an "expected ..., got ..." error message.
  std::string describe() const;
};

/// Overrides `base` with `overlay`. Maps are merged, and other values are replaced. A component's
/// options are kept if `overlay` names the same component, and dropped if it names another.
void apply_overlay(Node& base, const Node& overlay);

/// Overlays `value` on the setting with the dotted `key`; `location` is the key's source location.
/// A list of components is indexed by name, as in train.augment.shear.high. A key that ends in
/// ".use" replaces a component and keeps its options.
void assign_setting(Node& root, const std::string& key, const Node& value,
                    const SourceLocation& location);

/// Returns the setting with the dotted `key`, or nullptr if it is not set.
const Node* find_setting(const Node& root, const std::string& key);

/// Returns the location of the setting with the dotted `key`, or of its nearest ancestor that is
/// set.
SourceLocation find_location(const Node& root, const std::string& key);

}  // namespace skelbench
