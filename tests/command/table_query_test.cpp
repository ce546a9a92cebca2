#include <fmt/format.h>

#include "support/workspace.hpp"

namespace skelbench {
namespace {

/// Writes plans and event logs with fixed scores directly, without running any stage.
class TableAndQuery : public Workspace {
 protected:
  TableAndQuery() {
    write_results(
        "one",
        {{"base", 10, {60, 62, 67}}, {"wide", 20, {63, 63, 72}}, {"deep", 5, {50, NAN, 61}}});
    write_results("two", {{"base", 40, {70, 71, 72}}});
  }

  /// Writes the plan and event logs of experiment `name`. Each of `cells` is (label, train.epochs,
  /// score per seed). A NaN score marks a diverged run.
  static void write_results(
      const std::string& name,
      const std::vector<std::tuple<std::string, int, std::vector<double>>>& cells) {
    Json plan{{"experiment", name}, {"axes", {"net"}}};
    for (const auto& [label, epochs, scores] : cells) {
      Json cell{{"id", name + label},
                {"labels", {label}},
                {"params", {{"train.epochs", epochs}, {"train.batch", 4}}},
                {"duplicates_kept", 0}};
      for (size_t seed = 0; seed < scores.size(); ++seed) {
        const std::string id = fmt::format("{}{}{}", name, label, seed);
        cell["runs"].push_back({{"id", id}, {"seed", seed}, {"stages", {{"linear", id}}}});
        const bool has_score = !std::isnan(scores[seed]);
        write_file("results/runs/stages/" + id + "/events.jsonl",
                   serialize_json({{"event", has_score ? "results" : ""},
                                   {"values", {{"top1", scores[seed]}}}}) +
                       "\n" +
                       serialize_json({{"event", "end"},
                                       {"status", has_score ? "done" : "diverged"},
                                       {"message", ""},
                                       {"seconds", 1}}) +
                       "\n");
      }
      plan["cells"].push_back(cell);
    }
    write_file("results/runs/plans/" + name + ".json", serialize_json(plan));
  }

  static Strings get_means(Strings arguments) {
    arguments.insert(arguments.begin(), {"table", "--format", "json"});
    Strings means;
    for (const Json& row : Json::parse(expect_success(arguments)))
      means.push_back(fmt::format("{:g}", row["mean"].get<double>()));
    return means;
  }
};

TEST_F(TableAndQuery, BaselineDifferenceIsPairedBySeedWithConfidenceInterval) {
  // The per-seed differences are 3, 1, 5 for "wide" (Student's t = 4.303) and
  // -10, -6 for "deep" (t = 12.706).
  const std::string table = expect_success({"table", "one", "--baseline", "net=base"});
  EXPECT_THAT(table, HasSubstr("66.0 ± 5.2 (n=3) +3.0 [-2.0, 8.0] best"));
  EXPECT_THAT(table, HasSubstr("55.5 ± 7.8 (n=2, 1 diverged) -8.0 [-33.4, 17.4]"));
  EXPECT_EQ(expect_success({"table", "one", "--baseline", "first"}), table);
  const Json cross_experiment =
      Json::parse(expect_success({"table", "*", "--baseline", "experiment=one", "--where",
                                  "experiment=two", "--format", "json"}));
  EXPECT_EQ(cross_experiment[0]["difference"], 8);
  EXPECT_EQ(cross_experiment[0]["pairs"], 3);
  EXPECT_THAT(expect_success({"table", "*", "--baseline", "net=wide", "--where", "experiment=two"}),
              testing::ContainsRegex("\\(n=3\\)\n"))
      << "the other experiment's cell is not its baseline";
  EXPECT_THAT(expect_rejection({"table", "one", "--baseline", "net=none"}),
              HasSubstr("no cell has the given axis labels"));
}

TEST_F(TableAndQuery, FiltersAndSortsAcrossExperiments) {
  EXPECT_EQ(get_means({"one", "two", "--sort", "top1"}), Strings({"71", "66", "63", "55.5"}));
  EXPECT_EQ(get_means({"*", "--where", "train.epochs>=10", "--where", "net!=wide"}),
            Strings({"63", "71"}));
  EXPECT_EQ(get_means({"*", "--where", "top1 < 63"}), Strings({"55.5"}));
  EXPECT_THAT(expect_success({"table", "*", "--rows", "train.epochs", "--sort", "train.epochs"}),
              testing::ContainsRegex("\n5 +one +deep.*\n10 .*\n20 .*\n40 +two +base +71.0"));
  EXPECT_THAT(expect_rejection({"table", "one", "--where", "train.epoch=1"}),
              HasSubstr("did you mean \"train.epochs\""));
  EXPECT_THAT(expect_rejection({"table", "one", "--where", "net>wide"}),
              HasSubstr("requires a numeric value"));
  EXPECT_THAT(expect_rejection({"table", "one", "--where", "net=none"}),
              HasSubstr("no cell matches the --where filters"));
}

TEST_F(TableAndQuery, CompareShowsOnlyTheSettingsThatDiffer) {
  const std::string comparison =
      expect_success({"compare", "onebase0", "twobase2", "--format", "csv"});
  EXPECT_THAT(comparison, HasSubstr("setting,train.epochs,10,40\nresult,linear top1,60,72\n"));
  EXPECT_THAT(comparison, Not(HasSubstr("train.batch")));
  EXPECT_THAT(expect_rejection({"compare", "one", "two"}), HasSubstr("several runs start with"));
}

TEST_F(TableAndQuery, DocumentedSqlQueriesSucceed) {
  const std::string page = read_file(get_source_directory() / "docs" / "results.md");
  int count = 0;
  for (size_t start = page.find("```sql\n"); start != std::string::npos;
       start = page.find("```sql\n", start + 1), ++count)
    expect_success({"query", page.substr(start + 7, page.find("```", start + 7) - start - 7)});
  EXPECT_EQ(count, 10);
}

TEST_F(TableAndQuery, AverageUsesOnlySeedsPresentInEveryCell) {
  // Only seeds 0 and 2 have a score in all three cells. Their means are 57.67 and 66.67.
  EXPECT_THAT(expect_success({"table", "one", "--average", "net"}),
              HasSubstr("62.2 ± 6.4 (n=2, 1 incomplete)"));
  EXPECT_EQ(get_means({"one", "--average", "net", "--where", "net!=deep"}), Strings({"64.5"}));
  EXPECT_THAT(expect_success({"table", "*", "--average", "experiment", "--baseline", "net=base"}),
              testing::ContainsRegex("base +67.0 .*\nwide +3 incomplete"));
  EXPECT_THAT(expect_rejection({"table", "one", "--average", "nets"}),
              HasSubstr("did you mean \"net\""));
}

TEST_F(TableAndQuery, ImportingOlderPlanKeepsNewerStagesAndParams) {
  Json plan = Json::parse(read_file("results/runs/plans/two.json"));
  const Json older_plan = plan;
  plan["cells"][0]["runs"][0]["stages"]["knn"] = "unfinished";
  plan["cells"][0]["params"]["train.batch"] = 8;
  write_file("results/runs/plans/two.json", serialize_json(plan));
  expect_success({"status"});
  write_file("results/runs/plans/earlier.json", serialize_json(older_plan));
  EXPECT_EQ(query_column("SELECT stage FROM stages WHERE run = 'twobase0' ORDER BY 1"),
            Json({"knn", "linear"}));
  EXPECT_EQ(query_column("SELECT value FROM params WHERE run = 'twobase0' AND key = 'train.batch'"),
            Json({8}));
}

}  // namespace
}  // namespace skelbench
