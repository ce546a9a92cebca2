#include <boost/algorithm/string/replace.hpp>
#include <future>

#include "base/text.hpp"
#include "data/archive.hpp"
#include "data/readers/readers.hpp"
#include "data_fixture.hpp"
#include "parsers/ntu_text.hpp"

namespace skelbench {
namespace {

class Ntu : public DatasetFixture {
 protected:
  static void write_clip(int action, const std::string& text) {
    write_file(fmt::format("ntu/S001C001P001R001A{:03}.skeleton", action), text);
  }
};

TEST_F(Ntu, AcceptsBomCrlfAndExponents) {
  const SyntheticClip clip(0);
  std::string text =
      "\xEF\xBB\xBF" + boost::replace_all_copy(format_ntu_file(clip), "\n", "\r\n") + "\r\n";
  boost::replace_first(text, "\n0.015625 ", "\n1.5625E-02 ");
  ASSERT_THAT(text, HasSubstr("1.5625E-02"));
  EXPECT_EQ(parse_ntu_text(text).values, clip.values);
}

TEST_F(Ntu, KeepsTwoBodiesWithLargestStddevAndDropsEmptyFrames) {
  const Values static_pose(75, 4);
  const auto make_pose = [](float value) { return Values(75, value); };
  write_clip(1,
             "5\n0\n"
             "2\n" +
                 format_ntu_body(1, static_pose) + format_ntu_body(2, make_pose(1)) + "3\n" +
                 format_ntu_body(1, static_pose) + format_ntu_body(3, make_pose(5)) +
                 format_ntu_body(2, make_pose(1.5)) +
                 "0\n"
                 "2\n" +
                 format_ntu_body(3, make_pose(8)) + format_ntu_body(1, static_pose));
  Values expected;
  for (const float value : {0.F, 5.F, 8.F, 1.F, 1.5F, 0.F})
    expected.insert(expected.end(), 75, value);
  EXPECT_EQ(get_clip_values(load_dataset("ntu"), 0), expected);
}

TEST_F(Ntu, NonFiniteAndZeroJointsAreMissing) {
  Values pose(75, 2), expected(75, 2);
  pose[4] = NAN;
  pose[8] = INFINITY;
  std::fill_n(pose.begin(), 3, 0);
  std::fill_n(expected.begin(), 9, 0);
  write_clip(1, "1\n1\n" + format_ntu_body(1, pose));
  EXPECT_EQ(get_clip_values(load_dataset("ntu"), 0), expected);
}

TEST_F(Ntu, EmptyAndIgnoredClipsAreSkippedAndCounted) {
  write_clip(1, format_ntu_file(SyntheticClip(1)));
  write_clip(2, "3\n0\n0\n0\n");
  write_clip(3, "damaged, but on the list");
  write_file("ntu/S018C001P001R001A061.skeleton", format_ntu_file(SyntheticClip(2)));
  write_file(
      "missing.txt",
      "Some samples have missing skeletons.\r\nIgnore them:\r\n\r\nS001C001P001R001A003\r\n");
  const Dataset dataset = load_dataset("ntu", {"format.ignore=missing.txt"});
  EXPECT_EQ(dataset.clips.size(), 2);
  EXPECT_EQ(dataset.clips[1].label, 60);
  ASSERT_EQ(dataset.skipped.size(), 2);
  EXPECT_EQ(dataset.skipped[0].reason, "it has no person in any frame");
  EXPECT_EQ(dataset.skipped[1].reason, "it is on an ignore list");
  EXPECT_EQ(load_dataset("ntu", {"format.ignore=missing.txt", "format.subset=60"}).clips.size(), 1);
}

TEST_F(Ntu, FindsOfficialIgnoreListsInOrNextToDataDirectory) {
  for (const int action : {1, 2, 3}) write_clip(action, format_ntu_file(SyntheticClip(action)));
  write_file("ntu/names.txt", "S001C001P001R001A001\n");
  EXPECT_EQ(load_dataset("ntu").clips.size(), 3);
  write_file(
      "NTU_RGBD_samples_with_missing_skeletons.txt",
      "Some samples have missing skeletons.\r\nIgnore them:\r\n\r\nS001C001P001R001A003\r\n");
  EXPECT_EQ(load_dataset("ntu").clips.size(), 2);
  write_file("ntu/lists/ntu120_missing.TXT", "S018C001P001R001A061\rs001c001p001r001a002.skeleton");
  EXPECT_EQ(get_names(load_dataset("ntu").clips), Strings{"S001C001P001R001A001"});
  EXPECT_EQ(load_dataset("ntu", {"format.find_ignore_lists=false"}).clips.size(), 3);

  write_file("ntu/lists/ntu120_missing.TXT", "404: Not Found");
  EXPECT_THAT(get_load_error("ntu"),
              HasSubstr("ntu120_missing.TXT: expected a list of clips to ignore"));
}

TEST_F(Ntu, FindsIgnoreListsInOrNextToZipArchive) {
  std::map<std::string, std::string> members{
      {"a/samples_with_missing_skeletons.txt", SyntheticClip(0).name}};
  for (const int index : {0, 1, 2})
    members["a/" + SyntheticClip(index).name + ".skeleton"] = format_ntu_file(SyntheticClip(index));
  write_archive("clips.zip", members);
  write_file("NTU_RGBD120_samples_with_missing_skeletons.txt", SyntheticClip(1).name);
  EXPECT_EQ(get_names(load_dataset("clips.zip").clips), Strings{SyntheticClip(2).name});
}

TEST_F(Ntu, RejectsSameFileNameWithDifferentContent) {
  Values pose(75, 2);
  pose[0] = NAN;
  const std::string text = "1\n1\n" + format_ntu_body(1, pose),
                    name = "S001C001P001R001A001.skeleton";
  write_clip(1, text);
  write_file("ntu/copy/" + name, boost::replace_all_copy(text, "\n", "\r\n"));
  EXPECT_EQ(load_dataset("ntu").clips.size(), 1);

  write_file("ntu/copy/" + name, format_ntu_file(SyntheticClip(1)));
  EXPECT_THAT(get_load_error("ntu"),
              testing::ContainsRegex("copy/" + name + ": it has the same name as .*ntu/" + name +
                                     ", but different content"));
  fs::remove_all("ntu/copy");
  write_archive("ntu/clips.zip", {{name, format_ntu_file(SyntheticClip(1))}});
  EXPECT_THAT(get_load_error("ntu"), HasSubstr("clips.zip/" + name + ": it has the same name"));
}

TEST_F(Ntu, ErrorListsEveryCorruptFileAndLine) {
  const std::string valid_text = format_ntu_file(SyntheticClip(1));
  write_clip(1, valid_text);
  write_clip(2, valid_text.substr(0, valid_text.rfind("\n1\n") + 1));
  write_clip(3, std::string(40, '\0') + valid_text);
  write_clip(4, boost::replace_first_copy(valid_text, "\n25\n", "\n20\n"));
  write_clip(5, boost::replace_first_copy(valid_text, "\n0.125 ", "\n0.1x5 "));
  write_clip(6, "2000000000\n0\n");
  write_clip(7, "");
  const std::string message = get_load_error("ntu");
  for (const char* expected :
       {"A002.skeleton:85: the file is truncated in frame 4 of 4",
        "A003.skeleton:1: the file starts with NUL", "A004.skeleton:4: expected 25 joints, got 20",
        "A005.skeleton:5: expected a joint's", "A006.skeleton:1: 2000000000 frames exceed",
        "A007.skeleton:1: the file is truncated"}) {
    EXPECT_THAT(message, HasSubstr(expected));
  }
  EXPECT_EQ(load_dataset("ntu", {"skip_damaged=true"}).clips.size(), 1);
}

TEST_F(Ntu, OfficialSplitsHaveExpectedSizes) {
  const std::vector<std::vector<int>> performers{
      {1, 2, 3, 4, 5, 6, 7, 8},
      {3, 7, 8, 9, 10, 11, 12, 13, 14},
      {1, 2, 7, 8, 15, 16, 17, 18, 19},
      {3, 7, 8, 20},
      {4, 10, 13, 15, 16, 17, 18, 21},
      {1, 7, 8, 15, 16, 17, 19, 22, 23, 24},
      {1, 7, 8, 15, 16, 17, 18, 19, 25, 26, 27, 28},
      {1, 7, 8, 15, 19, 25, 29, 30, 31, 32, 33, 34, 35, 36},
      {7, 8, 15, 16, 17, 19, 25},
      {7, 8, 13, 15, 16, 17, 18, 19, 21, 25},
      {1, 2, 7, 8, 15, 16, 17, 18, 19, 25, 27, 28, 38},
      {7, 8, 15, 16, 17, 18, 19, 25, 27, 28, 37},
      {7, 8, 15, 16, 17, 18, 19, 25, 27, 28, 37},
      {7, 8, 15, 17, 19, 25, 27, 37, 39},
      {7, 8, 15, 16, 17, 19, 25, 37},
      {7, 8, 19, 21, 25, 39, 40},
      {3, 7, 8, 9, 15, 16, 17, 20}};
  Strings names;
  for (size_t setup = 0; setup < performers.size(); ++setup) {
    for (const int performer : performers[setup]) {
      for (int clip_index = 0; clip_index < 3 * 2 * 60; ++clip_index) {
        names.push_back(fmt::format("S{:03}C{:03}P{:03}R{:03}A{:03}", setup + 1, clip_index % 3 + 1,
                                    performer, clip_index / 3 % 2 + 1, clip_index / 6 + 1));
      }
    }
  }
  Importer importer("all.clips", "", std::nullopt, Dimensions::kAuto);
  importer.set_format(25, 3, "ntu");
  importer.import_items(names.size(), [&](size_t index, const Importer::Emit& emit) {
    RawClip clip{{.frames = 1}, Values(75, index + 1)};
    set_clip_name(clip, names[index]);
    emit(clip);
  });
  importer.commit();
  const Dataset dataset = load_cache("all.clips").value_or(Dataset());
  ASSERT_EQ(dataset.clips.size(), 56'880);

  write_clip(1, "");
  const auto make_split = [&](const std::string& name) {
    return split_dataset(dataset, make_data_settings("ntu", {"split=" + name}));
  };
  const Split xsub = make_split("xsub"), xview = make_split("xview");
  EXPECT_EQ(std::pair(xsub.train.size(), xsub.test.size()), std::pair(40'320UL, 16'560UL));
  EXPECT_EQ(std::pair(xview.train.size(), xview.test.size()), std::pair(37'920UL, 18'960UL));
  for (const Indices& take : dataset.group_by_take(xview.train)) {
    ASSERT_EQ(take.size(), 2);
    ASSERT_EQ(dataset.clips[take[0]].view + dataset.clips[take[1]].view, "23");
  }
  EXPECT_EQ(make_split("xset").train.size(), (9 + 4 + 10 + 14 + 10 + 11 + 9 + 7) * 360);
}

TEST_F(Ntu, CacheHandlesConcurrentImportsPartialFilesAndTruncation) {
  write_ntu_dataset("ntu");
  fs::permissions("ntu", fs::perms::owner_read | fs::perms::owner_exec);
  const auto inspect_dataset = [] {
    return expect_success({"data", "inspect", "ntu", "--format", "json"});
  };
  auto concurrent_summary = std::async(std::launch::async, inspect_dataset);
  const std::string summary = inspect_dataset();
  EXPECT_EQ(concurrent_summary.get(), summary);

  const auto list_cache_files = [] {
    std::vector<fs::path> files;
    for (const fs::path& file :
         fs::directory_iterator(fs::directory_iterator("cache/data")->path())) {
      if (file.filename() != "lock") files.push_back(file);
    }
    return files;
  };
  const fs::path file = list_cache_files().at(0);
  fs::copy(file, file.string() + ".0badf00d.part");
  fs::resize_file(file, fs::file_size(file) - 9);
  EXPECT_EQ(inspect_dataset(), summary);
  EXPECT_EQ(list_cache_files(), std::vector{file});
  fs::permissions("ntu", fs::perms::owner_all);
}

}  // namespace
}  // namespace skelbench
