// Reads PKU-MMD I and II: untrimmed recordings, label files of the same names, and split files.
#include <fcntl.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "base/text.hpp"
#include "data/readers/copies.hpp"
#include "data/readers/readers.hpp"
#include "parsers/ntu_text.hpp"
#include "parsers/pku_text.hpp"

namespace skelbench {
namespace {

/// Returns the PKU-MMD phase (release) of `path`: 1 for a name like 0002-L.txt, 2 for one like
/// A10N08-L.txt, otherwise 0.
int get_phase(std::string_view path) {
  const std::string_view name = get_file_name(path);
  for (const std::string view : {"l", "m", "r"}) {
    if (name.size() == 10 && matches_pattern(name, "####-" + view + ".txt")) return 1;
    if (name.size() == 12 && matches_pattern(name, "a##n##-" + view + ".txt")) return 2;
  }
  return 0;
}

/// Returns "xsub" or "xview" if `path` is a split file, otherwise an empty string.
std::string get_split_name(std::string_view path) {
  if (!has_extension(path, ".txt")) return "";
  const std::string name =
      boost::replace_all_copy(boost::to_lower_copy(std::string(get_file_name(path))), "_", "-");
  return name.starts_with("cross-subject") ? "xsub" : name.starts_with("cross-view") ? "xview" : "";
}

struct PkuRecording {
  /// The paths of the skeleton files and label files with the recording's name. Multiple paths in
  /// one vector are duplicates of one file.
  std::vector<std::string> skeleton_files, label_files;
  /// Maps each clip list that contains the recording, such as "xsub_train", to the first split file
  /// that assigned the recording to that list.
  std::map<std::string, std::string> lists;
};

/// Returns whether `file` is a label file, which unlike a skeleton file contains commas. An empty
/// file is classified by its directory's name.
bool is_label_file(const std::string& file) {
  const std::string start = File(file, O_RDONLY).read(0, 64);
  return start.empty() ? boost::icontains(fs::path(file).parent_path().filename().string(), "label")
                       : start.contains(',');
}

std::map<std::string, PkuRecording> group_files_by_recording(
    const std::vector<std::string>& files) {
  std::map<std::string, PkuRecording> recordings;
  for (const std::string& file : files) {
    if (get_phase(file) == 0) continue;
    PkuRecording& recording = recordings[boost::to_upper_copy(fs::path(file).stem().string())];
    (is_label_file(file) ? recording.label_files : recording.skeleton_files).push_back(file);
  }
  for (const std::string& file : files) {
    if (get_split_name(file).empty()) continue;
    const auto names_by_subset =
        with_file_context(file, [&] { return parse_pku_split(read_file(file)); });
    for (const int subset_index : {0, 1}) {
      for (const std::string& name : names_by_subset[subset_index]) {
        const auto found = recordings.find(boost::to_upper_copy(name));
        if (found == recordings.end()) continue;
        auto& lists = found->second.lists;
        const std::array list_names{get_split_name(file) + "_train",
                                    get_split_name(file) + "_test"};
        if (const auto other = lists.find(list_names[1 - subset_index]); other != lists.end()) {
          throw InputError(
              "{}: it puts {} in {}, but {} puts it in {}; keep one split file, with each "
              "recording in either the training or the test list",
              file, name, list_names[subset_index], other->second, other->first);
        }
        lists.emplace(list_names[subset_index], file);
      }
    }
  }
  return recordings;
}

void emit_action_clips(const std::string& name, const PkuRecording& recording,
                       const Importer::Emit& emit) {
  if (recording.label_files.empty() || recording.skeleton_files.empty()) {
    throw InputError(
        "{}: no {} file has this name",
        (recording.label_files.empty() ? recording.skeleton_files : recording.label_files)[0],
        recording.label_files.empty() ? "label" : "skeleton");
  }
  const auto parse_files = [](const std::vector<std::string>& paths, const auto& parse) {
    return parse_same_name_files(
        paths, [&](size_t index) { return read_file(paths[index]); }, parse);
  };
  const auto actions = parse_files(recording.label_files, parse_pku_labels);
  const auto values = parse_files(recording.skeleton_files, parse_pku_recording);
  const int frames = static_cast<int>(values.size() / kPkuFrameSize);
  std::map<int, int> occurrences;
  for (const auto& [label, first, last] : actions) {
    if (first > frames) {
      throw InputError("{}:{}: the recording ends here, but {} has an action from frame {}",
                       recording.skeleton_files[0], frames, recording.label_files[0], first);
    }
    RawClip clip;
    const std::string occurrence = fmt::format("-A{:02}-{}", label + 1, ++occurrences[label]);
    clip.name = name + occurrence;
    clip.take = name.substr(0, name.size() - 2) + occurrence;
    clip.view = name.substr(name.size() - 1);
    clip.label = label;
    clip.predefined_splits = get_keys(recording.lists);
    clip.persons = 2;
    clip.frames = std::min(last, frames) - first + 1;
    for (const int person : {0, 1}) {
      for (int frame = first - 1; frame < first - 1 + clip.frames; ++frame) {
        const auto pose = values.begin() + frame * kPkuFrameSize + person * kPkuFrameSize / 2;
        clip.values.insert(clip.values.end(), pose, pose + kPkuFrameSize / 2);
      }
    }
    emit(std::move(clip));
  }
}

/// Throws SettingError if `files` include both phases, which are separate benchmarks.
void check_single_phase(const std::vector<std::string>& files) {
  const auto first = std::ranges::find(files, 1, get_phase),
             second = std::ranges::find(files, 2, get_phase);
  if (first == files.end() || second == files.end()) return;
  throw SettingError(
      "data.format.phase",
      "the directory has both phases of PKU-MMD ({} and {}), which are scored "
      "separately; set data.format.phase to 1 or 2, or set data.path to one phase's directory",
      *first, *second);
}

DataSource find_pku_mmd_source(const SourceQuery& query) {
  const std::string selected_phase = query.config.format.options.at("phase");
  std::vector<std::string> files;
  std::ranges::copy_if(query.files, std::back_inserter(files), [&](const std::string& file) {
    const int phase = get_phase(file);
    return phase == 0 ? !get_split_name(file).empty()
                      : selected_phase == "all" || selected_phase == std::to_string(phase);
  });
  if (std::ranges::none_of(files, get_phase)) return {};
  std::ranges::sort(files);
  return {files, [files](Importer& importer) {
            check_single_phase(files);
            const auto recordings_by_name = group_files_by_recording(files);
            const std::vector<std::pair<std::string, PkuRecording>> recordings(
                recordings_by_name.begin(), recordings_by_name.end());
            importer.set_format(kKinectJointCount, 3, "ntu");
            importer.import_items(recordings.size(), [&](size_t index, const Importer::Emit& emit) {
              emit_action_clips(recordings[index].first, recordings[index].second, emit);
            });
          }};
}

}  // namespace

DataFormat make_pku_mmd_format() {
  return {
      .declaration = {"format",
                      "pku_mmd",
                      "PKU-MMD I or II, segmented into one clip per labelled action",
                      {Option::choice(
                          "phase", {"all", "1", "2"},
                          "The phase to read; must be 1 or 2 if data.path contains both phases")}},
      .find_source = find_pku_mmd_source,
      .file_description =
          "recordings and labels named like 0002-L.txt or A10N08-L.txt, in two directories",
      .persons = 2,
      .layout = "ntu",
      .subset_option = "phase"};
}

}  // namespace skelbench
