#pragma once

#include <fmt/ranges.h>

#include "data/archive.hpp"
#include "data/formats.hpp"
#include "data/split.hpp"
#include "experiment/resolve.hpp"
#include "support/workspace.hpp"
#include "yaml/reader.hpp"

namespace skelbench {

using Values = std::vector<float>;

/// One of the twelve synthetic clips that tests/fixtures/make.py writes.
struct SyntheticClip {
  explicit SyntheticClip(int index)
      : camera(1 + index / 4),
        performer(index % 4 < 2 ? 1 : 3),
        label(index % 2),
        persons(index % 4 == 0 ? 2 : 1),
        frames(3 + index % 3),
        name(fmt::format("S001C00{}P00{}R001A00{}", camera, performer, label + 1)) {
    for (int person = 0; person < persons; ++person) {
      for (int frame = 0; frame < frames; ++frame) {
        for (int joint = 0; joint < 25; ++joint) {
          for (int axis = 0; axis < 3; ++axis) {
            values.push_back((1 + 7 * index + 3 * joint + 40 * axis + 100 * person +
                              frame * (2 - person) * (1 + joint % 3)) /
                             64.0F);
          }
        }
      }
    }
  }

  Values get_pose(int person, int frame) const {
    if (person >= persons) return Values(75);
    const auto first = values.begin() + int64_t{75} * (person * frames + frame);
    return {first, first + 75};
  }

  int camera, performer, label, persons, frames;
  std::string name;
  Values values;
};

/// Returns the .skeleton text of one body (a tracked person) in one frame, with tracking id `id`.
inline std::string format_ntu_body(uint64_t id, const Values& pose) {
  std::string text = fmt::format("{} 0 1 1 1 1 0 0.02 -0.05 2\n25\n", id);
  for (size_t i = 0; i < 75; i += 3) {
    text += fmt::format("{} {} {} 277.4 191.8 NaN NaN -0.2 5.3E-02 0.9 -0.1 2\n", pose[i],
                        pose[i + 1], pose[i + 2]);
  }
  return text;
}

/// Returns `clip` as .skeleton text. The body order alternates between frames, and the tracking ids
/// are so large that they would collide if parsed as doubles.
inline std::string format_ntu_file(const SyntheticClip& clip) {
  std::string text = fmt::format("{}\n", clip.frames);
  for (int frame = 0; frame < clip.frames; ++frame) {
    text += fmt::format("{}\n", clip.persons);
    for (int slot = 0; slot < clip.persons; ++slot) {
      const int person = (slot + frame + 1) % clip.persons;
      text += format_ntu_body(72057594037931101 + person, clip.get_pose(person, frame));
    }
  }
  return text;
}

inline fs::path get_fixture_path(const std::string& name) {
  return get_source_directory() / "tests" / "fixtures" / name;
}

class DatasetFixture : public Workspace {
 protected:
  /// Resolves the `data` section. `overrides` are --set arguments without the "data." prefix.
  Json make_data_settings(const fs::path& path, const Strings& overrides) {
    Node root = get_default_settings();
    root.location = SourceLocation::from_description("test");
    assign_setting(root, "data.path", Node::scalar(path, root.location), root.location);
    const Json default_settings = resolve_settings(root, registry).at("data");
    Strings assignments{"format=" + DataFiles(default_settings).detect_format(default_settings)};
    assignments.insert(assignments.end(), overrides.begin(), overrides.end());
    for (const std::string& text : assignments) {
      const Override assignment("data." + text);
      assign_setting(root, assignment.key, assignment.value, assignment.value.location);
    }
    return resolve_settings(root, registry).at("data");
  }

  Dataset load_dataset(const fs::path& path, const Strings& overrides = {}) {
    return open_dataset(make_data_settings(path, overrides));
  }

  Split load_split(const fs::path& path, const Strings& overrides) {
    return split_dataset(load_dataset(path, overrides), make_data_settings(path, overrides));
  }

  /// Returns the message of the InputError that opening or splitting the dataset throws.
  std::string get_load_error(const fs::path& path, const Strings& overrides = {}) {
    try {
      load_split(path, overrides);
    } catch (const InputError& error) {
      return error.what();
    }
    return "no InputError was thrown";
  }

  static Values get_clip_values(const Dataset& dataset, size_t clip) {
    const auto span = dataset.get_values(dataset.clips.at(clip));
    return {span.begin(), span.end()};
  }

  static std::string read_zip_member(const fs::path& file, const std::string& name) {
    Archive archive(file);
    std::string bytes;
    archive.open_member(
        std::ranges::find(archive.get_member_names(), name) - archive.get_member_names().begin(),
        [&](const Archive::Reader& read) { bytes = read(SIZE_MAX); });
    return bytes;
  }

  static void write_ntu_dataset(const fs::path& directory) {
    for (int index = 0; index < 12; ++index)
      write_file(directory / (SyntheticClip(index).name + ".skeleton"),
                 format_ntu_file(SyntheticClip(index)));
  }

  PluginRegistry registry = create_registry({});
};

}  // namespace skelbench
