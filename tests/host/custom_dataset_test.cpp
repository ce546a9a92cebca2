// Manifests, layouts and splits for custom datasets.
#include "data_fixture.hpp"

namespace skelbench {
namespace {

class CustomDataset : public DatasetFixture {
 protected:
  CustomDataset() {
    write_file(
        "arm.yaml",
        "joints: [shoulder, left_hand, right_hand]\nbones: [[left_hand, shoulder, right_hand]]\n");
    int value = 0;
    for (const char* name : {"a", "b", "é", "d"})
      write_file(fmt::format("clips/{}.csv", name),
                 fmt::format("{},2,3,4,5,6\n7,8,9,10,11,12.5\n", ++value));
    write_file("clean.csv",
               "path,label,subject,view,take,split\n"
               "clips/a.csv,wave,1,1,t1,train\nclips/b.csv,wave,1,2,t1,train\n"
               "clips/é.csv,\"café, sit\",10,1,t2,test\nclips/d.csv,,2,1,t3,\n");
  }

  Values parse_as_first_clip(const std::string& csv) {
    write_file("clips/a.csv", csv);
    return get_clip_values(load_dataset("clean.csv", {kArmLayout}), 0);
  }

  static constexpr const char* kArmLayout = "layout=arm.yaml";
  const Values kFirstClipValues{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12.5};
};

TEST_F(CustomDataset, SpreadsheetExportOfManifestGivesSameDataset) {
  write_file("excel.csv",
             "\xEF\xBB\xBFMy clips;;;;;;\r\n Split ;PATH;Label;Subject;View;Take;Notes\r\n"
             "Train;clips\\a.csv;wave;01;1,0;t1;x, y\r\n;;;;;;\r\nTRAIN;.\\clips\\b.csv;wave "
             ";1.0e+00;2;t1;\"two\r\nlines\"\r\n"
             "Test;clips\\é.csv;café, sit;10;1;t2\r\n\r\n;clips/d.csv;;2;1;t3;\r\n");
  const Dataset clean = load_dataset("clean.csv", {kArmLayout}),
                excel = load_dataset("excel.csv", {kArmLayout});
  EXPECT_EQ(clean.classes, (Strings{"café, sit", "wave"}));
  EXPECT_EQ(clean.clips[3].label, -1);
  EXPECT_EQ(clean.predefined_splits.at("train"), (Indices{0, 1, 3}));
  EXPECT_EQ(excel.digest, clean.digest);
  EXPECT_EQ(excel.classes, clean.classes);
  EXPECT_EQ(excel.predefined_splits, clean.predefined_splits);
}

TEST_F(CustomDataset, CsvDialectsGiveSameClip) {
  EXPECT_EQ(parse_as_first_clip(
                "frame,x0,y0,x1,y1,x2,y2\r\n0,1,2,3,4,5,6\r\n1\r\n2,7,8,9,10,11,12.5\r\n"),
            kFirstClipValues);
  EXPECT_EQ(parse_as_first_clip(",0,1,2,3,4,5\n0,1,2,3,4,5,6\n1,7,8,9,10,11,1.25E1\n"),
            kFirstClipValues);
  EXPECT_EQ(parse_as_first_clip("1;2;3;4;5;6\n\n7,0;8;9;10;11;12,5;\n"), kFirstClipValues);
  EXPECT_EQ(parse_as_first_clip("A.x\tB.x\tC.x\tA.y\tB.y\tC.y\tTime "
                                "(s)\n1\t3\t5\t2\t4\t6\t0.1\n7\t9\t11\t8\t10\t12.5\t0.2\n"),
            kFirstClipValues);
  EXPECT_EQ(
      parse_as_first_clip("class,x1,y1,x2,y2,x3,y3\nwave,1,2,3,4,5,6\nwave,7,8,9,10,11,12.5\n"),
      kFirstClipValues);
  EXPECT_EQ(parse_as_first_clip("y0,x0,y1,x1,y2,x2\n2,1,4,3,6,5\n"), (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(parse_as_first_clip("x1,y1,x10,y10,x2,y2\n1,2,5,6,3,4\n"), (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(parse_as_first_clip("1,2,,4,NaN,6\n"), (Values{1, 2, 0, 0, 0, 0}));
}

TEST_F(CustomDataset, PersonAndChannelCountsAreInferredOnlyIfUnambiguous) {
  const auto write_clip = [](int persons, int joints, const Strings& axes, bool header) {
    std::string names = "frame", row;
    for (int joint = 0; joint < persons * joints; ++joint) {
      for (const std::string& axis : axes) names += fmt::format(",{}{}", axis, joint % joints);
      for (size_t axis = 0; axis < axes.size(); ++axis) row += ",0.5";
    }
    write_file("own/c.csv", fmt::format("{0}0{1}\n1{1}\n2{1}\n", header ? names + "\n" : "", row));
  };
  const auto describe_shape = [&](const Strings& overrides) {
    const Dataset dataset = load_dataset("own", overrides);
    return fmt::format("{} {} {}", dataset.persons, dataset.layout.name, dataset.channels);
  };
  write_file("own/manifest.csv", "path\nc.csv\n");
  write_file("own/manifest.bak.csv", "path\nmissing.csv\n");
  write_clip(2, 17, {"x", "y", "conf"}, /*header=*/true);
  EXPECT_EQ(describe_shape({}), "2 coco 3");
  write_clip(2, 17, {"x", "y", "conf"}, /*header=*/false);
  EXPECT_THAT(get_load_error("own", {"layout=coco"}), HasSubstr("set data.format.channels"));
  write_clip(1, 33, {"x", "y", "z"}, /*header=*/false);
  EXPECT_EQ(describe_shape({}), "1 mediapipe 3");
  write_clip(2, 33, {"x", "y", "z", "v"}, /*header=*/false);
  EXPECT_EQ(describe_shape({"layout=mediapipe"}), "2 mediapipe 4");
  write_clip(1, 24, {"x", "y", "z"}, /*header=*/true);
  EXPECT_THAT(get_load_error("own"), HasSubstr("fit no built-in layout"));
}

TEST_F(CustomDataset, ClipWithMinorityShapeIsSkippedEvenIfFirst) {
  write_file("clips/a.csv", "1,2,3,4,5,6,7,8,9\n");
  EXPECT_EQ(load_dataset("clean.csv", {kArmLayout, "skip_damaged=true"}).clips.size(), 3);
}

TEST_F(CustomDataset, ErrorsLocateInvalidRowsAndClips) {
  const auto get_manifest_error = [&](const std::string& manifest) {
    write_file("bad.csv", manifest);
    return get_load_error("bad.csv", {kArmLayout});
  };
  EXPECT_THAT(get_manifest_error("file,label\na,b\n"),
              HasSubstr("bad.csv:1: expected a header with path"));
  EXPECT_THAT(get_manifest_error("path,split\nclips/a.csv,tset\n"),
              HasSubstr("bad.csv:2: the split must be"));
  EXPECT_THAT(get_manifest_error("path\nclips/a.csv\nclips\\a.csv\n"),
              HasSubstr("bad.csv:3: clips/a.csv is already on line 2"));
  EXPECT_THAT(get_manifest_error("path,label\na,Wave\nb,wave\n"),
              HasSubstr("bad.csv:3: the label \"wave\" differs only in letter case"));
  EXPECT_THAT(get_manifest_error("path,subject\na,1\nb,\uff11\n"),
              HasSubstr("letter case or width"));
  EXPECT_THAT(get_manifest_error("path,label,take\na,x,1\nb,y,1\n"),
              HasSubstr("bad.csv:3: the take \"1\" has another label"));
  EXPECT_THAT(get_manifest_error("path,label\na,#REF!\n"),
              HasSubstr("bad.csv:2: #REF! is a spreadsheet error"));
  EXPECT_THAT(get_manifest_error("path,label\na,caf\xe9\n"),
              HasSubstr("bad.csv:2: this is not UTF-8"));

  write_file("clips/b.csv", "1,2,3,4,5,6\n1,2,x,4,5,6\n");
  write_file("clips/d.csv", "1,2,3,4,5,6,7,8,9\n");
  const std::string message =
      get_manifest_error("path\nclips/none.csv\nclips/a.csv\nclips/b.csv\nclips/d.csv\n");
  EXPECT_THAT(message, testing::ContainsRegex("bad.csv:2: .*none.csv: no such file"));
  EXPECT_THAT(message, HasSubstr("b.csv:2: expected a number in column 3"));
  EXPECT_THAT(message, HasSubstr("d.csv: expected 3 joints with 2 channels"));
}

TEST_F(CustomDataset, NpyHeaderShapeIsValidatedAgainstFileSize) {
  const std::string header =
      "{'descr': '<f4', 'fortran_order': False, 'shape': (900000000, 3, 2), }";
  write_file("huge.npy", std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) +
                             '\0' + header);
  write_file("huge.csv", "path\nhuge.npy\n");
  EXPECT_THAT(get_load_error("huge.csv", {kArmLayout}),
              HasSubstr("needs 21600000000 bytes, but there are 0"));
}

TEST_F(CustomDataset, LayoutErrorsReportExpectedAndActualValues) {
  EXPECT_THAT(get_load_error(get_fixture_path("manifest"), {"layout=coco"}),
              HasSubstr("the layout coco has 17 joints, but the data has 25"));
  EXPECT_THAT(get_load_error("clean.csv"),
              HasSubstr("its 6 columns of numbers fit no built-in layout"));
  EXPECT_THAT(get_load_error("clean.csv", {"layout=mediapip"}),
              HasSubstr("did you mean \"mediapipe\""));
  write_file("wrong.yaml", "joints: 3\nbones:\n  - [1, 3]\n");
  EXPECT_THAT(get_load_error("clean.csv", {"layout=wrong.yaml"}),
              HasSubstr("wrong.yaml:3:9: there is no joint 3; the 3 joints are indexed from 0"));
}

TEST_F(CustomDataset, BuiltInLayoutsAreTreesWithThePublishedBones) {
  const auto to_one_based = [](std::vector<int32_t> joints) {
    for (int32_t& joint : joints) ++joint;
    return joints;
  };
  EXPECT_EQ(to_one_based(load_layout("ntu").parents),
            (std::vector{2,  21, 21, 3, 21, 5,  6,  7,  21, 9, 10, 11, 1,
                         13, 14, 15, 1, 17, 18, 19, 21, 23, 8, 25, 12}));
  EXPECT_EQ(to_one_based(load_layout("nw_ucla").parents),
            (std::vector{2, 3, 3, 3, 3, 5, 6, 7, 3, 9, 10, 11, 1, 13, 14, 15, 1, 17, 18, 19}));
  for (const std::string& name : get_builtin_layout_names()) {
    const Layout layout = load_layout(name);
    int32_t joint = 0;
    EXPECT_EQ(
        std::ranges::count_if(layout.parents, [&](int32_t parent) { return parent == joint++; }), 1)
        << name;
    EXPECT_EQ(layout.mirrors[layout.shoulders[0][0]], layout.shoulders[1][0]) << name;
    EXPECT_EQ(layout.part_names.size(), 5) << name;
  }
}

TEST_F(CustomDataset, ComponentsTrainOnCustomLayoutOrReportMissingFields) {
  write_experiment(
      "data: {format: manifest, path: clean.csv, layout: arm.yaml, stream: bone}\nmodel: "
      "{view_selector: sap}\n"
      "train: {augment: [temporal_subgraph, crop_resize, frame_sampling, node_dropping, "
      "node_perturbation, view_rotation, shear]}\n");
  expect_success({"run", "e.yaml"});
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--set", "train.partitions=[spatial]"}),
              HasSubstr("the layout names no body parts"));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--set", "data.align=true"}),
              HasSubstr("which the layout arm does not define"));
  expect_success({"run", "e.yaml", "--set", "data.split=none", "--set", "evaluate=[]"});
}

TEST_F(CustomDataset, ListSplitSelectsClipsByNameAndAffectsDigest) {
  write_file("test.txt", "b\r\n\r\nclips\\d.csv\r\n");
  const Strings list_overrides{kArmLayout, "split={use: list, test: test.txt}"};
  const Split before = load_split("clean.csv", list_overrides);
  EXPECT_EQ(before.test, (Indices{1, 3}));
  EXPECT_EQ(before.train, (Indices{2})) << "clip a is dropped: it has the same take as test clip b";
  write_file("test.txt", "clips/b.csv\rclips/d.csv\r");
  EXPECT_EQ(load_split("clean.csv", list_overrides).test, before.test);
  write_file("test.txt", "\"clips/b.csv\",\n,\nd;\n");
  EXPECT_EQ(load_split("clean.csv", list_overrides).test, before.test);
  write_file("test.txt", "clips/b.csv clips/d.csv\n");
  EXPECT_THAT(get_load_error("clean.csv", list_overrides), HasSubstr("names several clips"));
  write_file("test.txt", "b\n");
  EXPECT_NE(load_split("clean.csv", list_overrides).compute_digest(), before.compute_digest());
  write_file("test.txt", "b\nnobody\n");
  EXPECT_THAT(get_load_error("clean.csv", list_overrides),
              HasSubstr("test.txt:2: no clip is called \"nobody\""));
}

TEST_F(CustomDataset, ValidationUsesOnlyTrainingSplit) {
  write_ntu_dataset("ntu");
  const Dataset dataset = load_dataset("ntu");
  for (const auto& [group_name, field] : {std::pair("subject", &ClipInfo::subject),
                                          {"view", &ClipInfo::view},
                                          {"take", &ClipInfo::take}}) {
    const Split dataset_split = load_split(
        "ntu", {"split=xview", "validation=0.5", std::string("validate_by=") + group_name});
    ASSERT_EQ(dataset_split.train.size(), 4);
    ASSERT_EQ(dataset_split.test.size(), 4);
    for (const int64_t validation_clip : dataset_split.test) {
      EXPECT_NE(dataset.clips[validation_clip].view, "1");
      for (const int64_t training_clip : dataset_split.train)
        EXPECT_NE(dataset.clips[validation_clip].*field, dataset.clips[training_clip].*field);
    }
  }
}

TEST_F(CustomDataset, ZeroJointOfCenteredPoseIsPresent) {
  const Values clip = parse_as_first_clip("0,0,-1,2,3,-4\n0,0,1,2,3,4\n");
  EXPECT_NE(clip[0], 0);
  EXPECT_NEAR(clip[0], 0, 1e-9);
  EXPECT_EQ(clip[6], 0) << "the second pose is not centered, so its zero joint is missing";
}

}  // namespace
}  // namespace skelbench
