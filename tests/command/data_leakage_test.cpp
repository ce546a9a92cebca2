// Train/test leakage: weights must not be evaluated on clips that they were trained on.
#include <fmt/format.h>

#include "base/text.hpp"
#include "small_project.hpp"

namespace skelbench {
namespace {

class DataLeakage : public SmallProject {
 protected:
  static Strings make_scoring_command(const std::string& weights, Strings settings = {}) {
    settings.insert(settings.begin(),
                    {"name=scored", "train.epochs=0", "model.weights=" + weights});
    return make_run_command(settings);
  }

  static Json inspect_dataset(const std::string& split,
                              const std::string& setting = "data.keep_duplicates=false") {
    return Json::parse(
        expect_success({"data", "inspect", "manifest.csv", "--set", "data.layout=nw_ucla", "--set",
                        "data.split=" + split, "--set", setting, "--format", "json"}));
  }

  /// Overwrites the first `count` frames of clip `to` with the last `count` frames of clip `from`.
  static void copy_frames(const std::string& from, const std::string& to, int count) {
    const Strings source = split(read_file("clips/" + from + ".csv"), '\n');
    Strings target = split(read_file("clips/" + to + ".csv"), '\n');
    std::copy_n(source.end() - 1 - count, count, target.begin());
    std::string text;
    for (const std::string& line : target) text += line + "\n";
    write_file("clips/" + to + ".csv", text);
  }
};

TEST_F(DataLeakage, TrainingClipRecordSurvivesSplitEditsMovesAndStageCorruption) {
  run();
  const std::string trained_run_id = get_run_id();
  const fs::path directory = get_stage_directory("train");
  fs::copy(directory / "weights.safetensors", "copy.safetensors");
  expect_success(make_scoring_command(trained_run_id));
  const std::string derived_run_id = get_run_id("scored");

  write_test_list(1);
  const auto leak_error = HasSubstr("trained on 12 clips that would be scored");
  EXPECT_THAT(expect_rejection(make_scoring_command(trained_run_id)), leak_error);
  write_file(directory / "stage.json", "{");
  fs::rename("results", "moved");
  fs::create_directory_symlink("moved", "results");
  EXPECT_THAT(expect_rejection(make_scoring_command(trained_run_id)),
              HasSubstr("stage.json: missing or corrupt"));
  EXPECT_THAT(expect_rejection(make_scoring_command(derived_run_id)), leak_error);
  EXPECT_THAT(expect_rejection(make_scoring_command("./copy.safetensors")), leak_error);

  expect_success(make_scoring_command("./copy.safetensors", {"data.keep_duplicates=true"}));
  EXPECT_EQ(
      query_column("SELECT duplicates_kept FROM runs WHERE current AND experiment = 'scored'"),
      Json({12}));

  std::string bytes = read_file("copy.safetensors");
  bytes[bytes.find("clips") + 20] ^= 1;
  write_file("copy.safetensors", bytes);
  EXPECT_THAT(expect_rejection(make_scoring_command("./copy.safetensors")),
              HasSubstr("record of the training clips is corrupt"));
}

TEST_F(DataLeakage, FineTunedWeightsRecordLabelledClips) {
  run({"train.epochs=0", "evaluate=[{use: finetune, epochs: 1}]"});
  write_test_list(1);
  expect_success(
      make_scoring_command("./" + (get_stage_directory("train") / "weights.safetensors").string()));
  EXPECT_THAT(expect_rejection(make_scoring_command(
                  "./" + (get_stage_directory("finetune") / "weights.safetensors").string())),
              HasSubstr("trained on 12 clips"));
}

TEST_F(DataLeakage, NtuClipIsMatchedByNameAcrossFormats) {
  const auto write_ntu_named_dataset = [](const std::string& directory, uint64_t version,
                                          const std::string& test_subject) {
    write_clips(version);
    std::string manifest = "path,label,split\n";
    int action = 0;
    for (const std::string& name : list_clip_names()) {
      const std::string file = fmt::format("S001C001P001R001A{:03}.csv", ++action);
      write_file(fs::path(directory) / file, read_file("clips/" + name + ".csv"));
      manifest +=
          fmt::format("{},{},{}\n", file, name[0], name.contains(test_subject) ? "test" : "train");
    }
    write_file(directory + "/manifest.csv", manifest);
  };
  write_ntu_named_dataset("exact", 0, "_s4_");
  write_ntu_named_dataset("converted", 1, "_s1_");
  run({"data.path=exact", "data.split=given"});
  EXPECT_THAT(expect_rejection(
                  make_scoring_command(get_run_id(), {"data.path=converted", "data.split=given"})),
              HasSubstr("trained on 12 clips"));
  EXPECT_THAT(expect_rejection(make_run_command(
                  {"data.path=exact", "data.split=given", "evaluate=[knn]",
                   "transfer={format: manifest, path: converted, layout: nw_ucla}"})),
              HasSubstr("the training split has 12 test clips of the transfer data"));
}

TEST_F(DataLeakage, MixingNamedAndUnnamedNtuClipsIsRejected) {
  const fs::path fixtures = get_source_directory() / "tests" / "fixtures";
  const std::string named_data = "{format: manifest, layout: ntu, split: xview, path: " +
                                 (fixtures / "manifest").string() + "}",
                    unnamed_data = "{format: npz, layout: ntu, split: given, path: " +
                                   (fixtures / "plain.npz").string() + "}";
  for (const auto& [training_data, test_data] :
       {std::pair(named_data, unnamed_data), {unnamed_data, named_data}}) {
    run({"data=" + training_data, "evaluate=[]"});
    const auto unnamed_clips_error = HasSubstr("npz without names cannot be matched with");
    EXPECT_THAT(expect_rejection(
                    make_scoring_command(get_run_id(), {"data=" + test_data, "evaluate=[knn]"})),
                unnamed_clips_error);
    EXPECT_THAT(expect_rejection(make_run_command(
                    {"data=" + training_data, "transfer=" + test_data, "evaluate=[knn]"})),
                unnamed_clips_error);
  }
}

TEST_F(DataLeakage, TestClipOverlappingTrainingClipOfWeightsIsRejected) {
  run();
  copy_frames("clap_s1_r0_v1", "clap_s4_r0_v1", 3);
  EXPECT_THAT(expect_rejection(make_scoring_command(get_run_id())),
              HasSubstr("trained on 1 clip "));
}

TEST_F(DataLeakage, TrainingClipSharingThreeFramesWithTestClipIsDropped) {
  copy_frames("wave_s4_r0_v1", "clap_s1_r0_v1", 2);
  EXPECT_EQ(inspect_dataset("xsub")["train"], 36);
  copy_frames("wave_s4_r0_v1", "clap_s1_r0_v1", 3);
  EXPECT_EQ(inspect_dataset("xsub")["train"], 35);
  EXPECT_EQ(inspect_dataset("xsub", "data.keep_duplicates=true")["duplicates_kept"], 1);
}

TEST_F(DataLeakage, TakeSpansTrainAndTestOnlyInCrossViewSplit) {
  EXPECT_EQ(inspect_dataset("xview")["train"], 24);
  // The second camera's clips of the test subject have no subject, and are marked for training.
  write_manifest("label,subject,view,take,split", [](const std::string& name) {
    const Strings parts = split(name, '_');
    const bool is_test = parts[1] == "s4" && parts[3] == "v1";
    return fmt::format("{},{},{},{},{}", parts[0], parts[1] == "s4" && !is_test ? "" : parts[1],
                       parts[3], name.substr(0, name.rfind('_')), is_test ? "test" : "train");
  });
  for (const auto& [split, note] :
       {std::pair("xsub", "Skipped 6 labelled clips from training: the subject is unknown"),
        {"given", "Skipped 6 training clips of the same take"}}) {
    const Json summary = inspect_dataset(split);
    EXPECT_EQ(summary["train"], 36) << split;
    EXPECT_EQ(summary["test"], 6) << split;
    EXPECT_THAT(summary["notes"].dump(), HasSubstr(note));
  }
}

TEST_F(DataLeakage, WeightsForDifferentLayoutAreRejected) {
  run();
  write_file("other.yaml", "{joints: 20, bones: [[0, 5, 3]]}");
  EXPECT_THAT(expect_rejection(make_scoring_command(get_run_id(), {"data.layout=./other.yaml"})),
              HasSubstr("model.weights do not fit: the data "));
  EXPECT_THAT(expect_rejection({"predict", "--model", "e.yaml", "--set", "data.layout=./other.yaml",
                                "--set", "model.weights=" + get_run_id(), "manifest.csv"}),
              HasSubstr("model.weights do not fit: the data "));
}

TEST_F(DataLeakage, ThirdPartyCheckpointRequiresExplicitSplit) {
  run();
  // Writes a copy of the weights with PyTorch's tensor names and no metadata.
  const std::string bytes = read_file(get_stage_directory("train") / "weights.safetensors");
  uint64_t header_size = 0;
  bytes.copy(reinterpret_cast<char*>(&header_size), sizeof(header_size));
  Json header;
  for (const Json original_header = Json::parse(bytes.substr(8, header_size));
       const auto& [name, entry] : original_header.items()) {
    if (name.starts_with("encoder.") || name.starts_with("objective."))
      header[name.substr(name.find('.') + 1)] = entry;
  }
  std::string text = header.dump();
  text.resize(header_size, ' ');
  write_file("third_party.safetensors", bytes.substr(0, 8) + text + bytes.substr(8 + header_size));

  const auto split_required_error = HasSubstr("set the split that the checkpoint was trained on");
  EXPECT_THAT(
      expect_rejection(make_scoring_command("./third_party.safetensors", {"data.split=auto"})),
      split_required_error);
  expect_success(make_scoring_command("./third_party.safetensors", {"data.split=xsub"}));
  EXPECT_THAT(expect_rejection(make_scoring_command(get_run_id("scored"), {"data.split=auto"})),
              split_required_error);
}

TEST_F(DataLeakage, NwUclaWithTestView1DropsOverlappingTrainingClips) {
  REQUIRE_REAL_DATA();
  const auto inspect_split = [](const std::string& split) {
    return Json::parse(expect_success(
        {"data", "inspect", get_real_data_path("nw-ucla"), "--split", split, "--format", "json"}));
  };
  const Json default_split = inspect_split("xview"),
             view1_split = inspect_split("{use: xview, test: [1]}");
  EXPECT_EQ(default_split["train"], 925);
  EXPECT_EQ(default_split["test"], 464);
  // Comparing all frames in Python finds 9 clips of view 1 that overlap these 10 of view 2.
  EXPECT_EQ(view1_split["duplicates_removed"], 10);
  EXPECT_EQ(view1_split["train"], 504 + 464 - 10);
}

}  // namespace
}  // namespace skelbench
