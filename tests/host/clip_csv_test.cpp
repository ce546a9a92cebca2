// Tests how the header of a clip CSV determines its joints, dimensions and persons.
#include <rapidcheck.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "base/random.hpp"
#include "data_fixture.hpp"

namespace skelbench {
namespace {

class ClipCsv : public DatasetFixture {
 protected:
  ClipCsv() {
    write_file("arms.yaml", "joints: [neck, left_hand, right_hand]\n");
    write_file("manifest.csv", "path\na.csv\n");
  }

  Dataset open_clip(const std::string& csv, const Strings& overrides = {kArmsLayout}) {
    write_file("a.csv", csv);
    fs::remove_all("cache/data");
    return load_dataset("manifest.csv", overrides);
  }

  Values read_values(const std::string& csv) { return get_clip_values(open_clip(csv), 0); }

  std::string get_error(const std::string& csv, const Strings& overrides = {kArmsLayout}) {
    write_file("a.csv", csv);
    fs::remove_all("cache/data");
    return get_load_error("manifest.csv", overrides);
  }

  /// Returns a CSV with a header and one frame, in which every value is 0.5.
  static std::string make_csv(const Strings& joints, const Strings& channels) {
    Strings names;
    for (const std::string& joint : joints) {
      for (const std::string& channel : channels)
        names.push_back(fmt::format("{}_{}", joint, channel));
    }
    return fmt::format("{}\n{}\n", fmt::join(names, ","),
                       fmt::join(Values(names.size(), 0.5), ","));
  }

  static Strings make_numbered_joint_names(int count, int first = 0) {
    Strings joints;
    for (int joint = 0; joint < count; ++joint) joints.push_back(fmt::format("j{}", first + joint));
    return joints;
  }

  std::string describe_clip(const std::string& csv, const Strings& overrides = {}) {
    const Dataset dataset = open_clip(csv, overrides);
    return fmt::format("{} {}D {}", dataset.layout.name, dataset.dimensions, dataset.channels);
  }

  static constexpr const char* kArmsLayout = "layout=arms.yaml";
  const std::string kHeader = "x0,y0,x1,y1,x2,y2\n";
  const Values kPose{1, 2, 3, 4, 5, 6};
};

TEST_F(ClipCsv, HeaderAxesDetermineDimensions) {
  const std::string csv_with_scores =
      make_csv(make_numbered_joint_names(33), {"x", "y", "visibility"});
  EXPECT_EQ(describe_clip(csv_with_scores), "mediapipe 2D 3");
  EXPECT_EQ(describe_clip(csv_with_scores, {"layout=mediapipe"}), "mediapipe 2D 3");
  EXPECT_THAT(get_error(csv_with_scores, {"dimensions=3"}), HasSubstr("the data has only x and y"));
  EXPECT_THAT(get_error(csv_with_scores, {"format.channels=2"}), HasSubstr("the header names 3"));
  const std::string csv_3d = make_csv(make_numbered_joint_names(17), {"x", "y", "z"});
  EXPECT_EQ(describe_clip(csv_3d, {"layout=coco"}), "coco 3D 3");
  EXPECT_EQ(describe_clip(csv_3d, {"layout=coco", "dimensions=2"}), "coco 2D 3");

  write_file("manifest.csv", "path\na.csv\nb.csv\nc.csv\n");
  for (const char* file : {"b.csv", "c.csv"})
    write_file(file, make_csv(make_numbered_joint_names(33), {"x", "y", "z"}));
  EXPECT_THAT(get_error(csv_with_scores, {}),
              HasSubstr("a.csv: expected 3 coordinates for each joint"));
}

TEST_F(ClipCsv, LayoutIsInferredOnlyIfUnambiguous) {
  EXPECT_EQ(describe_clip(make_csv(make_numbered_joint_names(25), {"x", "y", "confidence"})),
            "body25 2D 3");
  for (const int count : {20, 25}) {
    const std::string csv = make_csv(make_numbered_joint_names(count), {"x", "y", "z"});
    EXPECT_THAT(get_error(csv, {}), HasSubstr("joints fit more than one layout"));
    EXPECT_THAT(get_error(csv.substr(csv.find('\n')), {}), HasSubstr("fit more than one layout"));
  }
  for (const Layout& layout : get_builtin_layouts()) {
    EXPECT_EQ(describe_clip(make_csv(layout.joints, {"x", "y", "z"})), layout.name + " 3D 3");
  }
  Strings other_names;
  for (char character = 'a'; character < 'a' + 17; ++character)
    other_names.emplace_back(2, character);
  for (const std::string& csv :
       {make_csv(make_numbered_joint_names(17), {"x", "y", "z"}),
        make_csv(make_numbered_joint_names(34), {"x", "y"}),
        make_csv(make_numbered_joint_names(17, 11), {"x", "y"}), make_csv(other_names, {"x", "y"})})
    EXPECT_THAT(get_error(csv, {}), HasSubstr("fit no built-in layout")) << csv;
  EXPECT_THAT(get_error(make_csv(make_numbered_joint_names(34), {"x", "y"}), {"layout=coco"}),
              HasSubstr("the layout coco has 17 joints, but the header names 34"));

  EXPECT_EQ(describe_clip(fmt::format("{}", fmt::join(Values(51, 0.5), ","))), "coco 2D 3");
  EXPECT_THAT(get_error(fmt::format("{}", fmt::join(Values(51, -0.5), ",")), {}),
              HasSubstr("values such as -0.5, which is not a confidence score"));
}

TEST_F(ClipCsv, PropertyColumnAndRowOrderDoesNotChangeClip) {
  const Strings joints = load_layout("coco").joints, channels{"x", "y", "score"};
  constexpr int kPersonCount = 2, kFrameCount = 3, kColumnCount = 51;
  Values expected(size_t{kPersonCount} * kFrameCount * kColumnCount);
  std::iota(expected.begin(), expected.end(), 1.0F);
  EXPECT_TRUE(rc::check([&](uint64_t seed) {
    Random random(Seed{seed});
    const Indices columns = random.permutation(kColumnCount);
    const int64_t header_style = random.permutation(4)[0];
    std::string csv = "track_id,frame";
    for (const int64_t column : columns) {
      const std::string &joint = joints[column / 3], &channel = channels[column % 3];
      csv += "," +
             Strings{fmt::format("{}_{}", joint, channel),
                     boost::to_upper_copy(fmt::format("{}.{}", channel, joint)),
                     fmt::format("{}{}", channel, column / 3 + 1),
                     fmt::format("pose {} {} (px)", boost::replace_all_copy(joint, "left_", "L "),
                                 channel)}[header_style];
    }
    for (const int64_t row : random.permutation(size_t{kPersonCount} * kFrameCount)) {
      csv += fmt::format("\n{},{}", 9 + row / kFrameCount, 8 + row % kFrameCount);
      for (const int64_t column : columns)
        csv += fmt::format(",{}", expected[row * kColumnCount + column]);
    }
    const Dataset dataset = open_clip(csv, {});
    RC_ASSERT(dataset.persons == kPersonCount);
    RC_ASSERT(get_clip_values(dataset, 0) == expected);
  }));
}

TEST_F(ClipCsv, JointNamesDetermineJointOrder) {
  for (const std::string header :
       {"HandRightX,HandRightY,NeckX,NeckY,LHandX,LHandY",
        "righthandx,righthandy,neckx,necky,lefthandx,lefthandy",
        "right hand,,neck,,left hand,\nx,y,x,y,x,y",
        "fps,30\n2_right_hand_x,2_right_hand_y,0_neck_x,0_neck_y,1_left_hand_x,1_left_hand_y"})
    EXPECT_EQ(read_values(header + "\n5,6,1,2,3,4\n"), kPose) << header;
  EXPECT_THAT(get_error(make_csv({"left_hand", "neck", "paw"}, {"x", "y"})),
              HasSubstr("\"left_hand\" is joint 0 of the header, but joint 1 of the layout arms"));
}

TEST_F(ClipCsv, JointNamesNotInLayoutMustMatchAcrossClips) {
  write_file("manifest.csv", "path\na.csv\nb.csv\n");
  write_file("b.csv", "c_x,c_y,a_x,a_y,b_x,b_y\n5,6,1,2,3,4\n");
  const Dataset dataset = open_clip("a_x,a_y,b_x,b_y,c_x,c_y\n1,2,3,4,5,6\n");
  EXPECT_EQ(get_clip_values(dataset, 0), kPose);
  EXPECT_EQ(get_clip_values(dataset, 1), kPose);
  EXPECT_THAT(get_error(make_csv({"a", "b", "d"}, {"x", "y"})),
              HasSubstr("b.csv: the header names the joint \"c\", but the other clips'"));
}

TEST_F(ClipCsv, PersonsAreIdentifiedByIdOrColumnPrefix) {
  const Dataset dataset =
      open_clip("frame,id," + kHeader + "0,2,7,7,7,7,7,7\n0,1,1,2,3,4,5,6\n1,2,8,8,8,8,8,8\n");
  EXPECT_EQ(dataset.persons, 2);
  EXPECT_EQ(get_clip_values(dataset, 0),
            (Values{1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0, 7, 7, 7, 7, 7, 7, 8, 8, 8, 8, 8, 8}));
  const std::string pose_a = "1,2,3,4,5,6\n", pose_b = "7,8,9,1,2,3\n";
  EXPECT_EQ(open_clip("id," + kHeader + "1," + pose_a + "2," + pose_b).persons, 1)
      << "an id that never repeats is a row number";
  EXPECT_EQ(open_clip("time,person," + kHeader + "0.1,a," + pose_a + "0.1,b," + pose_b + "0.2,a," +
                      pose_a)
                .persons,
            2);
  EXPECT_EQ(open_clip(make_csv({"p1_j0", "p1_j1", "p1_j2", "p2_j0", "p2_j1", "p2_j2"}, {"x", "y"}))
                .persons,
            2);
  EXPECT_THAT(get_error("frame," + kHeader + "0," + pose_a + "0," + pose_b + "1," + pose_a),
              HasSubstr("a.csv:3: frame 0 is already on line 2; if the file has several persons"));
  EXPECT_THAT(get_error("person," + kHeader + "1," + pose_a + "2," + pose_b),
              HasSubstr("add a frame column"));
  EXPECT_THAT(
      get_error("t," + kHeader + "0," + pose_a + "0," + pose_b + "1," + pose_a + "1," + pose_b),
      HasSubstr("every value of column \"t\" repeats"));
}

TEST_F(ClipCsv, ChangingLabelIsRejectedUnlessManifestSelectsOneSegment) {
  const std::string csv =
      "action," + kHeader + "sit,9,9,9,9,9,9\nwave,1,2,3,4,5,6\nstand,8,8,8,8,8,8\n";
  EXPECT_THAT(get_error(csv),
              HasSubstr("a.csv:3: column \"action\" changes from \"sit\" on line 2 to \"wave\""));
  write_file("manifest.csv", "path,start,end\na.csv,1,2\n");
  EXPECT_EQ(read_values(csv), kPose);
}

TEST_F(ClipCsv, UnrecognizedNumericColumnsAreRejected) {
  EXPECT_EQ(read_values("x right, y down\nremark," + kHeader + "good,1,2,3,4,5,6\n"), kPose);
  for (const std::string name : {"speed", "angle1", ""}) {
    EXPECT_THAT(get_error(name + "," + kHeader + "0.5,1,2,3,4,5,6\n"),
                HasSubstr("a.csv:1: column 1 (\"" + name + "\") has numbers"));
  }
  EXPECT_THAT(get_error("x0,y0,z0,x1,y1,z1,x2,y2,z2\n1,2,3mm,4,5,6mm,7,8,9mm\n"),
              HasSubstr("a.csv:2: expected a number in column 3, got \"3mm\""));
  EXPECT_THAT(get_error("x0,y0,z0,x1,y1,x2,y2,z2\n1,2,3,4,5,7,8,9\n"),
              HasSubstr("column 4 (\"x1\") has no matching z column"));
  EXPECT_THAT(get_error("1 2 3 4 5 6\n"), HasSubstr("separated by commas, semicolons or tabs"));
}

TEST_F(ClipCsv, ThousandsSeparatorsAreParsedUnlessAmbiguous) {
  const Values expected{3197, -1200.5, 1234567, 4.25, 5, 6};
  for (const char* row :
       {R"("3,197","-1,200.5","1,234,567",4.25,5,6)", "3.197;-1.200,5;1.234.567;4,25;5;6",
        "3 197;\u22121\u00a0200,5;1'234'567;4,25;5;6"})
    EXPECT_EQ(read_values(row), expected) << row;
  EXPECT_THAT(get_error(R"("3,197",2,3,4,5,6)"), HasSubstr("a.csv:1: \"3,197\" is ambiguous"));
  EXPECT_THAT(get_error("3.197;2;3;4;5;6"), HasSubstr("a.csv:1: \"3.197\" is ambiguous"));
  EXPECT_THAT(get_error("0.25;1.234.567;3;4;5;6"),
              HasSubstr("\"1.234.567\" in column 2 does not use the decimal mark '.'"));
}

TEST_F(ClipCsv, JointWithEmptyScoreIsPresent) {
  EXPECT_EQ(read_values("x0,y0,v0,x1,y1,v1,x2,y2,v2\n1,2,,3,4,,,6,\n"),
            (Values{1, 2, 0, 3, 4, 0, 0, 0, 0}));
  EXPECT_EQ(read_values("1,2,3,,4,5,6,,7,8,9,\n"), (Values{1, 2, 3, 0, 4, 5, 6, 0, 7, 8, 9, 0}));
  EXPECT_THAT(get_error("x0,y0,z0,x1,y1,z1,x2,y2,z2\n1,2,,3,4,,5,6,\n"),
              HasSubstr("\"z0\" is empty, as are all other z columns"));
}

TEST_F(ClipCsv, LayoutComparisonUsesJointNamesAndOrder) {
  const auto compare_layouts = [](const std::string& model, const std::string& other) {
    write_file("model.yaml", "joints: " + model);
    write_file("other.yaml", "joints: " + other);
    return describe_schema_difference({load_layout("model.yaml")}, {load_layout("other.yaml")});
  };
  EXPECT_EQ(compare_layouts("[hip, left_hand, right_hand]", "[Hip, HandLeft, RHand]"), "");
  EXPECT_EQ(compare_layouts("[hip, left_hand, right_hand]", "3"), "");
  EXPECT_THAT(compare_layouts("[hip, left_hand, right_hand]", "[hip, right_hand, left_hand]"),
              HasSubstr("has \"right_hand\" as joint 1, but the model takes \"left_hand\""));
  EXPECT_THAT(compare_layouts("[hip, knee]", "[neck, head]"), HasSubstr("\"neck\" as joint 0"));
  EXPECT_THAT(compare_layouts("2", "2\nbones: [[0, 1]]"), HasSubstr("has other bones"));
  write_file("other.yaml", "joints: [Hip, HandLeft, RHand]");
  EXPECT_EQ(load_layout("other.yaml").mirrors, (std::vector{0, 2, 1}));

  write_ntu_dataset("ntu");
  EXPECT_THAT(get_load_error("ntu", {"layout=body25"}),
              HasSubstr("\"neck\" is joint 1 of the layout body25, but joint 2 of this data"));
}

}  // namespace
}  // namespace skelbench
