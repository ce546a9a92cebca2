// Manifest labels and frame ranges, and `predict` and `embed` on manifest datasets.
#include "base/hash.hpp"
#include "base/random.hpp"
#include "data_fixture.hpp"
#include "parsers/npy.hpp"

namespace skelbench {
namespace {

class Manifests : public DatasetFixture {
 protected:
  Manifests() { write_file("arms.yaml", "joints: [neck, left_hand, right_hand]\n"); }

  static Values write_npy(const fs::path& file, const Indices& shape) {
    Values content(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
    Random random{Seed()[file.native()]};
    for (float& value : content) value = static_cast<float>(random.uniform());
    write_file(file, encode_npy("<f4", shape, as_byte_view(std::span(content))));
    return content;
  }

  /// Writes a manifest with one clip per label for each of two subjects.
  static void write_manifest(const Strings& labels, const std::string& file = "m.csv",
                             int64_t joints = 3) {
    std::string text = "path,label,subject\n";
    for (size_t index = 0; index < 2 * labels.size(); ++index) {
      write_npy(fmt::format("clips/{}.npy", index), {4, joints, 3});
      text += fmt::format("clips/{}.npy,{},{}\n", index, labels[index % labels.size()],
                          index / labels.size());
    }
    write_file(file, text);
  }

  /// Returns the class name that `data.classes` assigns to each label.
  Strings get_class_names(const Strings& labels, const std::string& classes) {
    write_manifest(labels);
    fs::remove_all("cache/data");
    const Dataset dataset = load_dataset("m.csv", {kArmsLayout, "classes=" + classes});
    Strings names;
    for (const ClipInfo& clip : std::span(dataset.clips).first(labels.size()))
      names.push_back(clip.label < 0 ? "" : dataset.classes[clip.label]);
    return names;
  }

  /// Trains on m.csv, and returns the run id.
  static std::string train_model(const std::string& data_settings) {
    write_file("e.yaml", fmt::format(R"(
name: e
data: {{format: manifest, path: m.csv, split: xsub, frames: 4, {}}}
model: {{encoder: {{use: gru, width: 4}}}}
train: {{objective: supervised, epochs: 1, batch: 2, augment: []}}
evaluate: [classifier]
)",
                                     data_settings));
    expect_success({"run", "e.yaml"});
    return query_column("SELECT run FROM runs")[0];
  }

  static constexpr const char* kArmsLayout = "layout=arms.yaml";
};

TEST_F(Manifests, StartAndEndSelectFrames) {
  const Values recording = write_npy("a.npy", {2, 5, 3, 2});
  write_file("b.csv", "9,9,9,9,9,9\n,,,,,\n2,2,2,2,2,2\n3,3,3,3,3,3\n");
  write_file("c.csv", "frame,x0,y0,x1,y1,x2,y2\n1,1,1,1,1,1,1\n3,2,2,2,2,2,2\n4,3,3,3,3,3,3\n");
  write_file("m.csv", "path,start,end\na.npy,1,3.0\nb.csv,2,3\nc.csv,3,\n");
  const Dataset dataset = load_dataset("m.csv", {kArmsLayout});
  Values expected(recording.begin() + 6, recording.begin() + 18);
  expected.insert(expected.end(), recording.begin() + 36, recording.begin() + 48);
  EXPECT_EQ(get_clip_values(dataset, 0), expected);
  EXPECT_EQ(get_clip_values(dataset, 1), Values(6, 2));
  EXPECT_EQ(get_clip_values(dataset, 2), Values(6, 3));

  for (const auto& [manifest, expected_error] : std::map<std::string, std::string>{
           {"start,end\na.npy,2,6", "end is 6, but the recording has 5 frames"},
           {"start\nb.csv,4", "start is 4, but the recording has 4 frames"},
           {"start,end\na.npy,3,3", "m.csv:2: end (3) must be greater than start (3)"},
           {"start\na.npy,1.5", "m.csv:2: start must be a frame index"},
           {"start\na.npy,\"1,000\"", "m.csv:2: start must be a frame index"},
           {"Start Frame\na.npy,1", "m.csv:1: column \"Start Frame\" would be ignored"}}) {
    write_file("m.csv", "path," + manifest);
    EXPECT_THAT(get_load_error("m.csv", {kArmsLayout}), HasSubstr(expected_error));
  }
}

TEST_F(Manifests, AmbiguousLayoutIsInspectedButRejectedByRun) {
  write_manifest({"a", "b"}, "m.csv", 20);
  const Json summary =
      Json::parse(expect_success({"data", "inspect", "m.csv", "--format", "json"}));
  EXPECT_EQ(summary["clips"], 4);
  EXPECT_EQ(summary["layout"], "unknown");
  write_experiment("data: {format: manifest, path: m.csv}");
  EXPECT_THAT(expect_rejection({"run", "e.yaml"}), HasSubstr("20 joints fit more than one layout"));
}

TEST_F(Manifests, IgnoredColumnsAreReported) {
  write_npy("a.npy", {4, 3, 2});
  write_file("m.csv", "path,camera,unused\na.npy,1,\n");
  EXPECT_THAT(expect_success({"data", "inspect", "m.csv", "--set", "data.layout=arms.yaml"}),
              HasSubstr("Ignored these columns of the manifest: camera."));
}

TEST_F(Manifests, MissingValueMarkersAndUnicodeVariantsCreateNoExtraClasses) {
  EXPECT_EQ(get_class_names({"NA", "cafe\u0301", "caf\u00e9", "nan", "none"}, "[]"),
            (Strings{"", "caf\u00e9", "caf\u00e9", "", "none"}));
}

TEST_F(Manifests, ClassNamesAreMatchedToLabelsByNameOrIndex) {
  const std::string names = "[clap, squat, jump, wave]";
  EXPECT_EQ(get_class_names({"0", "1", "3"}, names), (Strings{"clap", "squat", "wave"}));
  EXPECT_EQ(get_class_names({"1", "2", "4"}, names), (Strings{"clap", "squat", "wave"}));
  EXPECT_EQ(get_class_names({"Wave", "jump", "squat"}, names), (Strings{"wave", "jump", "squat"}));
  EXPECT_EQ(get_class_names({"20", "10"}, "[sit, stand]"), (Strings{"stand", "sit"}));
  EXPECT_EQ(get_class_names({"c1", "c0"}, "[sit, stand]"), (Strings{"stand", "sit"}));
  write_manifest({"1", "2", "3"});
  EXPECT_THAT(get_load_error("m.csv", {kArmsLayout, "classes=" + names}),
              HasSubstr("4 names for 3 labels from 1 to 3"));
  write_manifest({"a", "b"});
  EXPECT_THAT(get_load_error("m.csv", {kArmsLayout, "classes=[b, c]"}),
              HasSubstr("lacks the data's class \"a\""));
  EXPECT_NE(load_dataset("m.csv", {kArmsLayout, "classes=[b, a]"}).digest,
            load_dataset("m.csv", {kArmsLayout, "classes=[a, b]"}).digest);
}

TEST_F(Manifests, EmbedUsesModelClassIndices) {
  write_manifest({"1", "2", "3"});
  const std::string run = train_model("layout: arms.yaml, classes: [clap, squat, wave]");
  const auto embed_labels = [&](const Strings& labels) {
    write_manifest(labels, "other.csv");
    expect_success({"embed", "--run", run, "other.csv", "-o", "f.npz"});
    return parse_npy(read_zip_member("f.npz", "labels.npy")).to_floats();
  };
  EXPECT_EQ(embed_labels({"2", "3"}), (Values{1, 2, 1, 2}));
  EXPECT_EQ(embed_labels({"wave", "jump", ""}), (Values{2, 3, -1, 2, 3, -1}));
  EXPECT_EQ(parse_npy(read_zip_member("f.npz", "classes.npy"))[3].to_string(), "jump");
}

TEST_F(Manifests, PredictRejectsOversizedClipWithoutTruncateOption) {
  write_manifest({"a", "b"});
  const std::string run = train_model("layout: arms.yaml, fit: loop");
  write_npy("long.npy", {24, 3, 3});
  write_npy("pair.npy", {2, 4, 3, 3});
  const std::string frame_count_error =
                        "long.npy has 24 frames, but the model reads only the first 4",
                    person_count_error =
                        "pair.npy has 2 persons, but the model reads only the first 1";
  EXPECT_THAT(expect_rejection({"predict", "--run", run, "long.npy"}),
              HasSubstr(frame_count_error));
  EXPECT_THAT(expect_rejection({"embed", "--run", run, "pair.npy", "-o", "f.npz"}),
              HasSubstr(person_count_error));
  const CommandOutput output =
      run_skelbench({"predict", "--run", run, "long.npy", "pair.npy", "--truncate"});
  EXPECT_EQ(output.status, 0);
  EXPECT_THAT(output.err,
              testing::AllOf(HasSubstr(frame_count_error), HasSubstr(person_count_error)));
}

TEST_F(Manifests, PredictReportsSkippedFilesAndClips) {
  write_manifest({"a", "b"});
  const std::string run = train_model("layout: arms.yaml, skip_damaged: true");
  write_file("clips/take.bvh", "HIERARCHY");
  write_file("clips/1/2/3/4/5/6/7/deep.npy", read_file("clips/0.npy"));
  EXPECT_THAT(run_skelbench({"predict", "--run", run, "clips"}).err,
              testing::AllOf(HasSubstr("clips/take.bvh"), HasSubstr("7/deep.npy")));
  write_file("clips/manifest.csv", "path\n./0.npy\n1.npy\nempty.csv\nmissing.npy\n");
  write_file("clips/empty.csv", "0,0,0,0,0,0,0,0,0\n");
  const CommandOutput output = run_skelbench({"predict", "--run", run, "clips"});
  EXPECT_EQ(output.status, 0);
  for (const char* text : {"Skipped 3 files", "clips/3.npy",
                           "empty.csv: it has no person in any frame", "missing.npy: no such file"})
    EXPECT_THAT(output.err, HasSubstr(text));
}

TEST_F(Manifests, PredictUsesJointOrderAndDimensionsFromTraining) {
  const std::string header = "a_x,a_y,a_v,b_x,b_y,b_v,c_x,c_y,c_v\n";
  write_file("m.csv", "path,label,subject\n1.csv,a,1\n2.csv,b,1\n3.csv,a,2\n4.csv,b,2\n");
  for (int clip = 1; clip <= 4; ++clip)
    write_file(fmt::format("{}.csv", clip), fmt::format("{}{},2,1,3,4,1,5,6,1\n", header, clip));
  const std::string run = train_model("layout: arms.yaml");
  const auto predict_score = [&](const std::string& file) {
    return Json::parse(
        expect_success({"predict", "--run", run, file, "--format", "json"}))[0]["score"];
  };
  write_file("sorted.csv", "c_x,c_y,c_v,b_x,b_y,b_v,a_x,a_y,a_v\n5,6,1,3,4,1,1,2,1\n");
  EXPECT_EQ(predict_score("sorted.csv"), predict_score("1.csv"));
  write_file("3d.csv", "x0,y0,z0,x1,y1,z1,x2,y2,z2\n1,2,1,3,4,1,5,6,1\n");
  EXPECT_THAT(expect_rejection({"predict", "--run", run, "3d.csv"}),
              HasSubstr("3d.csv: expected 2 coordinates for each joint"));
}

TEST_F(Manifests, PredictUsesModelLayoutOnlyIfClipLayoutIsUnknown) {
  write_manifest({"a", "b"}, "m.csv", 25);
  write_ntu_dataset("ntu");
  const std::string run = train_model("layout: body25, persons: 1");
  for (const std::string& path : {"ntu/" + SyntheticClip(1).name + ".skeleton", std::string("ntu")})
    EXPECT_THAT(expect_rejection({"predict", "--run", run, path}),
                HasSubstr("of the layout body25, but"));

  fs::remove_all("results");
  write_file("e.yaml", R"(
name: e
data: {format: ntu, path: ntu, split: xview, frames: 4}
model: {encoder: {use: gru, width: 4}}
train: {epochs: 0, partitions: []}
)");
  expect_success({"run", "e.yaml"});
  EXPECT_THAT(
      expect_success({"predict", "--run", query_column("SELECT run FROM runs")[0], "m.csv"}),
      HasSubstr("clips/3.npy"));
}

}  // namespace
}  // namespace skelbench
