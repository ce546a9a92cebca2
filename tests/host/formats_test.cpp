// Every dataset reader must produce the same 12 synthetic clips.
#include <zip.h>

#include <boost/algorithm/string/replace.hpp>

#include "data_fixture.hpp"
#include "parsers/pickle.hpp"

namespace skelbench {
namespace {

class Formats : public DatasetFixture {
 protected:
  /// Expects the dataset at `path` to contain the 12 synthetic clips, and a run on it to succeed.
  /// Clips are matched by their values, since formats name and order them differently.
  void expect_synthetic_dataset(const fs::path& path, const Strings& overrides,
                                bool has_takes = true) {
    SCOPED_TRACE(path);
    const Dataset dataset = load_dataset(path, overrides);
    const Split dataset_split = split_dataset(dataset, make_data_settings(path, overrides));
    ASSERT_EQ(dataset.clips.size(), 12);
    std::map<std::string, std::set<int>> takes;
    for (int index = 0; index < 12; ++index) {
      const SyntheticClip expected(index);
      const Indices all_indices = dataset.get_all_indices();
      const auto found = std::ranges::find(all_indices, expected.values, [&](int64_t clip) {
        return get_clip_values(dataset, clip);
      });
      ASSERT_NE(found, all_indices.end()) << "clip " << index;
      const ClipInfo& clip = dataset.clips[*found];
      EXPECT_EQ(clip.label, expected.label);
      EXPECT_EQ(clip.frames, expected.frames);
      EXPECT_EQ(std::ranges::count(expected.camera == 1 ? dataset_split.test : dataset_split.train,
                                   *found),
                1);
      takes[clip.take].insert(index % 4);
    }
    EXPECT_EQ(takes.size(), has_takes ? 4 : 1);
    for (const auto& [take, take_indices] : takes)
      EXPECT_EQ(take_indices.size(), has_takes ? 1 : 4);

    write_experiment("");
    Strings command{
        "run",   "e.yaml",
        "--set", "data.path=" + path.string(),
        "--set", "data.format=" + format_value(make_data_settings(path, overrides)["format"]),
        "--set", has_takes ? "train.positives=cameras" : "train.positives=augmentations"};
    for (const std::string& setting : overrides)
      command.insert(command.end(), {"--set", "data." + setting});
    EXPECT_THAT(expect_success(command), HasSubstr("(n=1)"));
  }

  static void create_zip_archive(const fs::path& directory, const std::string& file) {
    zip_t* archive = zip_open(file.c_str(), ZIP_CREATE, nullptr);
    for (const fs::path& member : fs::directory_iterator(directory)) {
      zip_file_add(archive, member.c_str(), zip_source_file(archive, member.c_str(), 0, 0), 0);
    }
    ASSERT_EQ(zip_close(archive), 0);
  }

  /// Writes one recording per camera and performer. The views list their actions in different
  /// orders.
  static void write_pku_dataset() {
    for (int first_index = 0; first_index < 12; first_index += 2) {
      const std::string name =
          fmt::format("000{}-{}.txt", SyntheticClip(first_index).performer, "LMR"[first_index / 4]);
      std::string frames = fmt::format("{}\n", fmt::join(Values(150, 9), " ")), labels;
      for (int index = first_index, start = 2; index < first_index + 2;
           start += SyntheticClip(index++).frames) {
        const SyntheticClip clip(index);
        for (int frame = 0; frame < clip.frames; ++frame) {
          frames += fmt::format("{} {} \r\n", fmt::join(clip.get_pose(0, frame), " "),
                                fmt::join(clip.get_pose(1, frame), " "));
        }
        const int end = start + clip.frames - 1;
        const bool is_reversed = clip.camera == 2;
        labels.insert(is_reversed ? 0 : labels.size(),
                      fmt::format("{},{},{},2\r\n", clip.label + 1, is_reversed ? end : start,
                                  is_reversed ? start : end));
      }
      write_file("pku/Data/" + name, frames);
      write_file("pku/Label/" + name, labels);
    }
    write_file("pku/Split/cross_view_v2.txt",
               "Training videos: \n0001-M, 0001-R, 0003-M, 0003-R, 0009-M, \nValidataion videos: "
               "\n0001-L, 0003-L, \n");
    write_file("pku/Split/cross-subject.txt",
               "Training videos: \n0001-L, 0001-M, 0001-R, \nValidataion videos: \n0003-L, \n");
  }
};

TEST_F(Formats, ReadsNtuDirectories) {
  write_ntu_dataset("ntu/a");
  fs::create_directory("ntu/b");
  fs::rename("ntu/a/S001C001P001R001A001.skeleton", "ntu/b/S001C001P001R001A001.skeleton");
  write_file("ntu/a/._S001C001P001R001A002.skeleton", "not a clip");
  write_file("ntu/a/notes.txt", "not a clip");
  expect_synthetic_dataset("ntu", {"split=xview"});
}

TEST_F(Formats, ReadsNtuZipArchive) {
  write_ntu_dataset("ntu");
  create_zip_archive("ntu", "nturgbd_skeletons.zip");
  expect_synthetic_dataset("nturgbd_skeletons.zip", {"split=xview"});
  fs::copy("nturgbd_skeletons.zip", "ntu");
  EXPECT_EQ(load_dataset("ntu").clips.size(), 12)
      << "clips both in the archive and extracted are read once";
  fs::resize_file("ntu/nturgbd_skeletons.zip", 3000);
  EXPECT_THAT(get_load_error("ntu"),
              testing::ContainsRegex("nturgbd_skeletons.zip: .*the file may be truncated"));
}

TEST_F(Formats, ReadsPkuMmd) {
  write_pku_dataset();
  expect_synthetic_dataset("pku", {"split=xview"});
  EXPECT_EQ(load_split("pku", {"split=xsub"}).train.size(), 6);
  EXPECT_EQ(load_split("pku", {"split=xsub"}).test.size(), 2);
}

TEST_F(Formats, PkuMmdGroupsTakesByClassAndOccurrence) {
  std::string frames;
  for (int frame = 1; frame <= 9; ++frame)
    frames += fmt::format("{}\n", fmt::join(Values(150, frame), " "));
  for (const std::string view : {"L", "M"})
    write_file("pku/skeleton/A10N08-" + view + ".txt", frames);
  write_file("pku/label/A10N08-L.txt", "7,0,2,1\n5,3,4,1\n5,8,99,1\n");
  write_file("pku/label/A10N08-M.txt", "5,7,9,1\n5,3,5,1\n");
  const Dataset dataset = load_dataset("pku");
  EXPECT_EQ(dataset.group_by_take(dataset.get_all_indices()),
            (std::vector<Indices>{{0}, {1, 3}, {2, 4}}));
  EXPECT_EQ(get_clip_values(dataset, 1).front(), 3);
  EXPECT_EQ(get_clip_values(dataset, 2).back(), 9);

  write_file("pku/skeleton/A10N08-L.txt", frames.substr(0, 1000));
  write_file("pku/skeleton/A10N09-R.txt", frames);
  EXPECT_THAT(get_load_error("pku"), HasSubstr("A10N08-L.txt:4: expected 150 numbers, got 50"));
  EXPECT_THAT(get_load_error("pku"), HasSubstr("A10N09-R.txt: no label file"));
}

TEST_F(Formats, PkuMmdPhasesAreNeverMerged) {
  write_pku_dataset();
  fs::copy("pku/Data/0001-L.txt", "pku/Data/A01N01-L.txt");
  fs::copy("pku/Label/0001-L.txt", "pku/Label/A01N01-L.txt");
  EXPECT_THAT(expect_rejection({"data", "inspect", "pku"}), HasSubstr("both phases of PKU-MMD"));
  EXPECT_EQ(load_dataset("pku", {"format.phase=1"}).clips.size(), 12);
  EXPECT_EQ(load_dataset("pku", {"format.phase=2"}).clips.size(), 2);
}

TEST_F(Formats, PkuMmdRejectsSameFileNameWithDifferentContent) {
  write_pku_dataset();
  fs::copy("pku", "copy", fs::copy_options::recursive);
  fs::rename("copy", "pku/copy");
  EXPECT_EQ(load_dataset("pku").clips.size(), 12);
  write_file("pku/copy/Label/0001-L.txt", "9,1,2,1\n");
  write_file("pku/copy/Data/0003-M.txt", read_file("pku/Data/0003-R.txt"));
  EXPECT_THAT(get_load_error("pku"), HasSubstr("copy/Label/0001-L.txt: it has the same name as"));
  EXPECT_THAT(get_load_error("pku"), HasSubstr("copy/Data/0003-M.txt: it has the same name as"));
  write_file("pku/copy/Split/cross-subject.txt",
             "Training videos: 0003-L\nValidation videos: 0001-L");
  EXPECT_THAT(get_load_error("pku"), HasSubstr("it puts 0003-L in xsub_train, but"));
}

TEST_F(Formats, NwUclaRejectsSameFileNameWithDifferentContent) {
  Json clip{{"label", 1}, {"skeletons", {std::vector(20, Values{1, 2, 3})}}};
  write_file("ucla/a/a01_s01_e00_v01.json", clip.dump());
  write_file("ucla/b/A01_S01_E00_V01.JSON", clip.dump(2));
  EXPECT_EQ(load_dataset("ucla").clips.size(), 1);
  clip["skeletons"][0][0][0] = 4;
  write_file("ucla/c/a01_s01_e00_v01.json", clip.dump());
  EXPECT_THAT(get_load_error("ucla"), HasSubstr("c/a01_s01_e00_v01.json: it has the same name as"));
}

TEST_F(Formats, ReadsNpyWithLabelsInEachPickleProtocol) {
  fs::copy(get_fixture_path("npy"), "npy");
  for (int protocol = 2; protocol <= 5; ++protocol) {
    for (const char* split_name : {"train", "val"})
      fs::rename(fmt::format("npy/{}_label{}.pkl", split_name, protocol),
                 fmt::format("npy/{}_label.pkl", split_name));
    expect_synthetic_dataset("npy", {});
  }
  EXPECT_EQ(load_split("npy", {"split=xsub"}).test.size(), 6);
  fs::resize_file("npy/val_data_joint.npy", 5000);
  EXPECT_THAT(get_load_error("npy"), testing::ContainsRegex("val_data_joint.npy: .*truncated"));
}

TEST_F(Formats, ReadsNpz) {
  expect_synthetic_dataset(get_fixture_path("plain.npz"), {}, /*has_takes=*/false);
  EXPECT_THAT(expect_rejection(
                  {"run", "e.yaml", "--set",
                   "data={format: npz, path: " + get_fixture_path("plain.npz").string() + "}"}),
              HasSubstr("an npz has no clip names"));
  expect_synthetic_dataset(get_fixture_path("compressed.npz"),
                           {"format.names=" + get_fixture_path("npz_names.txt").string()});
  EXPECT_EQ(load_dataset(get_fixture_path("no_test.npz")).clips.size(), 8);
  write_file("flipped.npz", read_file(get_fixture_path("plain.npz")).replace(9000, 1, "\x55"));
  EXPECT_THAT(get_load_error("flipped.npz"), HasSubstr("flipped.npz: x_train: CRC error"));
}

TEST_F(Formats, ReadsPysklInEachPickleProtocol) {
  for (int protocol = 2; protocol <= 5; ++protocol)
    expect_synthetic_dataset(get_fixture_path(fmt::format("pyskl{}.pkl", protocol)),
                             {"split=xview"});
}

TEST_F(Formats, ReadsPysklTopLevelListOf2dKeypointsWithScores) {
  const Dataset dataset = load_dataset(get_fixture_path("bare_list.pkl"));
  EXPECT_EQ(dataset.layout.name, "coco");
  EXPECT_EQ(dataset.dimensions, 2);
  EXPECT_EQ(dataset.clips.at(0).label, 1);
  Values actual = get_clip_values(dataset, 0), expected = SyntheticClip(1).values;
  actual.resize(51);
  expected.resize(51);
  EXPECT_EQ(actual, expected);
  EXPECT_EQ(dataset.skipped.at(0).name, "b");
}

TEST_F(Formats, PickleCannotExecuteCode) {
  write_file("bad.pkl", std::string("\x80\x02") + "cos\nsystem\nU\x09touch ran\x85R.");
  EXPECT_THAT(get_load_error("bad.pkl"), HasSubstr("bad.pkl: the pickle references \"os.system\""));
  EXPECT_FALSE(fs::exists("ran"));
}

TEST_F(Formats, RealMmaction2SampleParsesButHasNoKeypoints) {
  REQUIRE_REAL_DATA();
  const fs::path file = get_real_data_path("samples/mmaction2_sample.pkl");
  const Json summary = Json::parse(expect_success({"data", "inspect", file, "--format", "json"}));
  EXPECT_EQ(summary["skipped"], 100);
  EXPECT_EQ(summary["skipped_because"][0], "jf7RDuUTrsQ: its annotation has no keypoint array");
  EXPECT_THAT(get_load_error(file), HasSubstr("holds no usable clip"));

  const std::string bytes = read_file(file);
  const Pickle pickle(bytes);
  const PickleObject& annotation = *pickle.root().at("annotations").to_list().at(0);
  EXPECT_EQ(annotation.at("label").to_integer(), 325);
  EXPECT_EQ(annotation.at("frame_inds").to_integers().at(2), 3);
  EXPECT_EQ(annotation.at("box_score").to_array().to_floats().at(0), 1954.0F / 2048);
}

TEST_F(Formats, ReadsManifestOfNpyClips) {
  expect_synthetic_dataset(get_fixture_path("manifest"), {"split={use: xview, test: 1}"});
}

TEST_F(Formats, ReadsManifestOfCsvClips) {
  for (int index = 0; index < 12; ++index) {
    const SyntheticClip clip(index);
    std::string text;
    for (int frame = 0; frame < clip.frames; ++frame) {
      text += fmt::format("{},{}\n", fmt::join(clip.get_pose(0, frame), ","),
                          fmt::join(clip.get_pose(1, frame), ","));
    }
    write_file(clip.name + ".csv", text);
  }
  write_file("clips.csv",
             boost::replace_all_copy(read_file(get_fixture_path("manifest/manifest.csv")), ".npy",
                                     ".csv"));
  expect_synthetic_dataset("clips.csv", {"split={use: xview, test: 1}"});
}

}  // namespace
}  // namespace skelbench
