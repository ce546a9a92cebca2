// Reads Northwestern-UCLA Multiview Action 3D, stored as one JSON file per clip.
#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <ranges>

#include "base/error.hpp"
#include "data/readers/copies.hpp"
#include "data/readers/readers.hpp"

namespace skelbench {
namespace {

constexpr size_t kJointCount = 20;
constexpr std::array kClassNames{"pick up with one hand",
                                 "pick up with two hands",
                                 "drop trash",
                                 "walk around",
                                 "sit down",
                                 "stand up",
                                 "donning",
                                 "doffing",
                                 "throw",
                                 "carry"};

/// Returns a clip with the take, subject and view parsed from a `file` name such as
/// a01_s02_e03_v01.json, or nullopt for any other name.
std::optional<RawClip> parse_name(std::string_view file) {
  static const std::string pattern = std::string(kNwUclaNamePattern) + ".json";
  if (!matches_pattern(get_file_name(file), pattern)) return std::nullopt;
  RawClip clip;
  clip.name = boost::to_lower_copy(fs::path(file).stem().string());
  clip.subject = std::to_string(std::stoi(clip.name.substr(5, 2)));
  clip.view = std::to_string(std::stoi(clip.name.substr(13, 2)));
  clip.take = clip.name.substr(0, 11);
  clip.predefined_splits = {clip.view == "3" ? "xview_test" : "xview_train"};
  return clip;
}

void parse_content(const Json& content, RawClip& clip) {
  const Json label = content.is_object() ? content.value("label", Json()) : Json();
  if (!label.is_number() || label != std::trunc(label.get<double>()) || label < 1 ||
      label > kClassNames.size()) {
    throw InputError("\"label\" must be an integer from 1 to 10, not {}", serialize_json(label));
  }
  clip.label = label.get<int>() - 1;
  read_nw_ucla_frames(content, clip);
}

Json parse_json(const std::string& text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw ParseError(0, "{}", error.what());
  }
}

/// Groups `files` by case-insensitive file name, and returns the groups sorted by that name.
std::vector<std::vector<std::string>> group_by_name(std::vector<std::string> files) {
  std::ranges::sort(files);
  std::map<std::string, std::vector<std::string>> by_name;
  for (const std::string& file : files)
    by_name[boost::to_lower_copy(std::string(get_file_name(file)))].push_back(file);
  const auto groups = std::views::values(by_name);
  return {groups.begin(), groups.end()};
}

DataSource find_nw_ucla_source(const SourceQuery& query) {
  std::vector<std::string> files;
  std::ranges::copy_if(query.files, std::back_inserter(files),
                       [](const std::string& file) { return parse_name(file).has_value(); });
  return {files, [files](Importer& importer) {
            const auto clips = group_by_name(files);
            importer.set_format(kJointCount, 3, "nw_ucla",
                                {kClassNames.begin(), kClassNames.end()});
            importer.import_items(clips.size(), [&](size_t index, const Importer::Emit& emit) {
              const std::vector<std::string>& paths = clips[index];
              RawClip clip = parse_name(paths[0]).value_or(RawClip());
              const Json content = parse_same_name_files(
                  paths, [&](size_t copy) { return read_file(paths[copy]); }, parse_json);
              try {
                parse_content(content, clip);
              } catch (const std::exception& error) {
                throw InputError("{}: {}", paths[0], error.what());
              }
              emit(std::move(clip));
            });
          }};
}

}  // namespace

void read_nw_ucla_frames(const Json& content, RawClip& clip) {
  if (!content.contains("skeletons") || !content["skeletons"].is_array()) {
    throw InputError("\"skeletons\" must be a list of frames");
  }
  const auto is_point = [](const Json& joint) {
    return joint.is_array() && joint.size() == 3 && std::ranges::all_of(joint, &Json::is_number);
  };
  for (const Json& frame : content["skeletons"]) {
    ++clip.frames;
    if (!frame.is_array() || frame.size() != kJointCount || !std::ranges::all_of(frame, is_point)) {
      throw InputError("frame {} must be {} joints of 3 numbers", clip.frames, kJointCount);
    }
    for (const Json& joint : frame) {
      for (const Json& coordinate : joint) clip.values.push_back(coordinate);
    }
  }
}

DataFormat make_nw_ucla_format() {
  return {.declaration = {"format", "nw_ucla", "Northwestern-UCLA Multiview Action 3D"},
          .find_source = find_nw_ucla_source,
          .file_description = "files named like a01_s01_e00_v01.json",
          .layout = "nw_ucla"};
}

}  // namespace skelbench
