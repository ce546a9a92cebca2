#include <fmt/ranges.h>
#include <rapidcheck.h>

#include "experiment/plan.hpp"
#include "experiment/resolve.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

class Grids : public Workspace {
 protected:
  Grid expand_grid(const std::string& yaml, const Strings& overrides = {}) {
    write_experiment(yaml);
    return load_grid("e.yaml", {overrides.begin(), overrides.end()}, registry);
  }

  Strings get_cell_labels(const std::string& yaml, const Strings& overrides = {}) {
    Strings result;
    for (const Cell& cell : expand_grid(yaml, overrides).cells)
      result.push_back(fmt::to_string(fmt::join(cell.labels, " ")));
    return result;
  }

  Json get_setting(const std::string& key, const std::string& yaml, const Strings& overrides = {}) {
    return flatten_settings(expand_grid(yaml, overrides).cells.at(0).settings).at(key);
  }

  std::string get_training_key(const std::string& yaml) {
    return Plan(expand_grid(yaml), registry).get_stages().at(0).key;
  }

  PluginRegistry registry = create_registry({});
};

constexpr const char* kLossMatrixYaml = R"(
matrix:
  train.combiner: [linear, uncertainty]
  loss:
    global: {train.partitions: []}
    both: {train.partitions: [temporal]}
exclude: [{loss: global, train.combiner: uncertainty}]
)";

TEST_F(Grids, AMatrixIsTheProductOfItsAxesWithoutExcludedCells) {
  EXPECT_EQ(get_cell_labels(kLossMatrixYaml),
            (Strings{"linear global", "linear both", "uncertainty both"}));
  EXPECT_EQ(get_setting("train.partitions", kLossMatrixYaml), "[]");
}

TEST_F(Grids, IncludeAddsACellEvenIfItIsExcluded) {
  EXPECT_EQ(
      get_cell_labels(
          kLossMatrixYaml +
          std::string("include: [{loss: global, train.combiner: uncertainty}, {train.epochs: 0}]")),
      (Strings{"linear global 2", "linear both 2", "uncertainty both 2", "uncertainty global 2",
               "uncertainty baseline 0"}));
}

TEST_F(Grids, AblateChangesOneAxisAtATime) {
  EXPECT_EQ(get_cell_labels(
                "ablate:\n  train.batch: [4, 8]\n  data.stream: [bone]\n  head: {mlp: {}, none: "
                "{train.objective.head: identity}}"),
            (Strings{"4 joint mlp", "8 joint mlp", "4 bone mlp", "4 joint none"}));
}

TEST_F(Grids, SetRestrictsAnAxisAndOtherwiseChangesTheBaseline) {
  EXPECT_EQ(get_cell_labels(kLossMatrixYaml, {"loss=both"}),
            (Strings{"linear both", "uncertainty both"}));
  EXPECT_EQ(get_cell_labels(kLossMatrixYaml, {"train.combiner=linear"}),
            (Strings{"linear global", "linear both"}));
  EXPECT_EQ(get_cell_labels(kLossMatrixYaml, {"matrix={train.batch: [2, 3]}"}),
            (Strings{"2", "3"}));
  EXPECT_EQ(get_setting("train.epochs", "matrix: {m: {untrained: {train.epochs: 0}, trained: {}}}",
                        {"train.epochs=9"}),
            0);
  EXPECT_EQ(get_setting("train.augment.temporal_subgraph.keep", "",
                        {"train.augment.temporal_subgraph.keep=0.5"}),
            0.5);
  EXPECT_EQ(get_setting("train.optimizer.lr", "matrix: {train.optimizer: [adamw]}",
                        {"train.optimizer.lr=0.5"}),
            0.5);
  EXPECT_THROW(expand_grid(kLossMatrixYaml, {"train.partitions=[spatial]"}), InputError);
}

TEST_F(Grids, SelectingADifferentComponentResetsItsOptions) {
  const char* yaml = "train: {optimizer: {lr: 0.5}}";
  EXPECT_EQ(get_setting("train.optimizer.lr", yaml, {"train.optimizer=sgd"}), 0.5);
  EXPECT_EQ(get_setting("train.optimizer.lr", yaml, {"train.optimizer=adamw"}), 0.001);
  EXPECT_EQ(get_setting("train.optimizer.lr", yaml, {"train.optimizer.use=adamw"}), 0.5);
  EXPECT_EQ(get_setting("train.optimizer.lr",
                        "matrix: {train.optimizer.lr: [0.5], train.optimizer: [adamw]}"),
            0.5);
}

TEST_F(Grids, PathsAreRelativeToTheFileThatSetsThem) {
  write_file("recipes/base.yaml", "data:\n  path: ${UNSET_FOR_THIS_TEST:-clips}");
  fs::create_directory("recipes/clips");
  write_file("top.yaml", "name: top\nextends: recipes/base.yaml");
  EXPECT_EQ(load_grid("top.yaml", {}, registry).cells[0].settings["data"]["path"],
            fs::canonical("recipes/clips").string());
}

TEST_F(Grids, APresetAppliesWhereItIsDefinedAndCanBeAnAxis) {
  const std::string yaml =
      "preset: a\ntrain: {batch: 3}\npresets: {a: {train: {batch: 5}}, b: {data: {frames: 7}}}\n";
  EXPECT_EQ(get_setting("train.batch", yaml), 5);
  EXPECT_EQ(get_setting("train.batch", yaml, {"preset=b"}), 3);
  EXPECT_EQ(get_setting("train.batch", yaml, {"train.batch=9"}), 9);
  EXPECT_EQ(get_setting("data.frames", yaml + "matrix: {preset: [b, a]}"), 7);
  EXPECT_THROW(expand_grid(yaml, {"preset=c"}), InputError);
}

TEST_F(Grids, TheCrlRecipeEqualsTheDefaultSettings) {
  write_file("defaults.yaml", "name: defaults");
  EXPECT_EQ(load_grid(get_source_directory() / "experiments/recipes/crl.yaml", {Override("name=x")},
                      registry)
                .cells[0]
                .settings,
            load_grid("defaults.yaml", {}, registry).cells[0].settings);
}

TEST_F(Grids, UnusedSettingsDoNotChangeTheStageKey) {
  EXPECT_EQ(get_training_key("evaluate: [linear]\ntrain: {optimizer: {lr: 1E-1, use: sgd}}"),
            get_training_key(""));
  EXPECT_EQ(
      get_training_key("train: {objective: supervised, partitions: [], positives: augmentations}"),
      get_training_key("train: {objective: supervised}"));
}

TEST_F(Grids, PropertyStageKeysAreEqualExactlyWhenSettingsAreEqual) {
  const std::vector<Strings> choices{
      {"train.batch=4", "train.batch=5"},
      {"data.stream=joint", "data.stream=bone"},
      {"data.format.seed=0", "data.format.seed=1"},
      {"seeds=0", "seeds=1"},
      {"train.augment=[shear, view_rotation]", "train.augment=[view_rotation, shear]"}};
  std::map<std::string, Strings> settings_by_key;
  EXPECT_TRUE(rc::check([&] {
    Strings selected_overrides;
    for (const Strings& choice : choices) selected_overrides.push_back(*rc::gen::elementOf(choice));
    Strings rotated_overrides = selected_overrides;
    std::ranges::rotate(rotated_overrides, rotated_overrides.begin() + *rc::gen::inRange(0, 5));
    const std::string key =
        Plan(expand_grid("", rotated_overrides), registry).get_stages().at(0).key;
    RC_ASSERT(settings_by_key.emplace(key, selected_overrides).first->second == selected_overrides);
    RC_ASSERT(std::ranges::count_if(settings_by_key, [&](const auto& entry) {
                return entry.second == selected_overrides;
              }) == 1);
  }));
}

TEST_F(Grids, PropertyCellsAreTheProductWithoutExcludedCells) {
  EXPECT_TRUE(rc::check([&] {
    std::string yaml = "matrix:\n";
    size_t cell_count = 1, last_axis_size = 0;
    for (const char* key : {"train.batch", "train.epochs", "data.frames"}) {
      const auto values = *rc::gen::resize(
          4, rc::gen::nonEmpty(rc::gen::container<std::set<int>>(rc::gen::inRange(2, 90))));
      yaml += fmt::format("  {}: [1, {}]\n", key, fmt::join(values, ", "));
      cell_count *= last_axis_size = values.size() + 1;
    }
    const Grid grid = expand_grid(yaml + "exclude: [{data.frames: 1}]");
    RC_ASSERT(grid.cells.size() == cell_count - cell_count / last_axis_size);
    for (const Cell& cell : grid.cells)
      RC_ASSERT(format_value(cell.settings["data"]["frames"]) == cell.labels[2]);
  }));
}

TEST_F(Grids, PropertyAMutatedFileLoadsOrIsRejectedWithASourceLocation) {
  const Strings tokens{"[",  "]", "{",   "}", ": ", "\n", "  ", "- ",    "&a ",
                       "*a", "~", "use", ".", "${", ",",  "\"", "train", "<<: "};
  EXPECT_TRUE(rc::check([&] {
    std::string yaml =
        kLossMatrixYaml + std::string("ablate: {train.batch: [8]}\ninclude: [{loss: both}]\n");
    for (int edit = *rc::gen::inRange(1, 4); edit > 0; --edit) {
      yaml.replace(*rc::gen::resize(100, rc::gen::inRange<size_t>(0, yaml.size())),
                   *rc::gen::inRange(0, 12), *rc::gen::elementOf(tokens));
    }
    try {
      RC_ASSERT(!expand_grid(yaml).cells.empty());
    } catch (const InputError& error) {
      RC_ASSERT(std::string(error.what()).contains(".yaml:"));
    }
  }));
}

}  // namespace
}  // namespace skelbench
