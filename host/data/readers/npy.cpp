// Reads the arrays of ST-GCN, 2s-AGCN and Shift-GCN, such as train_data.npy with train_label.pkl.
#include "parsers/npy.hpp"

#include <algorithm>

#include "data/poses.hpp"
#include "data/readers/readers.hpp"
#include "parsers/pickle.hpp"

namespace skelbench {
namespace {

/// Zeroes the repetitions of a clip that was looped to fill its array.
void remove_loop_padding(RawClip& clip, int64_t joints, int64_t channels) {
  const Poses poses{clip.values.data(), clip.persons, clip.frames, joints, channels};
  const auto has_period = [&](int64_t period, int64_t persons) {
    for (int64_t person = 0; person < persons; ++person) {
      for (int64_t frame = period; frame < poses.frames; ++frame) {
        if (!std::ranges::equal(poses.get_pose(person, frame),
                                poses.get_pose(person, frame - period)))
          return false;
      }
    }
    return true;
  };
  // Detects the period from person 0 only, because each person was looped separately. If person 0
  // is identical in every frame, compares all persons.
  const int64_t compared_persons =
      poses.persons > 0 && has_period(1, 1) ? poses.persons : std::min<int64_t>(1, poses.persons);
  int64_t period = 1;
  while (period < poses.frames && !has_period(period, compared_persons)) ++period;
  for (int64_t person = 0; person < poses.persons; ++person) {
    for (int64_t frame = period; frame < poses.frames; ++frame)
      std::ranges::fill(poses.get_pose(person, frame), 0.0F);
  }
}

struct SplitFiles {
  std::string name, array_file, label_file;
};

void import_split(const SplitFiles& split,
                  std::optional<std::pair<int64_t, int64_t>>& joint_and_channel_counts,
                  Importer& importer) {
  const MappedFile mapping(split.array_file);
  const Array array =
      with_file_context(split.array_file, [&] { return parse_npy(mapping.bytes()); });
  if (array.rank() != 5) {
    throw InputError("{}: expected (clips, channels, frames, joints, persons), but the shape is {}",
                     split.array_file, array.format_shape());
  }
  if (!fs::exists(split.label_file))
    throw InputError("{}: no such file; it holds the labels of {}", split.label_file,
                     split.array_file);
  const std::string label_bytes = read_file(split.label_file);
  const auto [names, labels] = with_file_context(split.label_file, [&] {
    const Pickle pickle(label_bytes);
    const auto& pair = pickle.root().to_list();
    if (pair.size() != 2) throw ParseError(0, "expected (names, labels)");
    return std::pair(pair[0]->to_strings(), pair[1]->to_integers());
  });
  if (names.size() != labels.size() || std::ssize(names) != array.shape()[0]) {
    throw InputError("{}: {} names and {} labels, but {} has {} clips", split.label_file,
                     names.size(), labels.size(), split.array_file, array.shape()[0]);
  }
  if (!joint_and_channel_counts) {
    joint_and_channel_counts = {array.shape()[3], array.shape()[1]};
    importer.set_format(LayoutHints{joint_and_channel_counts->first,
                                    joint_and_channel_counts->second, 0,
                                    names.empty() ? "" : names[0]});
  }
  const auto [joints, channels] = *joint_and_channel_counts;
  importer.import_items(names.size(), [&](size_t index, const Importer::Emit& emit) {
    RawClip clip;
    set_clip_name(clip, names[index]);
    clip.predefined_splits.push_back(split.name);
    with_file_context(split.array_file + ": " + clip.name, [&] {
      clip.label = validate_label(labels[index]);
      fill_clip(clip, array[index], {3, 1, 2, 0}, joints, channels);
    });
    remove_loop_padding(clip, joints, channels);
    emit(std::move(clip));
  });
}

DataSource find_npy_source(const SourceQuery& query) {
  const fs::path directory =
      has_extension(query.path.native(), ".npy") ? query.path.parent_path() : query.path;
  std::vector<SplitFiles> splits;
  DataSource source;
  for (const std::string name : {"train", "val", "test"}) {
    for (const char* suffix : {"_data_joint.npy", "_data.npy"}) {
      if (!fs::is_regular_file(directory / (name + suffix))) continue;
      const SplitFiles& split =
          splits.emplace_back(name, directory / (name + suffix), directory / (name + "_label.pkl"));
      source.files.insert(source.files.end(), {split.array_file, split.label_file});
      break;
    }
  }
  // A path to another array, such as the bone stream's, must not resolve to the joint arrays in the
  // same directory.
  if (directory != query.path && std::ranges::count(source.files, query.path.native()) == 0)
    return {};
  source.read = [splits](Importer& importer) {
    std::optional<std::pair<int64_t, int64_t>> joint_and_channel_counts;
    for (const SplitFiles& split : splits) import_split(split, joint_and_channel_counts, importer);
  };
  return source;
}

}  // namespace

DataFormat make_npy_format() {
  return {.declaration = {"format", "npy", "The arrays of ST-GCN, 2s-AGCN and Shift-GCN"},
          .find_source = find_npy_source,
          .file_description =
              "a directory with train_data.npy or train_data_joint.npy and train_label.pkl, and "
              "the same "
              "for val",
          .persons = 2};
}

}  // namespace skelbench
