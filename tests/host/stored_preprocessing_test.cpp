// `predict` uses the preprocessing stored with the run, even if the defaults have changed since.
#include <boost/algorithm/string/replace.hpp>

#include "parsers/npy.hpp"
#include "pyskl_fixture.hpp"
#include "stored_stage.hpp"

namespace skelbench {
namespace {

class StoredPreprocessing : public DatasetFixture {
 protected:
  static void train_model(const std::string& data, const std::string& extra_setting = "") {
    write_file("e.yaml", fmt::format("name: e\ndata: {{frames: 8, split: none, {}}}\nevaluate: []\n"
                                     "model: {{encoder: {{use: gru, width: 4, layers: 1}}}}\n"
                                     "train: {{objective: supervised, epochs: 1, batch: 2}}\n",
                                     data));
    Strings command{"run", "e.yaml"};
    if (!extra_setting.empty()) command.insert(command.end(), {"--set", extra_setting});
    expect_success(command);
  }

  static Strings make_predict_command(const std::string& path) {
    return {"predict", "--run", query_column("SELECT run FROM runs")[0], path, "--format", "json"};
  }

  /// Returns the output rows of `predict` for `path`, without the `clip` column.
  static Json get_predictions(const std::string& path) {
    Json rows = Json::parse(expect_success(make_predict_command(path)));
    for (Json& row : rows) row.erase("clip");
    return rows;
  }

  static fs::path get_stage_file() {
    return fs::directory_iterator("results/runs/stages")->path() / "stage.json";
  }

  /// Edits `option` in stage.json. Expects the predictions for `path` to change if it is set to
  /// `new_default`, and not to change if it is removed, as in a run that predates the option.
  static void expect_absent_option_keeps_predictions(const std::string& option,
                                                     const Json& new_default,
                                                     const std::string& path) {
    const Json expected = get_predictions(path);
    remove_checksums(get_stage_file());
    const Json::json_pointer pointer("/settings/data/" + option);
    Json stage = Json::parse(read_file(get_stage_file()));
    stage.at(pointer) = new_default;
    write_file(get_stage_file(), stage.dump());
    EXPECT_NE(get_predictions(path), expected);
    stage.at(pointer.parent_pointer()).erase(pointer.back());
    write_file(get_stage_file(), stage.dump());
    EXPECT_EQ(get_predictions(path), expected);
  }

  /// Writes four clips of three frames in two formats: data.pkl, and 0.npy to 3.npy with the
  /// manifest clips.csv.
  static void write_pixel_clips() {
    std::vector<Annotation2d> annotations;
    std::string manifest = "path,label\n";
    for (int index = 0; index < 4; ++index) {
      Values pixels;
      for (int i = 0; i < 3 * 17 * 2; ++i) pixels.push_back(20 + i * (37 + index) % 401);
      annotations.push_back({pixels, {}, {480, 640}});
      write_file(fmt::format("{}.npy", index),
                 encode_npy("<f4", {3, 17, 2}, as_byte_view(std::span(pixels))));
      manifest += fmt::format("{}.npy,{}\n", index, index % 2);
    }
    write_file("data.pkl", pickle_annotations(annotations));
    write_file("clips.csv", manifest);
  }
};

TEST_F(StoredPreprocessing, AbsentBodyOrderMeansMotion) {
  write_ntu_dataset("ntu");
  const std::string clip = "new/S001C001P001R001A001.skeleton";
  write_file(
      clip, boost::replace_first_copy(format_ntu_file(SyntheticClip(1)), "72057594037931101", "7"));
  train_model("format: ntu, path: ntu, body_order: motion");
  EXPECT_EQ(get_predictions("new"), get_predictions(clip));
  expect_absent_option_keeps_predictions("body_order", "spread", clip);
}

TEST_F(StoredPreprocessing, AbsentFindIgnoreListsMeansFalse) {
  write_ntu_dataset("ntu");
  write_file("ntu/samples_with_missing_skeletons.txt", SyntheticClip(0).name);
  Json data = make_data_settings("ntu", {});
  EXPECT_EQ(open_dataset(data).clips.size(), 11);
  data.erase("body_order");
  data["format"].erase("find_ignore_lists");
  EXPECT_EQ(open_dataset(data).clips.size(), 12);
}

TEST_F(StoredPreprocessing, AbsentShortClipsMeansFit) {
  write_ntu_dataset("ntu");
  train_model("format: ntu, path: ntu, fit: pick, short_clips: fit",
              "train.augment=[frame_sampling]");
  expect_absent_option_keeps_predictions("short_clips", "loop", "ntu");
}

TEST_F(StoredPreprocessing, AbsentStreamMaskMeansFalse) {
  write_ntu_dataset("ntu");
  train_model("format: ntu, path: ntu, stream: bone, stream_mask: false",
              "model.view_selector=invariants");
  expect_absent_option_keeps_predictions("stream_mask", true, "ntu");
}

TEST_F(StoredPreprocessing, AbsentNormalizeMeansFalse) {
  write_pixel_clips();
  train_model("format: {use: pyskl, normalize: false}, path: data.pkl, layout: coco");
  expect_absent_option_keeps_predictions("format/normalize", true, "data.pkl");
}

TEST_F(StoredPreprocessing, ModelTrainedOnPixelsReadsPickleUnnormalized) {
  write_pixel_clips();
  train_model("format: manifest, path: clips.csv, layout: coco");
  EXPECT_EQ(get_predictions("data.pkl"), get_predictions("clips.csv"));
}

TEST_F(StoredPreprocessing, ModelTrainedOnNormalizedKeypointsRejectsPixels) {
  write_pixel_clips();
  train_model("format: pyskl, path: data.pkl, layout: coco");
  for (const char* path : {"0.npy", "clips.csv"})
    EXPECT_THAT(expect_rejection(make_predict_command(path)),
                HasSubstr(": its coordinates are pixels"));

  const Values normalized = get_clip_values(load_dataset("data.pkl", {"layout=coco"}), 0);
  write_file("0.npy", encode_npy("<f4", {3, 17, 2}, as_byte_view(std::span(normalized))));
  EXPECT_EQ(get_predictions("0.npy")[0], get_predictions("data.pkl")[0]);
}

TEST_F(StoredPreprocessing, PredictLoopsShortClipsIfTrainingDid) {
  const SyntheticClip clip(1);
  std::string looped = "8\n";
  for (int frame = 0; frame < 8; ++frame)
    looped += "1\n" + format_ntu_body(1, clip.get_pose(0, frame % clip.frames));
  write_file("looped.skeleton", looped);
  write_file("short.skeleton", format_ntu_file(clip));
  write_ntu_dataset("ntu");
  for (const std::string sampling_mode : {"bins", "anywhere"}) {
    fs::remove_all("results");
    train_model("format: ntu, path: ntu, fit: pick, align: true",
                "train.augment=[{use: frame_sampling, from: " + sampling_mode + "}]");
    EXPECT_EQ(get_predictions("short.skeleton") == get_predictions("looped.skeleton"),
              sampling_mode == "bins")
        << sampling_mode;
  }
}

}  // namespace
}  // namespace skelbench
