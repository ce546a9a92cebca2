// Tests matching the rows of a CTR-GCN .npz file to a list of clip names.
#include "base/hash.hpp"
#include "data/archive.hpp"
#include "data_fixture.hpp"
#include "parsers/npy.hpp"

namespace skelbench {
namespace {

class NpzNames : public DatasetFixture {
 protected:
  /// Generates sorted names, like CTR-GCN's skes_available_name.txt. NTU's xsub split trains on
  /// performers 1 and 4, and tests on 3.
  NpzNames() {
    for (int index = 0; index < 2 * 3 * 3 * 3; ++index) {
      names.push_back(fmt::format("S00{}C00{}P00{}R001A00{}", 1 + index / 27, 1 + index / 9 % 3,
                                  "134"[index / 3 % 3], 1 + index % 3));
    }
  }

  /// Returns the names that contain each of `field_values`, grouped by value, which is the row
  /// order that CTR-GCN's preprocessing produces.
  Strings select_names(const Strings& field_values) const {
    Strings selected;
    for (const std::string& value : field_values) {
      std::ranges::copy_if(names, std::back_inserter(selected),
                           [&](const std::string& name) { return name.contains(value); });
    }
    return selected;
  }

  /// Writes data.npz with one row per name in `train` and `test`. Every value in a row is 1 plus
  /// the index of the row's name in `names`.
  void write_npz(const Strings& train, const Strings& test) const {
    std::map<std::string, std::string> members;
    for (const auto& [split_name, rows] : {std::pair("train", train), {"test", test}}) {
      Values x, y;
      for (const std::string& name : rows) {
        x.insert(x.end(), 150, 1 + (std::ranges::find(names, name) - names.begin()));
        for (const char action : {'1', '2', '3'}) y.push_back(name.back() == action ? 1 : 0);
      }
      members[fmt::format("x_{}.npy", split_name)] =
          encode_npy("<f4", {std::ssize(rows), 1, 150}, as_byte_view(std::span(x)));
      members[fmt::format("y_{}.npy", split_name)] =
          encode_npy("<f4", {std::ssize(rows), 3}, as_byte_view(std::span(y)));
    }
    write_archive("data.npz", members);
  }

  static void write_names(const std::string& file, const Strings& lines) {
    write_file(file, fmt::format("{}\r\n", fmt::join(lines, "\r\n")));
  }

  void expect_paired_rows(const std::string& name_files) {
    const Dataset dataset = load_dataset("data.npz", {"format.names=" + name_files});
    ASSERT_EQ(dataset.clips.size(), names.size());
    for (size_t row = 0; row < names.size(); ++row)
      EXPECT_EQ(dataset.clips[row].name, names.at(get_clip_values(dataset, row)[0] - 1));
  }

  Strings names;
};

TEST_F(NpzNames, CtrGcnNameListIsReorderedToMatchRows) {
  // As in NTU, some clips are missing, so that the labels are not periodic.
  for (const int index : {40, 21, 4}) names.erase(names.begin() + index);
  write_names("names.txt", names);
  for (const auto& [train, test] : {std::pair<Strings, Strings>{{"P001", "P004"}, {"P003"}},
                                    {{"C002", "C003"}, {"C001"}},
                                    {{"S002"}, {"S001"}}}) {
    SCOPED_TRACE(test[0]);
    write_npz(select_names(train), select_names(test));
    expect_paired_rows("names.txt");
  }
}

TEST_F(NpzNames, AmbiguousOrderRequiresSeparateTrainAndTestLists) {
  const Strings train = select_names({"C002", "C003"}), test = select_names({"C001"});
  write_npz(train, test);
  write_names("names.txt", names);
  EXPECT_THAT(get_load_error("data.npz", {"format.names=names.txt"}),
              HasSubstr("names.txt: the order of the names is ambiguous"));
  write_names("train.txt", train);
  write_names("test.txt", test);
  expect_paired_rows("[train.txt, test.txt]");
}

TEST_F(NpzNames, MismatchedOrDuplicateNameIsRejected) {
  write_npz({names.begin(), names.begin() + 50}, {names.begin() + 50, names.end()});
  write_names("names.txt", names);
  expect_paired_rows("names.txt");

  std::swap(names[51], names[52]);
  write_names("names.txt", names);
  EXPECT_THAT(get_load_error("data.npz", {"format.names=names.txt"}),
              HasSubstr("names.txt:52: S002C003P004R001A002 is paired with row 1 of y_test"));
  names[1] = names[0];
  write_names("names.txt", names);
  EXPECT_THAT(get_load_error("data.npz", {"format.names=names.txt"}),
              HasSubstr("names.txt:2: S001C001P001R001A001 is also at"));
}

}  // namespace
}  // namespace skelbench
