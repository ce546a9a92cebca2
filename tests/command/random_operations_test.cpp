// Applies random edits, merges, prunes and file corruption to a results directory. Every command
// must return the same scores as in a fresh directory, or fail with a known error.
// --gtest_random_seed=N selects other operation sequences.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/random.hpp"
#include "small_project.hpp"

namespace skelbench {
namespace {

class RandomOperations : public SmallProject, public testing::WithParamInterface<int> {
 protected:
  RandomOperations() { install_gain_plugin(0, 0); }

  void apply_random_operation() {
    const size_t choice = draw_index(12);
    if (choice < 4) {
      edit_input(choice);
      if (draw_index(2) == 0) run_and_compare();
    } else if (choice < 6) {
      run_and_compare();
    } else if (choice == 6) {
      move_results();
    } else if (choice == 7) {
      history_.emplace_back("collect");
      seeds_ = fmt::format("[{}]", draw_index(3));
      try_command({"collect", run_in_fresh_directory()});
    } else if (choice == 8) {
      history_.emplace_back("prune");
      try_command({"prune", "--finished", "e", "--yes"});
    } else {
      corrupt_file();
    }
  }

  /// Compares every score, and the prediction of one random run, with those of a fresh directory.
  void compare_scores_and_prediction() {
    const std::optional<Json> scores = try_query(kScoresQuery, results_directory_);
    if (!scores || scores->empty()) return;
    for (const Json& row : *scores) EXPECT_TRUE(fresh_scores_.contains(row)) << row;
    const std::string id = scores->at(draw_index(scores->size()))["run"];
    if (const auto prediction = try_command(make_predict_command(id), results_directory_)) {
      EXPECT_EQ(*prediction, fresh_predictions_.at(id));
    }
  }

  void run_and_compare() {
    history_.emplace_back("run");
    const std::string fresh_directory = run_in_fresh_directory();
    // Each failure must delete the corrupt file that its error names, so the loop terminates.
    std::optional<std::string> run_output;
    while (!run_output && !HasFailure()) {
      const size_t previous_removed_file_count = removed_file_count_;
      run_output = try_command(make_run_command(get_settings(), {"--format", "json"}));
      ASSERT_TRUE(run_output || removed_file_count_ > previous_removed_file_count);
    }
    const std::optional<Json> scores = try_query(kScoresQuery, results_directory_);
    if (!run_output || !scores) return;
    for (const Json& row : try_query(kScoresQuery, fresh_directory).value_or(Json()))
      EXPECT_EQ(std::ranges::count(*scores, row), 1) << row;
    // Earlier commands may have added seeds to the cell, so the expected mean is read from the
    // database.
    for (const Json& cell : Json::parse(*run_output)) {
      const Json mean = try_query(fmt::format("SELECT avg(value) AS mean FROM results JOIN runs "
                                              "USING (run) WHERE metric = 'top1' AND "
                                              "protocol = '{}' AND cell = '{}'",
                                              cell["protocol"].get<std::string>(),
                                              try_query("SELECT cell FROM runs", fresh_directory)
                                                  .value_or(Json())[0]["cell"]
                                                  .get<std::string>()),
                                  results_directory_)
                            .value_or(Json())[0]["mean"];
      EXPECT_EQ(cell["mean"].is_null(), mean.is_null());
      if (!mean.is_null()) {
        EXPECT_NEAR(cell["mean"], mean, 1e-6);
      }
    }
  }

  std::string describe_history() const { return fmt::to_string(fmt::join(history_, "; ")); }

 private:
  /// Selects every score and the linear probe's final loss, which detects weight changes that the
  /// accuracy on 12 clips would miss.
  static constexpr const char* kScoresQuery =
      "SELECT run, protocol, metric, value, split, dataset, (SELECT m.value FROM metrics m WHERE "
      "m.run = r.run "
      "AND m.stage = r.protocol ORDER BY step DESC) AS loss FROM results r";

  size_t draw_index(size_t count) {
    return static_cast<size_t>(random_.uniform(0, static_cast<double>(count)));
  }

  Strings get_settings() const {
    return {"model.view_selector=gain", fmt::format("train.epochs={}", epochs_), "seeds=" + seeds_,
            "evaluate=" + protocols_};
  }

  static Strings make_predict_command(const std::string& id) {
    return {"predict", "--run",     id,        "probe.csv", "--threads",
            "1",       "--plugins", "plugins", "--top",     "3"};
  }

  void edit_input(size_t choice) {
    history_.push_back(std::array{"edit YAML", "edit data", "edit list", "edit plugin"}.at(choice));
    if (choice == 0) {
      epochs_ = 1 + draw_index(2);
      seeds_ = std::array{"[0]", "[1]", "[0, 1]"}.at(draw_index(3));
      protocols_ = std::array{"[linear]", "[classifier]", "[classifier, linear]"}.at(draw_index(3));
    } else if (choice == 1) {
      write_clips(data_version_ ^= 1);
    } else if (choice == 2) {
      write_test_list(test_subject_ = 5 - test_subject_);
    } else {
      plugin_build_ = (plugin_build_ + 1 + static_cast<int>(draw_index(3))) % 4;
      install_gain_plugin(plugin_build_ / 2, plugin_build_ % 2);
    }
  }

  /// Runs the current configuration in a new results directory, and returns the directory's path.
  /// The result is cached per configuration.
  std::string run_in_fresh_directory() {
    const auto [entry, inserted] = fresh_directories_.try_emplace(
        fmt::format("{} {} {} {}", get_settings(), data_version_, test_subject_, plugin_build_),
        fmt::format("fresh{}", fresh_directories_.size()));
    const std::string& directory = entry->second;
    if (!inserted) return directory;
    if (!fs::exists("probe.csv")) fs::copy("clips/clap_s1_r0_v1.csv", "probe.csv");
    run(get_settings(), {"--results", directory});
    for (const Json& row : try_query(kScoresQuery, directory).value_or(Json())) {
      fresh_scores_.insert(row);
      if (!fresh_predictions_.contains(row["run"]))
        fresh_predictions_[row["run"]] =
            try_command(make_predict_command(row["run"]), directory).value_or("");
    }
    return directory;
  }

  void move_results() {
    history_.emplace_back("move");
    fs::rename(results_directory_, results_directory_ + "_");
    results_directory_ += "_";
  }

  void corrupt_file() {
    std::vector<fs::path> files;
    for (const fs::path& file : fs::recursive_directory_iterator(results_directory_)) {
      const bool is_result_file =
          file.filename() != "progress" && file.extension() != ".superseded";
      if (fs::is_regular_file(file) && fs::file_size(file) > 0 && is_result_file)
        files.push_back(file);
    }
    if (files.empty()) return;
    std::ranges::sort(files);
    const fs::path file = files[draw_index(files.size())];
    std::string bytes = read_file(file);
    const size_t offset = draw_index(bytes.size());
    // SQLite has no checksums: it detects a lost page, but not a flipped bit.
    const size_t corruption_kind = draw_index(file.filename() == "results.db" ? 2 : 3);
    history_.push_back(fmt::format(
        "{} {} at {}", std::array{"delete", "truncate", "flip a bit of"}.at(corruption_kind),
        file.string(), offset));
    if (corruption_kind == 1) bytes.resize(offset);
    if (corruption_kind == 2) bytes[offset] ^= 1;
    write_file(file, bytes);
    if (corruption_kind == 0) fs::remove(file);
  }

  /// Runs `command` on the results in `directory`. Returns stdout, or nullopt if it failed with a
  /// known error. If the error names a corrupt database or plan file, deletes that file, as the
  /// message advises.
  std::optional<std::string> try_command(Strings command, const std::string& directory = "") {
    command.insert(command.end(),
                   {"--results", directory.empty() ? results_directory_ : directory});
    const CommandOutput output = run_skelbench(command);
    if (output.status == 0) return output.out;
    EXPECT_EQ(output.status, 2) << output.err;
    EXPECT_EQ(output.out, "");
    EXPECT_THAT(output.err, testing::ContainsRegex(
                                "corrupt|damaged|can be deleted|are missing|no intact copy|has "
                                "no weights|no results here|no experiment"));
    const size_t start = output.err.find(results_directory_ + "/");
    const fs::path error_path =
        start == std::string::npos ? ""
                                   : output.err.substr(start, output.err.find(": ", start) - start);
    if (error_path.filename() == "results.db" || error_path.parent_path().filename() == "plans")
      removed_file_count_ += fs::remove(error_path) ? 1 : 0;
    return std::nullopt;
  }

  std::optional<Json> try_query(const std::string& sql, const std::string& directory) {
    const std::optional<std::string> text =
        try_command({"query", sql, "--format", "json"}, directory);
    return text ? std::optional(Json::parse(*text)) : std::nullopt;
  }

  Random random_{Seed(GTEST_FLAG_GET(random_seed))[GetParam()]};
  Strings history_;
  std::string results_directory_ = "results", seeds_ = "[0]", protocols_ = "[linear]";
  size_t epochs_ = 1, removed_file_count_ = 0;
  uint64_t data_version_ = 0;
  int test_subject_ = 4, plugin_build_ = 0;
  std::map<std::string, std::string> fresh_directories_, fresh_predictions_;
  std::set<Json> fresh_scores_;
};

TEST_P(RandomOperations, ScoresMatchFreshDirectoryOrCommandReportsError) {
  run_and_compare();
  for (int step = 0; step < 14 && !HasFailure(); ++step) {
    apply_random_operation();
    compare_scores_and_prediction();
  }
  run_and_compare();
  EXPECT_FALSE(HasFailure()) << describe_history();
}

INSTANTIATE_TEST_SUITE_P(, RandomOperations, testing::Range(0, 3));

}  // namespace
}  // namespace skelbench
