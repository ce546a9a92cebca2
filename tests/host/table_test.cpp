#include "report/table.hpp"

#include "base/random.hpp"
#include "report/tsne.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

Scores make_example_scores() {
  return {"top1",
          {"a", "b"},
          {{{"x", "1"}, {{"linear", {{{0, 60}, {1, 62}, {2, 67}}}}}},
           {{"x", "2"}, {{"linear", {{{0, 50}}, {{"diverged", 2}}}}}},
           {{"y", "1"}, {{"linear", {{}, {{"failed", 3}}}}}}}};
}

TEST(Table, ShowsMeanStandardDeviationAndMissingSeeds) {
  EXPECT_THAT(render_scores(make_example_scores(), {.columns = {"b"}}, OutputFormat::kText),
              testing::StartsWith("a    1 / linear        2 / linear\n"
                                  "---  ----------------  ----------------------\n"
                                  "x    63.0 ± 3.6 (n=3)  50.0 (n=1, 2 diverged)\n"
                                  "y    3 failed          -\n"));
  const Json records = Json::parse(render_scores(make_example_scores(), {}, OutputFormat::kJson));
  EXPECT_DOUBLE_EQ(records[0]["std"], std::sqrt(13.0));
  EXPECT_EQ(records[1]["diverged"], 2);
  EXPECT_TRUE(records[2]["mean"].is_null());
}

TEST(Table, MarksBestOfColumnInEachFormat) {
  EXPECT_THAT(render_scores(make_example_scores(), {}, OutputFormat::kText),
              HasSubstr("63.0 ± 3.6 (n=3) best\n"));
  EXPECT_THAT(render_scores(make_example_scores(), {}, OutputFormat::kMarkdown),
              HasSubstr("**63.0 ± 3.6 (n=3)**"));
  EXPECT_THAT(render_scores(make_example_scores(), {}, OutputFormat::kLatex),
              HasSubstr(R"(\textbf{63.0 $\pm$ 3.6 (n=3)})"));
}

TEST(Tsne, NearestNeighborsStayInSameCluster) {
  Random random(Seed(1));
  for (const size_t count : {12, 200}) {
    std::vector<std::vector<float>> rows(count, std::vector<float>(16));
    for (size_t i = 0; i < count; ++i) {
      for (size_t k = 0; k < 16; ++k)
        rows[i][k] = static_cast<float>(5 * random.normal() + (k == i % 4 ? 60 : 0));
    }
    const Points points = compute_tsne(rows);
    for (size_t i = 0; i < count; ++i) {
      std::map<double, size_t> by_distance;
      for (size_t j = 0; j < count; ++j)
        by_distance[std::hypot(points[i][0] - points[j][0], points[i][1] - points[j][1])] = j;
      EXPECT_EQ(std::next(by_distance.begin())->second % 4, i % 4);
    }
  }
  EXPECT_TRUE(std::isfinite(compute_tsne({{1}, {1}, {1}})[0][0]));
}

TEST(Table, EscapesSpecialCharactersInEachFormat) {
  const ResultSet result_set{{"v"}, {{"=1+1"}, {"a_b & 50%"}, {"<b>|\"x\""}, {-1.5}}};
  EXPECT_EQ(render_table(result_set, OutputFormat::kCsv),
            "v\n'=1+1\na_b & 50%\n\"<b>|\"\"x\"\"\"\n-1.5\n");
  EXPECT_THAT(render_table(result_set, OutputFormat::kLatex), HasSubstr(R"(a\_b \& 50\%)"));
  EXPECT_THAT(render_table(result_set, OutputFormat::kMarkdown), HasSubstr(R"(\<b\>\|)"));
}

}  // namespace
}  // namespace skelbench
