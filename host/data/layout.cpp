#include "data/layout.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <numeric>

#include "base/text.hpp"
#include "data/joint_names.hpp"
#include "yaml/reader.hpp"

namespace skelbench {
namespace {

using Kind = Node::Kind;

class LayoutReader {
 public:
  explicit LayoutReader(const fs::path& file) : root_(read_yaml(file)) {
    layout_.name = file.stem();
  }

  Layout read() && {
    const std::vector<std::string> keys{"joints",    "bones", "root",   "center",    "spine",
                                        "shoulders", "parts", "mirror", "dimensions"};
    if (!root_.is(Kind::kMap))
      root_.location.fail("a layout is a map with joints and bones, got {}", root_.describe());
    for (const Node& entry : root_.children) {
      if (std::ranges::count(keys, entry.key) == 0)
        entry.key_location.fail("unknown key \"{}\"{}", entry.key,
                                format_suggestion(entry.key, keys));
    }
    read_joints(root_.extract_entry("joints"));
    const Node center = root_.extract_entry("center"), root = root_.extract_entry("root");
    if (!center.is(Kind::kNull)) {
      layout_.center = read_landmark(center);
    } else if (!root.is(Kind::kNull)) {
      layout_.center = {read_joint(root)};
    }
    read_bones(root_.extract_entry("bones"),
               root.is(Kind::kNull) ? layout_.center[0] : read_joint(root));
    read_parts(root_.extract_entry("parts"));
    read_mirrors(root_.extract_entry("mirror"));
    layout_.spine = read_segment(root_.extract_entry("spine"));
    layout_.shoulders = read_segment(root_.extract_entry("shoulders"));
    if (const Node* dimensions = root_.find("dimensions")) {
      if (dimensions->text != "2" && dimensions->text != "3")
        dimensions->location.fail("dimensions must be 2 or 3, got {}", dimensions->describe());
      layout_.dimensions = std::stoi(dimensions->text);
    }
    return std::move(layout_);
  }

 private:
  void read_joints(const Node& node) {
    const double count =
        node.is(Kind::kList) ? node.children.size() : parse_number(node.text).value_or(0);
    if (count < 1 || count > kMaxJoints || count != static_cast<int>(count))
      node.location.fail("joints must be a list of names, or a joint count, from 1 to {}",
                         kMaxJoints);
    for (int index = 0; index < count; ++index) {
      const std::string name =
          node.is(Kind::kList) ? node.children[index].format_compact() : std::to_string(index);
      if (std::ranges::count(layout_.joints, name) > 0)
        node.children[index].location.fail("duplicate joint name \"{}\"", name);
      layout_.joints.push_back(name);
    }
  }

  int32_t read_joint(const Node& node) const {
    const std::vector<std::string>& names = layout_.joints;
    const auto match = std::ranges::find(names, node.format_compact());
    if (match != names.end()) return static_cast<int32_t>(match - names.begin());
    const std::optional<double> index = parse_number(node.text);
    if (!index)
      node.location.fail("there is no joint {}{}", node.describe(),
                         format_suggestion(node.text, names));
    if (*index < 0 || *index >= names.size() || *index != static_cast<int32_t>(*index)) {
      node.location.fail("there is no joint {}; the {} joints are indexed from 0", node.text,
                         names.size());
    }
    return static_cast<int32_t>(*index);
  }

  Layout::Landmark read_landmark(const Node& node) const {
    Layout::Landmark joints;
    for (const Node& item : node.to_list()) joints.push_back(read_joint(item));
    if (joints.empty()) node.location.fail("expected a joint or a list of them");
    return joints;
  }

  std::array<Layout::Landmark, 2> read_segment(const Node& node) const {
    if (node.is(Kind::kNull)) return {};
    if (!node.is(Kind::kList) || node.children.size() != 2)
      node.location.fail("expected two endpoints, as in [from, to]");
    return {read_landmark(node.children[0]), read_landmark(node.children[1])};
  }

  /// Reads the bones from `node`, each of whose items is a chain of connected joints. Assigns
  /// parents by breadth-first search from `root`.
  void read_bones(const Node& node, int32_t root) {
    const auto count = static_cast<int32_t>(layout_.joints.size());
    std::vector<std::vector<int32_t>> neighbours(count);
    for (const Node& item : node.to_list()) {
      const Layout::Landmark chain = read_landmark(item);
      if (chain.size() < 2) item.location.fail("a bone joins two joints, as in [elbow, wrist]");
      for (size_t i = 1; i < chain.size(); ++i) {
        neighbours[chain[i - 1]].push_back(chain[i]);
        neighbours[chain[i]].push_back(chain[i - 1]);
      }
    }
    std::vector<int32_t>& parents = layout_.parents;
    parents.assign(count, -1);
    for (int32_t offset = 0; offset < count; ++offset) {
      std::vector<int32_t> queue{(root + offset) % count};
      if (parents[queue[0]] >= 0) continue;
      parents[queue[0]] = queue[0];
      for (size_t next = 0; next < queue.size(); ++next) {
        for (const int32_t other : neighbours[queue[next]]) {
          if (parents[other] >= 0) continue;
          parents[other] = queue[next];
          queue.push_back(other);
        }
      }
    }
  }

  void read_parts(const Node& node) {
    if (!node.is(Kind::kMap) && !node.is(Kind::kNull))
      node.location.fail("parts must map each part's name to its joints");
    layout_.parts.assign(layout_.joints.size(), node.children.empty() ? 0 : -1);
    for (const Node& part : node.children) {
      for (const int32_t member : read_landmark(part)) {
        if (layout_.parts[member] >= 0)
          part.location.fail("the joint {} is in two parts", layout_.joints[member]);
        layout_.parts[member] = static_cast<int32_t>(layout_.part_names.size());
      }
      layout_.part_names.push_back(part.key);
    }
    if (const auto unassigned = std::ranges::find(layout_.parts, -1);
        unassigned != layout_.parts.end()) {
      node.location.fail("the joint {} is in no part",
                         layout_.joints[unassigned - layout_.parts.begin()]);
    }
  }

  /// Reads the left-right joint pairs from `node`. If it is null, pairs the joints whose names
  /// differ only in "left" and "right".
  void read_mirrors(const Node& node) {
    const std::vector<std::string> names = get_joint_keys(layout_.joints);
    layout_.mirrors.resize(names.size());
    std::iota(layout_.mirrors.begin(), layout_.mirrors.end(), 0);
    const auto set_mirror_pair = [&](int32_t a, int32_t b) {
      layout_.mirrors[layout_.mirrors[a] = b] = a;
    };
    for (const Node& item : node.to_list()) {
      const auto ends = read_segment(item);
      set_mirror_pair(ends[0].at(0), ends[1].at(0));
    }
    for (int32_t index = 0; index < std::ssize(names) && node.is(Kind::kNull); ++index) {
      const auto other =
          std::ranges::find(names, boost::replace_first_copy(names[index], "left", "right")) -
          names.begin();
      if (other != index && other < std::ssize(names))
        set_mirror_pair(index, static_cast<int32_t>(other));
    }
  }

  Node root_;
  Layout layout_;
};

/// Calls visit(key, member) for each member of `layout` that is always serialized.
template <class AnyLayout, class Visit>
void for_each_field(AnyLayout& layout, const Visit& visit) {
  visit("name", layout.name);
  visit("joints", layout.joints);
  visit("parents", layout.parents);
  visit("parts", layout.parts);
  visit("mirrors", layout.mirrors);
  visit("part_names", layout.part_names);
  visit("center", layout.center);
  visit("spine", layout.spine);
  visit("shoulders", layout.shoulders);
  visit("dimensions", layout.dimensions);
}

}  // namespace

void to_json(Json& json, const Layout& layout) {
  for_each_field(layout, [&](const char* key, const auto& field) { json[key] = field; });
  // Omitted when empty, since the JSON is part of a data set's digest.
  if (!layout.aliases.empty()) json["aliases"] = layout.aliases;
}

void from_json(const Json& json, Layout& layout) {
  for_each_field(layout, [&](const char* key, auto& field) { json.at(key).get_to(field); });
  layout.aliases = json.value("aliases", std::vector<std::string>());
}

const std::vector<std::string>& get_builtin_layout_names() {
  static const std::vector<std::string> names{"ntu",      "nw_ucla",   "coco",
                                              "openpose", "mediapipe", "body25"};
  return names;
}

const std::vector<Layout>& get_builtin_layouts() {
  static const std::vector<Layout> layouts = [] {
    std::vector<Layout> loaded;
    std::ranges::transform(get_builtin_layout_names(), std::back_inserter(loaded), load_layout);
    return loaded;
  }();
  return layouts;
}

fs::path get_layout_file(const std::string& name_or_path) {
  if (std::ranges::count(get_builtin_layout_names(), name_or_path) == 0) return name_or_path;
  return get_install_directory() / "share" / "skelbench" / "layouts" / (name_or_path + ".yaml");
}

Layout load_layout(const std::string& name_or_path) {
  return LayoutReader(get_layout_file(name_or_path)).read();
}

}  // namespace skelbench
