// Trained models: model.weights, predict and embed.
#include "data_fixture.hpp"
#include "parsers/npy.hpp"
#include "stored_stage.hpp"

namespace skelbench {
namespace {

class TrainedModels : public DatasetFixture {
 protected:
  TrainedModels() {
    write_ntu_dataset("ntu");
    write_file("m.yaml", R"(
data: {frames: 4, persons: 1, center: none, classes: [wave, sit, jump]}
model: {encoder: {use: gru, width: 2, layers: 1, velocities: false}}
)");
  }

  static Strings make_predict_command(const fs::path& weights,
                                      const Strings& extra_arguments = {}) {
    Strings arguments{"predict", "--model",  "m.yaml", "--set", "model.weights=" + weights.string(),
                      kClip,     "--format", "json"};
    arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
    return arguments;
  }

  static constexpr const char* kClip = "ntu/S001C001P001R001A002.skeleton";
  const Json expected = Json::parse(read_file(get_fixture_path("checkpoints/expected.json")));
};

TEST_F(TrainedModels, PredictionsMatchPyTorchForBothCheckpointFormats) {
  for (const char* file : {"checkpoints/zip.pt", "checkpoints/stream.pth"}) {
    const Json rows =
        Json::parse(expect_success(make_predict_command(get_fixture_path(file), {"--top", "3"})));
    ASSERT_EQ(rows.size(), 3);
    EXPECT_GT(rows[0]["score"], rows[1]["score"]);
    for (const Json& row : rows) {
      const size_t index = row["index"];
      EXPECT_EQ(row["clip"], kClip);
      EXPECT_EQ(row["name"], (Strings{"wave", "sit", "jump"}[index]));
      EXPECT_NEAR(row["score"], expected["scores"][index], 2e-6);
    }
  }
}

TEST_F(TrainedModels, EmbedWritesOneRowPerClip) {
  expect_success({"embed", "--model", "m.yaml", "--set",
                  "model.weights=" + get_fixture_path("checkpoints/zip.pt").string(), "ntu", "-o",
                  "f.npz"});
  const std::string features = read_zip_member("f.npz", "features.npy"),
                    names = read_zip_member("f.npz", "names.npy");
  EXPECT_EQ(parse_npy(features).to_floats().size(), 12 * 4);
  EXPECT_THAT(parse_npy(features)[1].to_floats(),
              testing::Pointwise(testing::FloatNear(1e-5), expected["features"].get<Values>()));
  EXPECT_EQ(parse_npy(names)[1].to_string(), "S001C001P001R001A002");
}

TEST_F(TrainedModels, MismatchedOrInvalidCheckpointIsRejected) {
  const fs::path weights = get_fixture_path("checkpoints/zip.pt");
  EXPECT_THAT(expect_rejection(make_predict_command(weights, {"--set", "model.encoder.width=3"})),
              HasSubstr("gru.weight_hh_l0 is [6, 2], but the model's is [9, 3]"));
  EXPECT_THAT(expect_rejection(make_predict_command(weights, {"--set", "model.encoder.layers=2"})),
              HasSubstr("gru.weight_ih_l1 is missing"));
  EXPECT_THAT(expect_rejection(make_predict_command(weights, {"--set", "model.encoder=shift_gcn"})),
              HasSubstr("does not fit the model"));
  for (const std::string name : {"zip.pt", "stream.pth"}) {
    write_file(name, read_file(get_fixture_path("checkpoints/" + name)).substr(0, 3000));
    EXPECT_THAT(expect_rejection(make_predict_command(name)), HasSubstr(name + ": "));
  }
  EXPECT_THAT(expect_rejection(make_predict_command("m.yaml")), HasSubstr("not a checkpoint"));
}

TEST_F(TrainedModels, PredictMatchesEvaluationAndWeightsInitializeNewRun) {
  write_file("e.yaml", R"(
name: e
data: {format: ntu, path: ntu, split: xview, frames: 4}
model: {encoder: {use: gru, width: 4}}
train: {epochs: 2, batch: 4, partitions: []}
evaluate: [linear, ridge, {use: finetune, epochs: 2, batch: 4}]
)");
  expect_success({"run", "e.yaml"});
  const std::string run = query_column("SELECT run FROM runs")[0];
  for (const std::string protocol : {"linear", "ridge", "finetune"}) {
    Strings arguments{"predict",  "--run", run.substr(0, 4), "--protocol", protocol,
                      "--format", "json"};
    for (int clip = 0; clip < 4; ++clip)
      arguments.push_back("ntu/" + SyntheticClip(clip).name + ".skeleton");
    int correct_count = 0, clip = 0;
    for (const Json& row : Json::parse(expect_success(arguments)))
      correct_count += row["index"] == SyntheticClip(clip++).label ? 1 : 0;
    EXPECT_EQ(query_column("SELECT value FROM results WHERE metric = 'top1' AND protocol = '" +
                           protocol + "'")[0],
              25 * correct_count);
  }

  EXPECT_THAT(expect_rejection({"predict", "--run", run, "--protocol", "knn", "ntu"}),
              HasSubstr("--protocol knn has no classifier"));

  const CommandOutput dataset_output =
      run_skelbench({"predict", "--run", run, "ntu", "--format", "json", "--threads", "1"});
  const Json rows = Json::parse(dataset_output.out);
  const auto correct_count = std::ranges::count_if(rows, [](const Json& row) {
    return row["index"] == std::stoi(row["clip"].get<std::string>().substr(17)) - 1;
  });
  EXPECT_GT(correct_count, 0);
  EXPECT_THAT(dataset_output.err,
              HasSubstr(fmt::format("Top-1 is {:.1f}% on {} labelled clips",
                                    100.0 * correct_count / rows.size(), rows.size())));
  EXPECT_THAT(expect_rejection({"predict", "--run", run, "ntu", "--threads=-1"}),
              HasSubstr("negative"));

  expect_success({"run", "e.yaml", "--set", "name=again", "--set", "train.epochs=0", "--set",
                  "model.weights=" + run});
  const std::string second_run_id =
      query_column("SELECT run FROM runs WHERE experiment = 'again'")[0];
  expect_success({"embed", "--run", run, "ntu", "-o", "a.npz"});
  expect_success({"embed", "--run", second_run_id, "ntu", "-o", "b.npz"});
  EXPECT_EQ(read_zip_member("a.npz", "features.npy"), read_zip_member("b.npz", "features.npy"));
  write_file("ntu/existing.npz", "data");
  EXPECT_THAT(expect_rejection({"embed", "--run", run, "ntu", "-o", "ntu/existing.npz"}),
              HasSubstr("would overwrite"));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--set", "model.encoder.width=5", "--set",
                                "model.weights=" + run}),
              HasSubstr("does not fit the model"));
}

TEST_F(TrainedModels, PredictWorksWhenStoredStageLacksNewOptions) {
  write_file("e.yaml", R"(
name: e
data: {format: ntu, path: ntu, split: xview, frames: 4}
model: {view_selector: invariants, encoder: {use: gru, width: 4}}
train: {epochs: 1, batch: 4, partitions: []}
)");
  expect_success({"run", "e.yaml"});
  const Strings arguments{"predict", "--run", query_column("SELECT run FROM runs")[0], "ntu"};
  const std::string original_output = expect_success(arguments),
                    key = query_column("SELECT key FROM stages WHERE stage = 'train'")[0],
                    file = "results/runs/stages/" + key + "/stage.json";
  Json stage = Json::parse(read_file(file));
  ASSERT_EQ(stage["settings"]["model"]["view_selector"].erase("radius"), 1);
  ASSERT_EQ(stage["settings"]["data"].erase("test_share"), 1);
  remove_checksums(file);
  write_file(file, stage.dump());
  EXPECT_EQ(expect_success(arguments), original_output);
}

TEST_F(TrainedModels, RenamingClassesDoesNotChangePredictAccuracy) {
  write_file("e.yaml", R"(
name: e
data: {format: ntu, path: ntu, split: xview, frames: 4}
model: {encoder: {use: gru, width: 4}}
train: {epochs: 2, batch: 4, partitions: []}
matrix: {data.classes: [[], [sit, stand], ['1', '2']]}
)");
  std::set<std::string> messages;
  expect_success({"run", "e.yaml"});
  for (const std::string run : query_column("SELECT run FROM runs"))
    messages.insert(run_skelbench({"predict", "--run", run, "ntu"}).err);
  EXPECT_THAT(messages, testing::ElementsAre(HasSubstr("on 12 labelled clips")));
}

TEST_F(TrainedModels, EnsemblePredictsFromWeightedMemberScores) {
  write_file("e.yaml", R"(
name: e
data: {format: ntu, path: ntu, split: xview, frames: 4}
model: {encoder: {use: gru, width: 4}}
train: {epochs: 0, partitions: []}
evaluate: [{use: linear, epochs: 1, lr: 0.01}]
matrix: {data.stream: [joint, bone]}
ensembles: {data.stream: {both: {joint: 2, bone: 1}}}
)");
  expect_success({"run", "e.yaml"});
  const auto predict_log_odds = [](const std::string& label) {
    const std::string run = query_column("SELECT run FROM labels WHERE label = '" + label + "'")[0];
    std::map<int, double> probabilities;
    for (const Json& row :
         Json::parse(expect_success({"predict", "--run", run, "--top", "200", "--format", "json",
                                     "ntu/" + SyntheticClip(0).name + ".skeleton"})))
      probabilities[row["index"]] = row["score"];
    return std::log(probabilities.at(SyntheticClip(0).label) / probabilities.rbegin()->second);
  };
  EXPECT_GT(std::abs(predict_log_odds("both")), 0.01);
  EXPECT_NEAR(predict_log_odds("both"), 2 * predict_log_odds("joint") + predict_log_odds("bone"),
              1e-3);
}

}  // namespace
}  // namespace skelbench
