// Tables rank scores and compute baseline differences only within one dataset and split.
#include <fmt/format.h>

#include "base/text.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

class Comparability : public Workspace {
 protected:
  /// Runs the YAML settings `grid` with untrained encoders and two seeds.
  static void run_grid(const std::string& grid) {
    write_experiment("train: {epochs: 0}\nseeds: [0, 1]\n" + grid);
    expect_success({"run", "e.yaml", "-j", "2"});
  }

  static Json read_records(const Strings& options) {
    Strings arguments{"table", "e", "--format", "json"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return Json::parse(expect_success(arguments));
  }

  /// Returns the indices of the rows of `table` that are marked as best.
  static std::set<size_t> find_best_rows(const std::string& table) {
    std::set<size_t> rows;
    const Strings lines = split(table, '\n');
    for (size_t index = 2; index < lines.size(); ++index) {
      if (lines[index].ends_with(" best")) rows.insert(index - 2);
    }
    return rows;
  }

  /// Groups `records` by their labels on `group_axes`, and returns the indices of the records with
  /// the maximum mean in their group. Skips a group whose means are all equal.
  static std::set<size_t> compute_best_rows(const Json& records, const Strings& group_axes) {
    std::map<Json, std::multimap<double, size_t>> groups;
    for (size_t index = 0; index < records.size(); ++index) {
      Json key;
      for (const std::string& axis : group_axes) key.push_back(records[index][axis]);
      groups[key].emplace(records[index]["mean"], index);
    }
    std::set<size_t> rows;
    for (const auto& [key, means] : groups) {
      for (const auto& [mean, index] : means) {
        if (mean == means.rbegin()->first && mean > means.begin()->first) rows.insert(index);
      }
    }
    return rows;
  }

  /// Expects each group of `group_size` records to use its first record as the baseline.
  static void expect_baselines(const Json& records, size_t group_size) {
    for (size_t index = 0; index < records.size(); ++index) {
      const Json& baseline = records[index - index % group_size];
      if (index % group_size == 0) {
        EXPECT_TRUE(records[index]["difference"].is_null()) << index;
      } else {
        EXPECT_NEAR(records[index]["difference"].get<double>(),
                    records[index]["mean"].get<double>() - baseline["mean"].get<double>(), 1e-9);
      }
    }
  }
};

TEST_F(Comparability, BestScoreAndDifferencesArePerDatasetAndSplit) {
  run_grid(R"(
matrix:
  data.format.classes: [4, 7]
  data.split: [xview, xsub]
  data.stream: [joint, bone_motion]
ensembles: {data.stream: {both: [joint, bone_motion]}}
)");
  const std::set<size_t> expected =
      compute_best_rows(read_records({}), {"data.format.classes", "data.split"});
  ASSERT_GE(expected.size(), 4);
  EXPECT_EQ(find_best_rows(expect_success({"table", "e"})), expected);

  for (const Json& record : read_records({"--baseline", "first"})) {
    EXPECT_EQ(record["difference"].is_number(), record["data.format.classes"] == "4" &&
                                                    record["data.split"] == "xview" &&
                                                    record["data.stream"] != "joint")
        << record;
  }
  for (const Json& record : read_records({"--baseline", "data.split=xview"}))
    EXPECT_EQ(record["difference"].is_number(), record["data.split"] == "xsub") << record;

  expect_success({"report", "e", "-o", "report.html", "--cells", "4", "--figures", "charts"});
  for (const char* test_set : {"4_xview", "4_xsub", "7_xview", "7_xsub"}) {
    EXPECT_EQ(std::ranges::count_if(fs::directory_iterator("charts"),
                                    [&](const fs::path& file) {
                                      return file.stem().string().starts_with(
                                          fmt::format("e_confusion_{}", test_set));
                                    }),
              1)
        << test_set;
  }
}

TEST_F(Comparability, CellsWithSameTestClipsAreComparableRegardlessOfSettings) {
  run_grid(R"(
matrix:
  source:
    default: {}
    explicit: {data.split: xview, data.stream: bone_motion}
    transferred:
      data.format.classes: 5
      transfer: {format: {use: synthetic, classes: 4, subjects: 3, repetitions: 1}}
    other: {data.format.classes: 5}
)");
  const Json records = read_records({"--baseline", "source=default"});
  EXPECT_TRUE(records[1]["difference"].is_number());
  EXPECT_TRUE(records[2]["difference"].is_number());
  EXPECT_TRUE(records[3]["difference"].is_null());
}

TEST_F(Comparability, FirstBaselineOfAblationHasSameMatrixLabels) {
  run_grid(R"(
matrix: {data.stream: [joint, bone_motion]}
ablate: {data.frames: [24], model.encoder.width: [8]}
)");
  expect_baselines(read_records({"--baseline", "first"}), 3);

  // Version 0.2.0 did not record the axes of `ablate`.
  const fs::path file = *fs::directory_iterator("results/runs/plans");
  Json plan = Json::parse(read_file(file));
  ASSERT_EQ(plan.erase("ablate"), 1);
  fs::remove(file);
  fs::remove("results/results.db");
  write_file("results/runs/plans/stored.json", serialize_json(plan));
  expect_baselines(read_records({"--baseline", "first"}), 3);
}

TEST_F(Comparability, SingleAblationAxisIsDistinguishedFromMatrixAxis) {
  run_grid("matrix: {data.stream: [joint, bone_motion]}\nablate: {data.frames: [24]}");
  expect_baselines(read_records({"--baseline", "first"}), 2);
  run_grid("matrix: {data.stream: [joint, bone_motion], data.frames: [20, 24]}");
  expect_baselines(read_records({"--baseline", "first"}), 4);
}

}  // namespace
}  // namespace skelbench
