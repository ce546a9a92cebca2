#include "yaml/node.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/text.hpp"

namespace skelbench {
namespace {

using Kind = Node::Kind;

/// Rewrites NAME as {use: NAME}, and null as {}.
void convert_to_map(Node& node) {
  if (node.is(Kind::kScalar))
    node.set_entry("use", Node::scalar(std::move(node.text), node.location));
  node.kind = Kind::kMap;
}

void replace_value(Node& node, Node value) {
  value.key = std::move(node.key);
  if (!value.key_location.source) value.key_location = std::move(node.key_location);
  node = std::move(value);
}

/// Looks up a map's entry by key, or a list's item by component name.
template <class NodeType>
NodeType* find_child(NodeType& node, const std::string& name) {
  if (!node.is(Kind::kList)) return node.find(name);
  const auto item = std::ranges::find(node.children, name, &Node::get_component_name);
  return item == node.children.end() ? nullptr : &*item;
}

/// Overlays each entry of `overlay` on the entry of `base` with its key, or appends it.
void merge_entries(Node& base, const Node& overlay) {
  std::unordered_map<std::string_view, const Node*> pending;
  for (const Node& entry : overlay.children) pending.emplace(entry.key, &entry);
  for (Node& entry : base.children) {
    if (const auto match = pending.extract(entry.key)) apply_overlay(entry, *match.mapped());
  }
  for (const Node& entry : overlay.children) {
    if (pending.contains(entry.key)) base.children.push_back(entry);
  }
}

}  // namespace

SourceLocation SourceLocation::from_description(std::string source) {
  return {std::make_shared<const std::string>(std::move(source))};
}

std::string SourceLocation::to_string() const {
  return line == 0 ? *source : fmt::format("{}:{}:{}", *source, line, column);
}

fs::path SourceLocation::get_base_directory() const {
  return line == 0 ? fs::current_path() : fs::absolute(*source).parent_path();
}

Node Node::scalar(std::string text, SourceLocation location) {
  return {.kind = Kind::kScalar, .text = std::move(text), .location = std::move(location)};
}

const Node* Node::find(std::string_view name) const {
  const auto entry = std::ranges::find(children, name, &Node::key);
  return entry == children.end() ? nullptr : &*entry;
}

Node* Node::find(std::string_view name) {
  return const_cast<Node*>(std::as_const(*this).find(name));
}

void Node::set_entry(std::string name, Node value) {
  if (!value.key_location.source) value.key_location = value.location;
  Node* entry = find(name);
  value.key = std::move(name);
  (entry != nullptr ? *entry : children.emplace_back()) = std::move(value);
}

Node Node::extract_entry(std::string_view name) {
  Node* entry = find(name);
  if (entry == nullptr) return {.location = location};
  Node extracted = std::move(*entry);
  children.erase(children.begin() + (entry - children.data()));
  return extracted;
}

std::vector<Node> Node::to_list() const {
  return is(Kind::kList) || is(Kind::kNull) ? children : std::vector{*this};
}

std::string Node::get_component_name() const {
  const Node* name = is(Kind::kMap) ? find("use") : this;
  return name != nullptr && name->is(Kind::kScalar) ? name->text : "";
}

std::string Node::format_compact() const {
  if (is(Kind::kNull)) return "null";
  if (is(Kind::kScalar)) {
    const std::optional<double> number = parse_number(text);
    return number ? fmt::to_string(*number) : text;
  }
  std::vector<std::string> parts;
  for (const Node& item : children) {
    if (is(Kind::kList)) {
      parts.push_back(item.format_compact());
    } else if (item.key != "use") {
      parts.push_back(item.key + "=" + item.format_compact());
    }
  }
  if (is(Kind::kList)) return fmt::format("[{}]", fmt::join(parts, ", "));
  return parts.empty() ? get_component_name()
                       : fmt::format("{}({})", get_component_name(), fmt::join(parts, ", "));
}

std::string Node::describe() const {
  if (is(Kind::kScalar)) return fmt::format("\"{}\"", text);
  return is(Kind::kNull)    ? "nothing"
         : is(Kind::kList)  ? "a list"
         : children.empty() ? "an empty map"
                            : "a map";
}

void apply_overlay(Node& base, const Node& overlay) {
  const std::string name = overlay.get_component_name();
  const bool is_section = base.is(Kind::kMap) && base.get_component_name().empty();
  const bool keeps_value = is_section ? overlay.is(Kind::kNull)
                                      : overlay.is(Kind::kScalar) && base.is(Kind::kMap) &&
                                            name == base.get_component_name();
  if (base.is(Kind::kList)) {
    replace_value(
        base, {.kind = Kind::kList, .children = overlay.to_list(), .location = overlay.location});
  } else if (keeps_value) {
    base.location = overlay.location;
  } else if (overlay.is(Kind::kMap) &&
             (is_section || name.empty() || name == base.get_component_name())) {
    convert_to_map(base);
    base.location = overlay.location;
    merge_entries(base, overlay);
  } else {
    replace_value(base, overlay);
  }
}

void assign_setting(Node& root, const std::string& key, const Node& value,
                    const SourceLocation& location) {
  Node* node = &root;
  for (const std::string& name : split(key, '.')) {
    if (!node->is(Kind::kList)) {
      convert_to_map(*node);
      if (node->find(name) == nullptr) node->set_entry(name, {.location = location});
    } else if (find_child(*node, name) == nullptr) {
      const auto component_names = node->children |
                                   std::views::transform(&Node::get_component_name) |
                                   std::ranges::to<std::vector>();
      location.fail("{} does not list \"{}\"{}", node->key, name,
                    format_suggestion(name, component_names));
    }
    node = find_child(*node, name);
  }
  Node overlay = value;
  overlay.key_location = location;
  apply_overlay(*node, overlay);
}

const Node* find_setting(const Node& root, const std::string& key) {
  const Node* node = &root;
  for (const std::string& name : split(key, '.'))
    node = node != nullptr ? find_child(*node, name) : nullptr;
  return node;
}

SourceLocation find_location(const Node& root, const std::string& key) {
  const Node* node = &root;
  SourceLocation location = root.location;
  for (const std::string& name : split(key, '.')) {
    node = find_child(*node, name);
    if (node == nullptr) break;
    if (node->location.source) location = node->location;
  }
  return location;
}

}  // namespace skelbench
