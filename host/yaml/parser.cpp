#include "yaml/parser.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <boost/locale/encoding_utf.hpp>
#include <sstream>
#include <unordered_map>

namespace skelbench {
namespace {

using Kind = Node::Kind;

// Size limits for one document. Each anchor and each alias counts as a copy of its value.
constexpr size_t kMaxValues = 200'000, kMaxTextBytes = size_t{4} << 20, kMaxDepth = 32;

/// Returns an upper bound on the length of `text` after variable expansion.
size_t measure_text(const std::string& text) {
  size_t bytes = text.size();
  for (size_t start = text.find("${"); start != std::string::npos; start = text.find("${", start)) {
    const size_t end = text.find_first_of(":}", start);
    const char* value = std::getenv(text.substr(start + 2, end - start - 2).c_str());
    bytes += value != nullptr ? std::strlen(value) : 0;
    start = end;
  }
  return bytes;
}

class NodeBuilder final : public YAML::EventHandler {
 public:
  NodeBuilder(SourceLocation origin, bool track_lines)
      : origin_(std::move(origin)), track_lines_(track_lines), root_{.location = origin_} {}

  Node take_root() { return std::move(root_); }

  SourceLocation locate(const YAML::Mark& mark) const {
    if (!track_lines_) return origin_;
    return {origin_.source, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp yields empty documents forever.
    if (document_count_++ > 0 && mark.pos == document_offset_)
      locate(mark).fail("not valid YAML: unexpected character outside a list or map; remove it");
    document_offset_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add_node(start_node(Kind::kNull, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start_node(Kind::kScalar, mark);
    if (value.size() > kMaxScalarBytes) {
      node.location.fail("too large: this string has {} bytes, and the maximum is {}", value.size(),
                         kMaxScalarBytes);
    }
    try {
      node.text = boost::locale::conv::utf_to_utf<char>(value, boost::locale::conv::stop);
    } catch (const boost::locale::conv::conversion_error&) {
      node.location.fail("this text is not UTF-8; save the file as UTF-8");
    }
    add_size({.text_bytes = measure_text(node.text)}, node.location);
    add_node(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      locate(mark).fail("too large: this alias is inside the value that it refers to");
    add_size(measure_node(found->second), locate(mark));
    add_node(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_nodes_.emplace_back(start_node(Kind::kList, mark), anchor);
  }
  void OnSequenceEnd() override { close_node(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_nodes_.emplace_back(start_node(Kind::kMap, mark), anchor);
  }
  void OnMapEnd() override { close_node(); }

 private:
  void add_size(const NodeSize& size, const SourceLocation& location) {
    total_.value_count += size.value_count;
    total_.text_bytes += size.text_bytes;
    if (total_.value_count > kMaxValues || total_.text_bytes > kMaxTextBytes ||
        open_nodes_.size() + size.depth > kMaxDepth) {
      location.fail(
          "too large: with its aliases and variables expanded, a file has at most {} values and {} "
          "MiB of text, nested {} deep",
          kMaxValues, kMaxTextBytes >> 20, kMaxDepth);
    }
  }

  Node start_node(Kind kind, const YAML::Mark& mark) {
    Node node{.kind = kind, .location = locate(mark)};
    if (document_count_ > 1 && kind != Kind::kNull)
      node.location.fail("a second YAML document starts here; a file must contain only one");
    add_size({.value_count = 1}, node.location);
    return node;
  }

  void add_node(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      add_size(measure_node(node), node.location);
      anchors_[anchor] = node;
    }
    if (!open_nodes_.empty()) {
      open_nodes_.back().first.children.push_back(std::move(node));
    } else if (document_count_ == 1) {
      root_ = std::move(node);
    }
  }

  void close_node() {
    auto [node, anchor] = std::move(open_nodes_.back());
    open_nodes_.pop_back();
    if (node.is(Kind::kMap)) pair_entries(node);
    add_node(std::move(node), anchor);
  }

  /// Turns children that alternate between keys and values into entries, and applies merge keys.
  void pair_entries(Node& map) {
    std::vector<Node> items = std::exchange(map.children, {}), merge_sources;
    std::unordered_map<std::string, int> key_lines;
    for (size_t index = 0; index + 1 < items.size(); index += 2) {
      Node &key = items[index], &value = items[index + 1];
      if (!key.is(Kind::kScalar)) key.location.fail("expected a key, got {}", key.describe());
      if (const auto [first, is_new] = key_lines.emplace(key.text, key.location.line); !is_new)
        key.location.fail("duplicate key \"{}\"; it is already on line {}", key.text,
                          first->second);
      if (key.text == "<<") {
        add_size({.value_count = measure_node(value).value_count}, key.location);
        merge_sources = value.to_list();
        continue;
      }
      if (value.is(Kind::kNull)) value.location = key.location;
      value.key = std::move(key.text);
      value.key_location = key.location;
      map.children.push_back(std::move(value));
    }
    for (Node& source : merge_sources) {
      if (!source.is(Kind::kMap))
        source.location.fail("the merge key << requires a map, got {}", source.describe());
      for (Node& entry : source.children) {
        if (key_lines.emplace(entry.key, 0).second) map.children.push_back(std::move(entry));
      }
    }
  }

  SourceLocation origin_;
  bool track_lines_;
  Node root_;
  std::vector<std::pair<Node, YAML::anchor_t>> open_nodes_;
  std::unordered_map<YAML::anchor_t, Node> anchors_;
  NodeSize total_;
  int document_count_ = 0, document_offset_ = 0;
};

}  // namespace

Node parse_yaml(const std::string& text, const SourceLocation& origin, bool track_lines) {
  NodeBuilder builder(origin, track_lines);
  try {
    std::istringstream stream(text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    const bool has_invalid_whitespace = text.contains("\n\t") || text.contains("\u00a0");
    builder.locate(error.mark)
        .fail("not valid YAML: {}{}", error.msg,
              has_invalid_whitespace ? "; use plain spaces for its tabs or no-break spaces" : "");
  }
  return builder.take_root();
}

NodeSize measure_node(const Node& node) {
  NodeSize size{1, node.key.size() + measure_text(node.text), 0};
  for (const Node& child : node.children) {
    const NodeSize child_size = measure_node(child);
    size.value_count += child_size.value_count;
    size.text_bytes += child_size.text_bytes;
    size.depth = std::max(size.depth, child_size.depth + 1);
  }
  return size;
}

}  // namespace skelbench
