#include "experiment/ensembles.hpp"

#include "base/text.hpp"

namespace skelbench {
namespace {

using Kind = Node::Kind;

/// An estimate of a member's size in the plan: its weight, and a key for each of its stages.
constexpr size_t kBytesPerMember = 256;

/// Returns each member's label and weight. `ensemble` is [LABEL...] or {LABEL: WEIGHT...}.
std::vector<std::pair<Node, double>> read_members(const Node& ensemble) {
  if (ensemble.children.size() < 2) {
    ensemble.location.fail(
        "the ensemble {} needs two or more labels, as in [joint, bone] or {{joint: 2, bone: 1}}",
        ensemble.key);
  }
  std::vector<std::pair<Node, double>> members;
  for (const Node& member : ensemble.children) {
    if (ensemble.is(Kind::kList)) {
      members.emplace_back(member, 1);
      continue;
    }
    const double weight = parse_number(member.text).value_or(0);
    if (weight <= 0)
      member.location.fail("a weight must be a number above 0, got {}", member.describe());
    members.emplace_back(Node::scalar(member.key, member.key_location), weight);
  }
  return members;
}

/// Removes from `shared` the settings that differ in `other`. The lists `seeds` and `evaluate` are
/// intersected item by item.
void intersect_settings(Json& shared, const Json& other) {
  for (auto entry = shared.begin(); entry != shared.end();) {
    const auto other_entry = other.find(entry.key());
    bool keep = other_entry != other.end() && *entry == *other_entry;
    if (!keep && other_entry != other.end()) {
      if (entry->is_object() && entry->value("use", "") == other_entry->value("use", "")) {
        intersect_settings(*entry, *other_entry);
        keep = true;
      } else if (entry.key() == "seeds" || entry.key() == "evaluate") {
        std::erase_if(entry->get_ref<Json::array_t&>(), [&](const Json& item) {
          return std::ranges::none_of(*other_entry, [&](const Json& other_item) {
            return format_value(other_item) == format_value(item);
          });
        });
        keep = true;
      }
    }
    entry = keep ? std::next(entry) : shared.erase(entry);
  }
}

}  // namespace

void add_ensembles(Grid& grid, const Node& section, GridBudget& budget,
                   const FindLabel& find_label) {
  const auto validate_map = [](const Node& node) {
    if (!node.is(Kind::kMap) && !node.is(Kind::kNull))
      node.location.fail("ensembles are written as {{AXIS: {{NAME: [LABEL, LABEL]}}}}, got {}",
                         node.describe());
  };
  validate_map(section);
  if (section.children.empty()) return;
  std::map<std::vector<std::string>, size_t> cell_indices;
  for (const Node& axis : section.children) {
    // Also indexes the ensembles added for earlier axes, which can be members themselves.
    while (cell_indices.size() < grid.cells.size())
      cell_indices.emplace(grid.cells[cell_indices.size()].labels, cell_indices.size());
    validate_map(axis);
    const size_t axis_index = std::ranges::find(grid.axes, axis.key) - grid.axes.begin();
    if (axis_index == grid.axes.size())
      axis.key_location.fail("there is no axis \"{}\"{}", axis.key,
                             format_suggestion(axis.key, grid.axes));
    for (const Node& ensemble : axis.children) {
      std::vector<std::pair<std::string, double>> members;
      for (const auto& [label, weight] : read_members(ensemble))
        members.emplace_back(find_label(axis.key, label), weight);
      budget.add_copy(cell_indices.size(), ensemble.location);
      for (size_t index = 0; index < cell_indices.size(); ++index) {
        if (grid.cells[index].labels[axis_index] != members[0].first) continue;
        Cell cell{
            grid.cells[index].labels, grid.cells[index].settings, {.location = ensemble.location}};
        size_t found_member_count = 0;
        for (const auto& [label, weight] : members) {
          cell.labels[axis_index] = label;
          const auto member = cell_indices.find(cell.labels);
          budget.add_copy(kBytesPerMember, ensemble.location);
          if (member == cell_indices.end()) continue;
          ++found_member_count;
          const Cell& other = grid.cells[member->second];
          budget.add_copy(
              other.members.size() * kBytesPerMember + serialize_json(other.settings).size(),
              ensemble.location);
          if (other.members.empty()) cell.members.emplace_back(member->second, weight);
          for (const auto& [nested_member, nested_weight] : other.members)
            cell.members.emplace_back(nested_member, weight * nested_weight);
          intersect_settings(cell.settings, other.settings);
        }
        cell.labels[axis_index] = ensemble.key;
        if (cell_indices.contains(cell.labels))
          ensemble.key_location.fail("the axis {} already has {}", axis.key, ensemble.key);
        if (found_member_count < members.size()) continue;
        budget.add_cell(cell.settings["seeds"].size(), ensemble.location);
        grid.cells.push_back(std::move(cell));
      }
    }
  }
}

}  // namespace skelbench
