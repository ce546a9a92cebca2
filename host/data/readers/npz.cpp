// Reads CTR-GCN's .npz archive, which has the arrays x_train, y_train, x_test and y_test. They are
// streamed, because they can exceed 4 GiB.
#include <algorithm>

#include "data/archive.hpp"
#include "data/readers/npz_names.hpp"
#include "data/readers/readers.hpp"
#include "parsers/npy.hpp"
#include "parsers/ntu_text.hpp"

namespace skelbench {
namespace {

size_t find_member(const Archive& archive, const std::string& name) {
  const auto found = std::ranges::find(archive.get_member_names(), name + ".npy");
  if (found == archive.get_member_names().end())
    throw ParseError(0, "it has no array named {}", name);
  return found - archive.get_member_names().begin();
}

/// Calls visit(index, row) for each row of the array `name`, unless `visit` is null. Returns the
/// array's header.
Array for_each_row(Archive& archive, const std::string& name,
                   const std::function<void(int64_t, const Array&)>& visit) {
  std::optional<Array> header;
  archive.open_member(find_member(archive, name), [&](const Archive::Reader& read) {
    const Array& array = header.emplace(parse_npy_header(read));
    if (array.rank() == 0 || !array.is_row_major())
      throw ParseError(0, "{} must have a row for each clip, in C order", name);
    if (!visit) return;
    for (int64_t index = 0; index < array.shape()[0]; ++index) {
      Array row = array[index];
      if (row.byte_count() == 0 || row.byte_count() > 8 * kMaxClipValues)
        throw ParseError(0, "{} cannot have the shape {}", name, array.format_shape());
      const std::string bytes = read(row.byte_count());
      row.set_bytes(bytes);
      visit(index, row);
    }
    read(1);  // libzip verifies the CRC when it reaches the end
  });
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): open_member() calls back or throws
  return header.value();
}

/// Returns the labels in the array `name`, whose rows are one-hot vectors or integers.
std::vector<int> read_labels(Archive& archive, const std::string& name) {
  std::vector<int> labels;
  for_each_row(archive, name, [&](int64_t, const Array& row) {
    const std::vector<float> values = row.to_floats();
    const auto maximum = std::ranges::max_element(values);
    labels.push_back(validate_label(values.size() == 1 ? values[0]
                                    : *maximum > 0     ? maximum - values.begin()
                                                       : -1));
  });
  return labels;
}

void import_archive(const std::vector<std::string>& name_files, const std::string& file,
                    Importer& importer) {
  Archive archive(file);
  const std::array<std::string, 2> split_names{"train", "test"};
  const std::array labels{read_labels(archive, "y_train"), read_labels(archive, "y_test")};
  std::vector<int> all_labels = labels[0];
  all_labels.insert(all_labels.end(), labels[1].begin(), labels[1].end());
  const std::vector<std::string> names =
      name_files.empty() ? std::vector<std::string>()
                         : read_row_names(name_files, file, all_labels, labels[0].size());
  const std::optional<Layout>& layout = importer.get_selected_layout();
  const int64_t joints = layout ? std::ssize(layout->joints) : kKinectJointCount;
  for (const int split_index : {0, 1}) {
    const Array array = for_each_row(archive, "x_" + split_names[split_index], nullptr);
    const bool has_valid_shape = array.rank() == 3 && array.shape()[2] % (3 * joints) == 0;
    if (array.shape()[0] != std::ssize(labels[split_index]) ||
        (!has_valid_shape && !labels[split_index].empty())) {
      throw ParseError(0, "expected x_{} to be ({}, frames, persons * {} * 3), but its shape is {}",
                       split_names[split_index], labels[split_index].size(), joints,
                       array.format_shape());
    }
  }

  importer.set_format(joints, 3, "ntu");
  const auto read_split = [&](size_t split_index, const Importer::Emit& emit) {
    for_each_row(archive, "x_" + split_names[split_index], [&](int64_t index, const Array& row) {
      RawClip clip;
      set_clip_name(clip, names.empty() ? fmt::format("{}{}", split_names[split_index], index)
                                        : names[split_index * labels[0].size() + index]);
      clip.predefined_splits.push_back(split_names[split_index]);
      clip.label = labels[split_index][index];
      fill_clip(clip, row.reshape({row.shape()[0], row.shape()[1] / (3 * joints), joints, 3}),
                {1, 0, 2, 3}, joints, 3);
      emit(std::move(clip));
    });
  };
  importer.import_items(
      2,
      [&](size_t split_index, const Importer::Emit& emit) {
        with_file_context(file + ": x_" + split_names[split_index],
                          [&] { read_split(split_index, emit); });
      },
      all_labels.size());
}

DataSource find_npz_source(const SourceQuery& query) {
  const std::vector<std::string> names = query.config.format.options.at("names");
  DataSource source = make_single_file_source(find_files_with_extension(query, ".npz"),
                                              std::bind_front(import_archive, names));
  if (!source.files.empty()) source.files.insert(source.files.end(), names.begin(), names.end());
  return source;
}

}  // namespace

DataFormat make_npz_format() {
  return {.declaration = {"format",
                          "npz",
                          "The .npz archive that CTR-GCN's preprocessing writes",
                          {Option::path(
                              "names",
                              "Two text files with the training and the test clip names, or "
                              "CTR-GCN's single list of names; used to group the clips by take",
                              Json::array())}},
          .find_source = find_npz_source,
          .file_description = "a .npz file with x_train, y_train, x_test and y_test",
          .persons = 2,
          .takes_hint = " (an npz has no clip names; give them in data.format.names)"};
}

}  // namespace skelbench
