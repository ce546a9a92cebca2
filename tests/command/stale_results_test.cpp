// Commands must never report results of outdated settings, plugin builds or weights.
#include <fmt/format.h>

#include "base/text.hpp"
#include "small_project.hpp"

namespace skelbench {
namespace {

class StaleResults : public SmallProject {
 protected:
  static std::string run_predict(const std::string& run, const Strings& options = {}) {
    Strings command{"predict",   "--run",  run,         "clips/clap_s4_r0_v1.csv",
                    "--top",     "3",      "--threads", "1",
                    "--plugins", "plugins"};
    command.insert(command.end(), options.begin(), options.end());
    return expect_success(command);
  }

  /// Returns the linear probe's loss curve, which detects feature changes that the accuracy would
  /// miss.
  static Json get_probe_loss(const std::string& results = "results") {
    return expect_success({"query",
                           "SELECT value FROM metrics WHERE stage = 'linear' ORDER BY run, step",
                           "--results", results});
  }
};

TEST_F(StaleResults, RunPrintsOwnScoresDespiteConcurrentPlan) {
  const Strings slow_settings{"train.epochs=300", "evaluate=[classifier, knn]"};
  reproc::process slow_runner = start_skelbench(make_run_command(slow_settings));
  wait_until([] { return fs::exists("results/runs/stages"); });
  run({"train.epochs=0", "seeds=[0, 1]"});
  EXPECT_EQ(slow_runner.wait(reproc::infinite).first, 0);
  EXPECT_THAT(read_file("background.out"),
              HasSubstr(run(slow_settings, {"--results", "fresh"}).out));
}

TEST_F(StaleResults, NewPlanSupersedesPlanWithFutureTimestamp) {
  run({"train.epochs=0", "seeds=[0, 1]"}, {"--results", "remote"});
  const fs::path plan = *fs::directory_iterator("remote/runs/plans");
  fs::rename(plan, plan.parent_path() / ("2099" + plan.filename().string().substr(4)));
  expect_success({"collect", "remote"});
  const std::string expected = run({}, {"--results", "fresh"}).out;
  EXPECT_EQ(run().out, expected);
  EXPECT_EQ(expect_success({"table", "e"}), expected);
}

TEST_F(StaleResults, RenamingClassesUpdatesPredictViewsAndReportWithoutRetraining) {
  write_manifest("label", [](const std::string& name) {
    return name[0] == 'c' ? "0" : name[0] == 's' ? "1" : "2";
  });
  run({"data.classes=[aa, bb, cc]", "evaluate=[classifier, ridge]"});
  const std::string earlier_run_id = get_run_id();
  run({"name=other", "data.classes=[dd, ee, ff]"});
  EXPECT_THAT(run({"data.classes=[xx, yy, zz]", "evaluate=[classifier, ridge]"}).err,
              HasSubstr("0 of 3 stages"));
  for (const char* protocol : {"classifier", "ridge"})
    EXPECT_THAT(run_predict(earlier_run_id, {"--protocol", protocol}),
                testing::ContainsRegex(" 2 +zz "));
  EXPECT_THAT(run_predict(get_run_id("other")), testing::ContainsRegex(" 2 +ff "));
  EXPECT_EQ(query_column("SELECT DISTINCT name FROM classes WHERE class = 0 ORDER BY 1"),
            Json({"dd", "xx"}));
  expect_success({"report", "e", "-o", "e.html"});
  EXPECT_THAT(read_file("e.html"), testing::AllOf(HasSubstr("zz (2)"), Not(HasSubstr("cc (2)"))));
}

TEST_F(StaleResults, PredictMatchesLabelsRenamedInManifest) {
  run();
  const Strings command{"predict", "--run", get_run_id(), "manifest.csv"};
  const std::string expected = run_skelbench(command).err;
  ASSERT_THAT(expected, HasSubstr("on 48 labelled clips"));
  // The new labels sort in the same order, so every stage is reused; "squat" now names the first
  // class.
  write_manifest("label,subject,view,take", [](const std::string& name) {
    const Strings parts = split(name, '_');
    return fmt::format("{},{},{},{}",
                       name[0] == 'c'   ? "squat"
                       : name[0] == 's' ? "wave"
                                        : "yawn",
                       parts[1], parts[3], name.substr(0, name.rfind('_')));
  });
  EXPECT_THAT(run().err, HasSubstr("0 of 2 stages"));
  EXPECT_EQ(run_skelbench(command).err, expected);
}

TEST_F(StaleResults, EnsembleWithFailedMemberIsInterrupted) {
  const Strings command = make_run_command(
      {"matrix={member: {good: {}, bad: {corrupt: [{use: node_perturbation, deviation: 1e39}]}}}",
       "ensembles={member: {both: [good, bad]}}"});
  EXPECT_EQ(run_skelbench(command).status, 1);
  EXPECT_EQ(query_column("SELECT status FROM runs ORDER BY 1"),
            Json({"diverged", "done", "interrupted"}));
}

TEST_F(StaleResults, RunPrintsCellAddedBySetOption) {
  write_file("e.yaml", read_file("e.yaml") + "matrix: {train.epochs: [0, 1]}\n");
  run();
  EXPECT_EQ(Json::parse(run({"train.epochs=2"}, {"--format", "json"}).out).size(), 3);
}

TEST_F(StaleResults, LoadedClassifierRejectsDifferentClassOrder) {
  run();
  Strings settings{"name=scored", "train.epochs=0", "model.weights=" + get_run_id(),
                   "data.classes=[wave, clap, squat]"};
  EXPECT_THAT(expect_rejection(make_run_command(settings)),
              HasSubstr(R"(class 0 is "clap" in the classifier of model.weights, but "wave")"));
  settings.back() = "data.classes=[one, two, three]";
  EXPECT_EQ(run(settings).out, expect_success({"table", "e"}));
}

TEST_F(StaleResults, StaleEvaluationRemovedFromPlanLeavesRunDone) {
  install_gain_plugin(0, 0);
  run({"model.view_selector=gain"});
  expect_success({"prune", "--finished", "e", "--yes"});
  ::setenv("GAIN_PERTURB_OUTPUT", "1", 1);
  run({"model.view_selector=gain", "evaluate=[knn]"});
  EXPECT_EQ(query_column("SELECT status FROM runs"), Json({"done"}));
  EXPECT_EQ(query_column("SELECT DISTINCT protocol FROM results"), Json({"knn"}));
}

TEST_F(StaleResults, ChangedLinkedLibraryInvalidatesStages) {
  install_gain_plugin(0, 0);
  run({"model.view_selector=gain"});
  install_gain_plugin(0, 1);
  const Strings settings{"model.view_selector=gain", "seeds=[0, 1]"};
  EXPECT_THAT(run(settings, {"--dry-run"}).out, HasSubstr("the plugin gain changed"));
  const CommandOutput output = run(settings);
  EXPECT_THAT(output.err, HasSubstr("4 of 4 stages"));
  EXPECT_EQ(output.out, run(settings, {"--results", "fresh"}).out);
}

TEST_F(StaleResults, PredictAndEmbedUsePluginBuildFromTraining) {
  install_gain_plugin(0, 0);
  run({"model.view_selector=gain"});
  const std::string id = get_run_id(), expected = run_predict(id);
  for (const auto& [plugin_build, library_build] : {std::pair(1, 0), {0, 1}}) {
    install_gain_plugin(plugin_build, library_build);
    EXPECT_EQ(run_predict(id), expected);
    EXPECT_NE(run_predict(id, {"--accept-rebuilt", "gain"}), expected);
  }
  expect_success({"collect", "results", "--results", "remote"});
  fs::remove_all("results/runs/plugins");
  EXPECT_THAT(expect_rejection(
                  {"embed", "--run", id, "manifest.csv", "-o", "f.npz", "--plugins", "plugins"}),
              HasSubstr("has no intact copy"));
  fs::remove_all("plugins");
  fs::create_directory("plugins");
  EXPECT_EQ(run_predict(id, {"--results", "remote"}), expected);
}

TEST_F(StaleResults, BuiltInPluginWithChangedFeaturesIsRejected) {
  // Copies the installation to prefix/, so that `gain` can be installed as a built-in plugin.
  for (const char* directory : {"bin", "libexec", "lib", "share"}) {
    fs::create_directories(fs::path("prefix") / directory);
    fs::copy(get_install_directory() / directory, fs::path("prefix") / directory,
             fs::copy_options::recursive);
  }
  const auto install_builtin_plugin = [](int build, const std::string& padding) {
    install_gain_plugin(build, 0);
    write_file("plugins/gain.so", read_file("plugins/gain.so") + padding);
    fs::copy("plugins", "prefix/lib/skelbench/plugins",
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  };
  install_builtin_plugin(0, "");
  ASSERT_EQ(
      run_process({"prefix/bin/skelbench", "run", "e.yaml", "--set", "model.view_selector=gain"})
          .status,
      0);
  const Strings command{"prefix/bin/skelbench", "predict", "--run", get_run_id(),
                        "clips/clap_s4_r0_v1.csv"};
  const std::string expected = run_process(command).out;
  install_builtin_plugin(0, "another build of the same code");
  EXPECT_EQ(run_process(command).out, expected);
  install_builtin_plugin(1, "");
  EXPECT_THAT(run_process(command).err,
              HasSubstr("computes different features from these weights"));
}

TEST_F(StaleResults, RetrainedWeightsThatDifferAreEvaluatedAgain) {
  install_gain_plugin(0, 0);
  const Strings linear_settings{"model.view_selector=gain", "evaluate=[linear]"},
      knn_settings{"model.view_selector=gain", "evaluate=[linear, knn]"};
  run(linear_settings);
  run({"name=other", "model.view_selector=gain"});
  const Json original_loss = get_probe_loss();
  expect_success({"prune", "--finished", "e", "--finished", "other", "--yes"});
  ::setenv("GAIN_PERTURB_OUTPUT", "1", 1);
  EXPECT_EQ(run(knn_settings).out, run(knn_settings, {"--results", "fresh"}).out);
  EXPECT_EQ(get_probe_loss(), get_probe_loss("fresh"));
  EXPECT_NE(get_probe_loss(), original_loss);
  // The experiment "other" shares the training stage, and its score came from the earlier weights.
  for (const bool rebuild_database : {false, true}) {
    if (rebuild_database) fs::remove("results/results.db");
    EXPECT_EQ(query_column("SELECT count(*) FROM results WHERE experiment = 'other'").at(0), 0);
    EXPECT_THAT(expect_success({"status", "other"}),
                HasSubstr("the evaluated weights have been replaced"));
  }
}

TEST_F(StaleResults, CollectSkipsEvaluationsOfDifferentWeights) {
  install_gain_plugin(0, 0);
  const Strings settings{"model.view_selector=gain", "evaluate=[classifier, linear]"};
  run({"model.view_selector=gain"});
  run(settings, {"--results", "fresh"});
  ::setenv("GAIN_PERTURB_OUTPUT", "1", 1);
  run(settings, {"--results", "remote"});
  EXPECT_THAT(run_skelbench({"collect", "remote"}).err,
              HasSubstr("Skipped 1 evaluation computed from weights that differ"));
  run(settings);
  EXPECT_EQ(get_probe_loss(), get_probe_loss("fresh"));
}

TEST_F(StaleResults, ResultsViewDistinguishesSplitsAndDatasets) {
  run({"matrix={data.validation: [0, 0.3]}"});
  write_clips(1);
  run({"name=second"});
  const Json rows = query(
      "SELECT split, dataset FROM results r JOIN params USING (run) WHERE key = 'data.validation' "
      "AND metric = 'top1' ORDER BY experiment, split");
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0]["split"], "test");
  EXPECT_EQ(rows[1]["split"], "validation");
  EXPECT_THAT(rows[0]["dataset"].get<std::string>(), testing::MatchesRegex("manifest:[0-9a-f]{8}"));
  EXPECT_EQ(rows[0]["dataset"], rows[1]["dataset"]);
  EXPECT_NE(rows[0]["dataset"], rows[2]["dataset"]);
}

TEST_F(StaleResults, QueuedSeedRemovedFromPlanIsInterrupted) {
  const Strings settings{"model.view_selector={use: faulty, fault: throw}"};
  const auto plan_seeds = [&](const std::string& seeds) {
    run_skelbench(make_run_command({settings[0], "seeds=" + seeds},
                                   {"--plugins", get_test_plugin_path(), "--fail-fast"}));
    return query_column("SELECT status FROM runs ORDER BY seed");
  };
  EXPECT_EQ(plan_seeds("[0, 1, 2]"), Json({"failed", "queued", "queued"}));
  EXPECT_EQ(plan_seeds("[0]"), Json({"failed", "interrupted", "interrupted"}));
  EXPECT_EQ(plan_seeds("[0, 1, 2]"), Json({"failed", "failed", "queued"}));
}

TEST_F(StaleResults, CrashInComponentConstructorFailsDryRun) {
  install_gain_plugin(0, 0);
  ::setenv("GAIN_CRASHES", "1", 1);
  EXPECT_THAT(expect_rejection(
                  make_run_command({"matrix={model.view_selector: [none, gain]}"}, {"--dry-run"})),
              testing::ContainsRegex("the worker crashed.*for model.view_selector=gain"));
}

}  // namespace
}  // namespace skelbench
