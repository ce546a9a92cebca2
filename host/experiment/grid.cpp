#include "experiment/grid.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.hpp"
#include "experiment/ensembles.hpp"
#include "experiment/resolve.hpp"
#include "yaml/parser.hpp"

namespace skelbench {
namespace {

using Kind = Node::Kind;

constexpr size_t kMaxAxes = 200, kMaxSettingsPerCell = 1000;
/// The limit on the number of `exclude` items times the number of label combinations.
constexpr double kMaxExclusionChecks = 1e7;
constexpr size_t kBaseCopyBytes = size_t{64} << 20, kCopyBytesPerCell = size_t{16} << 10;

/// One value of an axis. `name` is its label, and each setting is a map entry with a dotted key.
struct AxisValue {
  std::string name;
  std::vector<Node> settings;
};

struct Axis {
  std::string name;
  /// Whether the axis maps labels to settings. If not, `name` is the dotted key that it varies.
  bool is_named = false;
  std::vector<AxisValue> values;
  /// The axis's values before --set restricted it. `exclude` and `include` may still refer to them.
  std::vector<AxisValue> removed_values;
};

/// An unresolved cell, as pairs of an axis name and its selected value. Axes may be omitted.
using Combination = std::vector<std::pair<std::string_view, const AxisValue*>>;

AxisValue make_single_key_axis_value(const std::string& key, Node value,
                                     const SourceLocation& key_location) {
  std::string label = value.format_compact();
  value.key = key;
  value.key_location = key_location;
  return {std::move(label), {std::move(value)}};
}

Axis read_axis(const Node& entry) {
  Axis axis{entry.key, entry.is(Kind::kMap)};
  if (entry.children.empty()) {
    entry.location.fail("the axis {} needs a list of values, or a map from labels to settings",
                        entry.key);
  }
  std::set<std::string> labels;
  for (const Node& item : entry.children) {
    if (axis.is_named && !item.is(Kind::kMap) && !item.is(Kind::kNull)) {
      item.location.fail("the label {} needs settings, such as {{train.epochs: 0}}; got {}",
                         item.key, item.describe());
    }
    axis.values.push_back(axis.is_named
                              ? AxisValue{item.key, item.children}
                              : make_single_key_axis_value(entry.key, item, entry.key_location));
    if (!labels.insert(axis.values.back().name).second) {
      item.location.fail("the axis {} lists the value {} twice", axis.name,
                         axis.values.back().name);
    }
  }
  return axis;
}

std::vector<Axis> read_axes(const Node& section) {
  if (!section.is(Kind::kMap) && !section.is(Kind::kNull)) {
    section.location.fail("{} must be a map from axes to their values, got {}", section.key,
                          section.describe());
  }
  if (section.children.size() > kMaxAxes) {
    section.location.fail("{} has {} axes; the maximum is {}", section.key, section.children.size(),
                          kMaxAxes);
  }
  std::vector<Axis> axes;
  std::ranges::transform(section.children, std::back_inserter(axes), read_axis);
  return axes;
}

Axis* find_axis(std::vector<Axis>& axes, std::string_view name) {
  const auto axis = std::ranges::find(axes, name, &Axis::name);
  return axis == axes.end() ? nullptr : &*axis;
}

const AxisValue& find_axis_value(const Axis& axis, const Node& label) {
  const std::string name = label.format_compact();
  for (const auto* values : {&axis.values, &axis.removed_values}) {
    for (const AxisValue& axis_value : *values) {
      if (axis_value.name == label.text || axis_value.name == name) return axis_value;
    }
  }
  label.location.fail("the axis {} has no \"{}\"{}", axis.name, name,
                      format_suggestion(name, get_names(axis.values)));
}

/// Returns the value of `axis` that `value` selects. Unless `axis.is_named`, any `value` is
/// accepted.
AxisValue select_axis_value(const Axis& axis, const Node& value, const SourceLocation& location) {
  return axis.is_named ? find_axis_value(axis, value)
                       : make_single_key_axis_value(axis.name, value, location);
}

bool is_in_section(const std::string& key, const std::string& section) {
  return key == section || key.starts_with(section + ".");
}

std::vector<Node> read_section_items(const Node& section) {
  std::vector<Node> rows = section.to_list();
  for (const Node& row : rows) {
    if (!row.is(Kind::kMap) || row.children.empty()) {
      row.location.fail("an item of {} must be a map such as {{AXIS: VALUE}}, got {}", section.key,
                        row.describe());
    }
  }
  return rows;
}

class GridExpander {
 public:
  GridExpander(fs::path file, const std::vector<Override>& overrides,
               const PluginRegistry& registry)
      : file_(std::move(file)), base_(read_with_preset(nullptr)), registry_(registry) {
    for (const Override& override : overrides) {
      if (override.key == "preset") base_.set_entry("preset", override.value);
    }
    if (const Node* preset = base_.find("preset")) base_ = read_with_preset(preset);
    std::vector<Override> setting_overrides;
    for (const Override& override : overrides) {
      if (!replace_grid_section(override)) setting_overrides.push_back(override);
    }
    matrix_ = read_axes(base_.extract_entry("matrix"));
    const Node ablate = base_.extract_entry("ablate");
    ablate_ = read_axes(ablate);
    for (const Axis& axis : ablate_) {
      if (find_axis(matrix_, axis.name) != nullptr)
        ablate.location.fail("{} is in both matrix and ablate", axis.name);
    }
    exclude_ = read_section_items(base_.extract_entry("exclude"));
    include_ = read_section_items(base_.extract_entry("include"));
    ensembles_ = base_.extract_entry("ensembles");
    for (const Override& override : setting_overrides) apply_override(override);
    read_name();
    grid_.slurm_node = base_.extract_entry("slurm");
    resolve_slurm(grid_.slurm_node, registry_).get_to(grid_.slurm);
  }

  Grid expand() && {
    check_grid_size();
    grid_.axes = get_names(matrix_);
    grid_.ablated_axes = get_names(ablate_);
    std::ranges::copy(grid_.ablated_axes, std::back_inserter(grid_.axes));
    read_exclusions();
    std::vector<Combination> included;
    included.reserve(include_.size());
    for (const Node& row : include_) included.push_back(read_inclusion(row));

    Combination combination;
    add_combinations(combination);
    for (const Combination& row : included) {
      if (!is_removed_by_override(row)) add_cell(row, make_cell(row));
    }
    if (grid_.cells.empty()) exclude_.at(0).location.fail("exclude removes every cell of the grid");
    add_ensembles(grid_, ensembles_, budget_, [&](const std::string& name, const Node& label) {
      const Axis* axis = find_grid_axis(name);
      return axis != nullptr ? find_axis_value(*axis, label).name : label.format_compact();
    });
    return std::move(grid_);
  }

 private:
  Node read_with_preset(const Node* preset) {
    Node settings = get_default_settings();
    reader_.overlay_file(settings, file_, preset);
    if (preset != nullptr) settings.set_entry("preset", *preset);
    return settings;
  }

  /// Returns the base settings of the cells in which an axis selects `preset`.
  const Node& get_preset_base(const Node& preset) {
    const auto [entry, inserted] = preset_bases_.try_emplace(preset.text);
    Node& base = entry->second;
    if (!inserted) return base;
    base = read_with_preset(&preset);
    for (const auto& [key, value] : overrides_) assign_setting(base, key, value, value.location);
    for (const std::string& key : get_grid_keys()) base.extract_entry(key);
    return base;
  }

  /// Handles --set matrix=..., --set matrix.AXIS=... and likewise for the other grid sections.
  /// Returns false if `override.key` is in no grid section.
  bool replace_grid_section(const Override& override) {
    for (const std::string section : {"matrix", "ablate", "exclude", "include", "ensembles"}) {
      if (!is_in_section(override.key, section)) continue;
      if (override.key == section) {
        base_.set_entry(section, override.value);
        if (section == "matrix") {
          base_.extract_entry("exclude");
          base_.extract_entry("ensembles");
        }
      } else {
        Node axes = base_.extract_entry(section);
        axes.kind = Kind::kMap;
        axes.set_entry(override.key.substr(section.size() + 1), override.value);
        base_.set_entry(section, std::move(axes));
      }
      return true;
    }
    return false;
  }

  /// Restricts the axis named `override.key` to `override.value` or, if there is no such axis,
  /// assigns the value in the base settings.
  void apply_override(const Override& override) {
    const SourceLocation& location = override.value.location;
    for (auto* axes : {&matrix_, &ablate_}) {
      if (Axis* axis = find_axis(*axes, override.key)) {
        const AxisValue axis_value = select_axis_value(*axis, override.value, location);
        axis->removed_values = std::exchange(axis->values, {axis_value});
        grid_.overridden_axes.push_back(axis->name);
        return;
      }
    }
    const auto has_override_key = [&](const AxisValue& axis_value) {
      return std::ranges::count(axis_value.settings, override.key, &Node::key) > 0;
    };
    for (const Axis& axis : matrix_) {
      if (std::ranges::all_of(axis.values, has_override_key)) {
        location.fail("this would have no effect: every label of the axis {} sets {}", axis.name,
                      override.key);
      }
    }
    assign_setting(base_, override.key, override.value, location);
    overrides_.push_back(override);
  }

  void read_name() {
    const Node name = base_.extract_entry("name");
    if (name.is(Kind::kScalar)) grid_.name = expand_variables(name);
    if (grid_.name.empty())
      name.location.fail("an experiment needs a name, as in \"name: my_experiment\"");
  }

  void check_grid_size() const {
    double cell_count = 1;
    for (const Axis& axis : ablate_) cell_count += axis.values.size();
    for (const Axis& axis : matrix_) cell_count *= axis.values.size();
    const Node* seeds = base_.find("seeds");
    const double run_count =
        cell_count * (seeds != nullptr ? std::max<size_t>(1, seeds->children.size()) : 1);
    if (run_count > kMaxRuns)
      base_.location.fail("this grid has {:.0f} runs; the maximum is {}", run_count, kMaxRuns);
    if (cell_count * static_cast<double>(exclude_.size()) > kMaxExclusionChecks) {
      exclude_[0].location.fail(
          "too large: exclude has {} items for {:.0f} cells, but the product of these counts must "
          "be at most {:.0f}; "
          "list the cells under include instead",
          exclude_.size(), cell_count, kMaxExclusionChecks);
    }
  }

  Axis* find_grid_axis(std::string_view name) {
    Axis* axis = find_axis(matrix_, name);
    return axis != nullptr ? axis : find_axis(ablate_, name);
  }

  void read_exclusions() {
    for (const Node& row : exclude_) {
      Combination& rule = exclusions_.emplace_back();
      for (const Node& entry : row.children) {
        const Axis* axis = find_grid_axis(entry.key);
        if (axis == nullptr)
          entry.key_location.fail("there is no axis \"{}\"{}", entry.key,
                                  format_suggestion(entry.key, grid_.axes));
        rule.emplace_back(axis->name, &find_axis_value(*axis, entry));
      }
    }
  }

  /// Converts `row`, an item of `include`, to a Combination. A key of `row` that is not an axis is
  /// added to `grid_.axes`, so that result tables can distinguish the cell.
  Combination read_inclusion(const Node& row) {
    Combination combination;
    for (const Node& entry : row.children) {
      const Axis* axis = find_grid_axis(entry.key);
      combination.emplace_back(
          entry.key, axis != nullptr && axis->is_named
                         ? &find_axis_value(*axis, entry)
                         : &included_values_.emplace_back(
                               make_single_key_axis_value(entry.key, entry, entry.key_location)));
      if (std::ranges::count(grid_.axes, entry.key) > 0) continue;
      if (grid_.axes.size() >= kMaxAxes)
        entry.key_location.fail("{} would add an axis, and the maximum is {}", entry.key, kMaxAxes);
      grid_.axes.push_back(entry.key);
    }
    return combination;
  }

  bool is_removed_by_override(const Combination& combination) {
    return std::ranges::any_of(combination, [&](const auto& pair) {
      const Axis* axis = find_grid_axis(pair.first);
      return axis != nullptr && !axis->removed_values.empty() &&
             axis->values[0].name != pair.second->name;
    });
  }

  bool is_excluded(const Combination& combination) const {
    // `exclusions_` and `combination` point to the same AxisValue objects, so addresses are
    // compared.
    const auto is_selected = [&](const auto& required) {
      return std::ranges::count(combination, required.second, &Combination::value_type::second) > 0;
    };
    return std::ranges::any_of(exclusions_, [&](const Combination& rule) {
      return std::ranges::all_of(rule, is_selected);
    });
  }

  void add_combinations(Combination& combination) {
    if (combination.size() == matrix_.size()) {
      if (!is_excluded(combination)) add_ablations(combination);
      return;
    }
    const Axis& axis = matrix_[combination.size()];
    for (const AxisValue& axis_value : axis.values) {
      combination.emplace_back(axis.name, &axis_value);
      add_combinations(combination);
      combination.pop_back();
    }
  }

  /// Adds the baseline cell, which is `combination` with no ablation, and one cell for each value
  /// of each `ablate` axis. A value that changes no setting labels the baseline cell instead.
  void add_ablations(const Combination& combination) {
    Cell baseline = make_cell(combination);
    Combination baseline_labels = combination;
    std::vector<std::pair<Combination, Cell>> ablations;
    for (const Axis& axis : ablate_) {
      for (const AxisValue& axis_value : axis.values) {
        Combination ablation = combination;
        ablation.emplace_back(axis.name, &axis_value);
        if (is_excluded(ablation)) continue;
        Cell cell = make_cell(ablation);
        if (cell.settings == baseline.settings) {
          baseline_labels.emplace_back(axis.name, &axis_value);
        } else {
          ablations.emplace_back(std::move(ablation), std::move(cell));
        }
      }
    }
    add_cell(baseline_labels, std::move(baseline));
    for (auto& [ablation, cell] : ablations) {
      ablation.insert(ablation.end(), baseline_labels.begin(), baseline_labels.end());
      add_cell(ablation, std::move(cell));
    }
  }

  Cell make_cell(const Combination& combination) {
    std::vector<const Node*> settings;
    for (const auto& [axis, axis_value] : combination) {
      for (const Node& setting : axis_value->settings) {
        if (settings.size() == kMaxSettingsPerCell)
          setting.key_location.fail("too large: the axes give a cell more than {} settings",
                                    kMaxSettingsPerCell);
        for (const Node* other : settings) {
          if (other->key != setting.key) continue;
          setting.key_location.fail("two axes set {}; the other is at {}", setting.key,
                                    other->key_location.to_string());
        }
        settings.push_back(&setting);
      }
    }
    // Sorts by key depth, because a component must be selected before its options are set.
    std::ranges::stable_sort(settings, {},
                             [](const Node* node) { return std::ranges::count(node->key, '.'); });
    const auto preset = std::ranges::find(settings, "preset", &Node::key);
    Cell cell{.node = preset != settings.end() ? get_preset_base(**preset) : base_};
    for (const Node* setting : settings)
      assign_setting(cell.node, setting->key, *setting, setting->key_location);
    // An option from --set also applies if an axis has replaced the component that it was set on.
    for (const auto& [key, value] : overrides_) {
      if (find_setting(cell.node, key) == nullptr &&
          find_setting(cell.node, key.substr(0, key.rfind('.'))) != nullptr) {
        assign_setting(cell.node, key, value, value.location);
      }
    }
    const Node* seeds = cell.node.find("seeds");
    budget_.add_cell(seeds != nullptr ? seeds->children.size() : 1, base_.location);
    budget_.add_copy(measure_node(cell.node).get_bytes(), base_.location);
    cell.settings = resolve_settings(cell.node, registry_);
    return cell;
  }

  /// Adds `cell` to the grid unless another cell has the same labels. For an axis that
  /// `combination` omits, the label is the cell's setting of that name, or "baseline" if there is
  /// no such setting.
  void add_cell(const Combination& combination, Cell cell) {
    Json flat_settings;
    for (const std::string& axis : grid_.axes) {
      const auto selected = std::ranges::find(combination, axis, &Combination::value_type::first);
      if (selected == combination.end() && flat_settings.is_null())
        flat_settings = flatten_settings(cell.settings);
      cell.labels.push_back(selected != combination.end()
                                ? selected->second->name
                                : format_value(flat_settings.value(axis, Json("baseline"))));
      budget_.add_copy(cell.labels.back().size(), base_.location);
    }
    if (cell_labels_.insert(cell.labels).second) grid_.cells.push_back(std::move(cell));
  }

  fs::path file_;
  ExperimentReader reader_;
  GridBudget budget_;
  Node base_, ensembles_;
  std::map<std::string, Node> preset_bases_;
  const PluginRegistry& registry_;
  std::vector<Override> overrides_;
  std::vector<Axis> matrix_, ablate_;
  std::vector<Node> exclude_, include_;
  std::vector<Combination> exclusions_;
  /// Owns the AxisValues that read_inclusion() creates. A deque keeps their addresses stable.
  std::deque<AxisValue> included_values_;
  std::set<std::vector<std::string>> cell_labels_;
  Grid grid_;
};

}  // namespace

void GridBudget::add_cell(size_t run_count, const SourceLocation& location) {
  ++cell_count_;
  run_count_ += std::max<size_t>(1, run_count);
  if (run_count_ > kMaxRuns)
    location.fail("this grid has more than {} runs, which is the maximum", kMaxRuns);
}

void GridBudget::add_copy(size_t bytes, const SourceLocation& location) {
  copied_bytes_ += bytes;
  if (copied_bytes_ > kBaseCopyBytes + cell_count_ * kCopyBytesPerCell) {
    location.fail(
        "too large: the first {} hold {} of settings, and the maximum is {} MiB plus {} KiB per "
        "cell; shorten the longest lists and strings, or split the grid",
        format_count(cell_count_, "cell"), format_bytes(copied_bytes_), kBaseCopyBytes >> 20,
        kCopyBytesPerCell >> 10);
  }
}

Grid load_grid(const fs::path& file, const std::vector<Override>& overrides,
               const PluginRegistry& registry) {
  return GridExpander(file, overrides, registry).expand();
}

}  // namespace skelbench
