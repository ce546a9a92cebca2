#include <fmt/format.h>

#include "support/workspace.hpp"

namespace skelbench {
namespace {

class ReportPrivacy : public Workspace {
 protected:
  /// Generates a report with `options`. Returns the HTML concatenated with each figure's file name
  /// and content.
  static std::string read_report(Strings options) {
    fs::remove_all("charts");
    options.insert(options.begin(), {"report", "e", "-o", "report.html", "--figures", "charts"});
    expect_success(options);
    std::string text = read_file("report.html");
    for (const fs::path& file : fs::directory_iterator("charts"))
      text += file.filename().string() + read_file(file);
    return text;
  }

  /// Writes a manifest of eight clips, and a test list with four of them.
  static void write_data(const fs::path& directory) {
    std::string manifest = "path,label\n", test_list;
    for (int clip = 0; clip < 8; ++clip) {
      std::string rows;
      for (int frame = 0; frame < 8; ++frame) {
        for (int column = 0; column < 75; ++column)
          rows += fmt::format("{:.4f}{}", 2 + std::sin(clip * 7.1 + frame * 1.3 + column * column),
                              column < 74 ? ',' : '\n');
      }
      write_file(directory / fmt::format("patient{}.csv", clip), rows);
      manifest += fmt::format("patient{}.csv,class{}\n", clip, clip % 2);
      if (clip >= 4) test_list += fmt::format("patient{}\n", clip);
    }
    write_file(directory / "manifest.csv", manifest);
    write_file("alice_list", test_list);
  }
};

TEST_F(ReportPrivacy, SkeletonsPathsHostAndMessagesAreOptIn) {
  write_data("alice a");
  write_data("alice b");
  write_file("e.yaml", R"(
name: e
data: {format: manifest, layout: ntu, frames: 8}
model: {encoder: {use: shift_gcn, width: 4}}
train: {epochs: 3, batch: 2, objective: supervised}
evaluate: [knn]
matrix:
  data.path: [alice a/manifest.csv, alice b/manifest.csv]
  data.split: [{use: list, test: alice_list}]
  variant: {w/o: {}, broken: {model.view_selector: {use: faulty, fault: throw}}}
)");
  EXPECT_EQ(run_skelbench({"run", "e.yaml", "--plugins", get_test_plugin_path()}).status, 1);
  const std::string message =
                        query_column("SELECT message FROM runs WHERE status = 'failed'").at(0),
                    host = query_column("SELECT value FROM provenance WHERE key = 'host'").at(0),
                    directory = fs::current_path().filename();
  const std::map<std::string, std::string> private_strings{{"skeletons", "patient"},
                                                           {"paths", directory},
                                                           {"host", ">" + host + "<"},
                                                           {"messages", message}};
  for (const Strings& options : {Strings{}, Strings{"--all"}, Strings{"--rows", "data.split.test"},
                                 Strings{"--average", "data.path"}}) {
    const std::string report = read_report(options);
    for (const auto& [name, text] : private_strings) EXPECT_FALSE(report.contains(text)) << name;
    for (const char* text : {"alice", "poses&quot;", "data-skeleton="})
      EXPECT_FALSE(report.contains(text)) << text;
    for (const char* text : {">w/o<", ">(path 1)<", "(path 2)", "data.digest"})
      EXPECT_TRUE(report.contains(text)) << text;
  }
  for (const auto& [included, unused] : private_strings) {
    const std::string report = read_report({"--include", included});
    for (const auto& [name, text] : private_strings)
      EXPECT_EQ(report.contains(text), name == included) << included << " " << name;
  }
  EXPECT_THAT(expect_rejection({"report", "e", "-o", "report.html", "--include", "path"}),
              HasSubstr("did you mean \"paths\""));
}

}  // namespace
}  // namespace skelbench
