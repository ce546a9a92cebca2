#include <fmt/format.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include "support/workspace.hpp"

namespace skelbench {
namespace {

class Report : public Workspace {
 protected:
  static void run_grid_with_special_characters() {
    write_experiment(R"(
seeds: [0, 1]
matrix:
  "</th>&amp;":
    "<script>document.title = 'run'</script>": {}
    "a_b & 50% \\ {#$^~}": {model.view_selector: sap}
    "=1+1": {train.epochs: 0}
    "'; rm x": {train.optimizer.lr: 1e30}
)");
    EXPECT_EQ(run_skelbench({"run", "e.yaml", "-j", "2"}).status, 1);
  }
};

TEST_F(Report, WorksInBrowserAndEscapesLabels) {
  REQUIRE_PROGRAM("chromium");
  run_grid_with_special_characters();
  expect_success({"report", "e", "-o", "report.html", "--include", "skeletons"});
  const std::string page = read_file("report.html");
  EXPECT_THAT(page, Not(testing::ContainsRegex("(src|href)=")));

  write_file("instrumented.html",
             boost::replace_last_copy(page, "</body>",
                                      "<script>" +
                                          read_file(get_source_directory() / "tests" / "command" /
                                                    "exercise_report.js") +
                                          "</script></body>"));
  const CommandOutput browser =
      run_shell(std::string("chromium --headless --disable-gpu --disable-quic --no-first-run "
                            "--disable-background-networking "
                            "--disable-component-update --disable-sync --user-data-dir=profile "
                            "--virtual-time-budget=5000 --dump-dom --enable-logging=stderr ") +
                (::geteuid() == 0 ? "--no-sandbox " : "") +
                "instrumented.html | sed -n 's/.*<body>\\(.*\\)<.body>.*/\\1/p' | base64 -d");
  const Json observed = Json::parse(browser.out, nullptr, false);
  ASSERT_TRUE(observed.is_object()) << browser.out << browser.err;

  EXPECT_EQ(observed["title"], "e");
  EXPECT_EQ(observed["labels"], Json({"</th>&amp;", "<script>document.title = 'run'</script>",
                                      "a_b & 50% \\ {#$^~}", "=1+1", "'; rm x"}));
  EXPECT_EQ(observed["sections"],
            Json({"Runs that did not finish", "The effect of each axis", "Training",
                  "Learned loss weights", "Confusion", "Features", "Clips", "Provenance"}));
  Json means = query_column(
      "SELECT round(avg(value), 1) FROM results JOIN runs USING (run) WHERE metric = 'top1' GROUP "
      "BY cell ORDER BY 1 DESC");
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_NEAR(std::stod(observed["descending"][i].get<std::string>()), means[i], 0.11);
    EXPECT_NEAR(std::stod(observed["ascending"][2 - i].get<std::string>()), means[i], 0.11);
  }
  EXPECT_EQ(observed["descending"][3], "2 diverged");
  EXPECT_EQ(observed["colours"], Json({4, 3})) << "4 classes, 3 cameras";
  EXPECT_EQ(observed["anchors"], 10);
  EXPECT_EQ(observed["moved"], true);
  EXPECT_EQ(observed["saved"], Json(Strings(observed["figures"], "svg")));
}

TEST_F(Report, LatexTableWithSpecialCharactersCompiles) {
  REQUIRE_PROGRAM("pdflatex");
  run_grid_with_special_characters();
  write_file("paper.tex",
             "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" +
                 expect_success({"table", "e", "--baseline", "first", "--format", "latex"}) +
                 "\\end{document}\n");
  const CommandOutput latex =
      run_shell("pdflatex -halt-on-error -interaction=nonstopmode paper.tex");
  EXPECT_EQ(latex.status, 0) << latex.out;
  EXPECT_THAT(expect_success({"table", "e", "--where", "</th>&amp;==1+1", "--format", "csv"}),
              HasSubstr("\n'=1+1,knn"));
}

TEST_F(Report, WritesFiguresWithSanitizedFileNames) {
  run_grid_with_special_characters();
  expect_success({"report", "e", "-o", "report.html", "--figures", "charts"});
  const std::string page = read_file("report.html");
  std::map<std::string, int> figure_counts;
  for (const fs::path& file : fs::directory_iterator("charts")) {
    const std::string name = file.filename(), svg = read_file(file);
    EXPECT_THAT(name, testing::MatchesRegex("e_[A-Za-z0-9_.+-]+\\.svg"));
    EXPECT_THAT(svg, testing::StartsWith("<svg xmlns"));
    EXPECT_NE(page.find(svg.substr(0, svg.size() - 1)), std::string::npos) << name;
    ++figure_counts[name.substr(2, name.find('_', 2) - 2)];
  }
  EXPECT_EQ(figure_counts["effect"], 1);
  EXPECT_EQ(figure_counts["confusion"], 3);
  EXPECT_EQ(figure_counts["features"], 6);
}

TEST_F(Report, AverageOptionPoolsConfusionMatrices) {
  write_experiment("data: {format: {subjects: 4}, validation: 0.5}\nmatrix: {data.fold: [1, 2]}");
  expect_success({"run", "e.yaml"});
  const auto render_confusion_matrix = [](const std::string& directory, Strings arguments) {
    arguments.insert(arguments.end(), {"-o", "report.html", "--figures", directory});
    arguments.insert(arguments.begin(), {"report", "e", "--average", "data.fold"});
    expect_success(arguments);
    return read_file(directory + "/e_confusion_e.svg");
  };
  const std::string pooled = render_confusion_matrix("both", {});
  const double mean = query_column("SELECT avg(value) FROM results WHERE metric = 'top1'").at(0);
  EXPECT_THAT(read_file("report.html"), HasSubstr(fmt::format(">{:.1f}v (n=1)", mean)));
  EXPECT_NE(pooled, render_confusion_matrix("first", {"--where", "data.fold=1"}));
  EXPECT_NE(pooled, render_confusion_matrix("second", {"--where", "data.fold=2"}));
}

}  // namespace
}  // namespace skelbench
