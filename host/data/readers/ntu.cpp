// Reads NTU RGB+D 60 and 120: .skeleton files in directories, or in the official zip files.
#include <fcntl.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <list>
#include <set>

#include "base/hash.hpp"
#include "data/archive.hpp"
#include "data/readers/copies.hpp"
#include "data/readers/readers.hpp"
#include "parsers/ntu_text.hpp"

namespace skelbench {
namespace {

constexpr size_t kMaxFileBytes = size_t{256} << 20;
constexpr int kLastSetupOfNtu60 = 17;

bool is_clip_file(std::string_view path) {
  static const std::string pattern = std::string(kNtuNamePattern) + ".skeleton";
  return matches_pattern(get_file_name(path), pattern);
}

/// Returns whether `path` names a list of clips with missing skeletons, such as
/// NTU_RGBD120_samples_with_missing_skeletons.txt or PYSKL's ntu120_missing.txt.
bool is_ignore_list(std::string_view path) {
  if (!has_extension(path, ".txt") || is_hidden(path)) return false;
  const std::string name = boost::to_lower_copy(std::string(get_file_name(path)));
  return name.contains("missing") && (name.contains("skeleton") || name.starts_with("ntu"));
}

struct FileEntry {
  std::string path;
  Archive* archive = nullptr;
  size_t member = 0;
};

std::string read_entry(const FileEntry& entry) {
  std::string text;
  if (entry.archive != nullptr) {
    entry.archive->open_member(entry.member,
                               [&](const Archive::Reader& read) { text = read(kMaxFileBytes); });
  } else {
    text = File(entry.path, O_RDONLY).read(0, kMaxFileBytes);
  }
  if (text.size() == kMaxFileBytes)
    throw ParseError(0, "too large: a .skeleton file is under 256 MiB");
  return text;
}

/// Adds the clip names in `list` to `names`. Ignores other words, because the official lists start
/// with explanatory text.
void read_ignore_list(const FileEntry& list, std::set<std::string>& names) {
  with_file_context(list.path, [&] {
    const std::string text = read_entry(list);
    std::vector<std::string> words;
    boost::split(words, strip_byte_order_mark(text), boost::is_any_of(" \t\r\n,;\"'"));
    std::erase(words, "");
    bool has_names = false;
    for (const std::string& word : words) {
      const std::optional<NtuName> name = parse_ntu_name(word);
      if (!name) continue;
      names.insert(name->to_string());
      has_names = true;
    }
    if (!has_names && !words.empty()) {
      throw ParseError(0,
                       "expected a list of clips to ignore, but it has no name like "
                       "S001C002P005R002A008; download it again as UTF-8 text, or remove it");
    }
  });
}

/// Parses one clip from `copies`: files with the same name, as when a directory has both a zip file
/// and its extracted content.
ClipValues read_clip(const std::vector<FileEntry>& copies, BodyOrder order) {
  std::vector<std::string> paths;
  std::ranges::transform(copies, std::back_inserter(paths), &FileEntry::path);
  return parse_same_name_files(
      paths, [&](size_t index) { return read_entry(copies[index]); },
      [&](std::string_view text) { return parse_ntu_text(text, order); },
      [](const ClipValues& a, const ClipValues& b) {
        // Compared as bytes, because a coordinate can be NaN.
        return a.persons == b.persons &&
               as_byte_view(std::span(a.values)) == as_byte_view(std::span(b.values));
      });
}

void import_files(std::vector<std::string> files, const std::vector<std::string>& ignore_lists,
                  const SourceConfig& config, Importer& importer) {
  const Json& options = config.format.options;
  const bool only_ntu60 = options.at("subset") == "60";
  std::list<Archive> archives;
  std::vector<std::string> archive_errors;
  std::map<std::string, std::vector<FileEntry>> by_name;
  std::vector<FileEntry> lists;
  std::ranges::transform(ignore_lists, std::back_inserter(lists),
                         [](const std::string& list) { return FileEntry{list}; });
  const auto add_entry = [&](const FileEntry& entry) {
    const std::optional<NtuName> name = parse_ntu_name(entry.path);
    if (name && (!only_ntu60 || name->setup <= kLastSetupOfNtu60))
      by_name[name->to_string()].push_back(entry);
  };
  std::ranges::sort(files);
  for (const std::string& file : files) {
    if (is_clip_file(file)) add_entry({file});
  }
  for (const std::string& file : files) {
    if (!has_extension(file, ".zip")) continue;
    try {
      Archive& archive = archives.emplace_back(file);
      for (size_t member = 0; member < archive.get_member_names().size(); ++member) {
        const FileEntry entry{file + "/" + archive.get_member_names()[member], &archive, member};
        if (is_clip_file(entry.path)) add_entry(entry);
        if (is_ignore_list(entry.path) && options.at("find_ignore_lists") == true)
          lists.push_back(entry);
      }
    } catch (const InputError& error) {
      archive_errors.emplace_back(error.what());
    }
  }
  std::vector<std::vector<FileEntry>> clips;
  clips.reserve(by_name.size());
  for (auto& [name, copies] : by_name) clips.push_back(std::move(copies));
  std::set<std::string> ignored_names;
  for (const FileEntry& list : lists) read_ignore_list(list, ignored_names);

  importer.set_format(kKinectJointCount, 3, "ntu");
  importer.import_items(clips.size() + archive_errors.size(),
                        [&](size_t index, const Importer::Emit& emit) {
                          if (index >= clips.size())
                            throw InputError("{}", archive_errors[index - clips.size()]);
                          RawClip clip;
                          set_clip_name(clip, clips[index][0].path);
                          clip.label = std::stoi(clip.name.substr(17)) - 1;
                          if (ignored_names.contains(clip.name)) {
                            clip.skip_reason = "it is on an ignore list";
                          } else {
                            fill_clip(clip, read_clip(clips[index], config.body_order));
                          }
                          emit(std::move(clip));
                        });
}

/// Returns the paths in data.format.ignore, and those of the official ignore lists under data.path
/// or in its parent directory.
std::vector<std::string> find_ignore_lists(const SourceQuery& query) {
  const Json& options = query.config.format.options;
  std::vector<std::string> lists = options.at("ignore");
  if (options.at("find_ignore_lists") == false) return lists;
  std::ranges::copy_if(query.files, std::back_inserter(lists), is_ignore_list);
  for (const fs::path& sibling : fs::directory_iterator(
           query.path.parent_path(), fs::directory_options::skip_permission_denied)) {
    if (is_ignore_list(sibling.native())) lists.push_back(sibling);
  }
  return lists;
}

/// Returns whether the zip `file` may contain .skeleton files. An archive with the official name is
/// accepted without opening it, so that the import reports a truncated download.
bool may_contain_clips(const std::string& file) {
  if (get_file_name(file).starts_with("nturgb")) return true;
  try {
    return std::ranges::any_of(Archive(file).get_member_names(), is_clip_file);
  } catch (const InputError&) {
    return false;
  }
}

DataSource find_ntu_source(const SourceQuery& query) {
  std::vector<std::string> files;
  std::ranges::copy_if(query.files, std::back_inserter(files), [&](const std::string& file) {
    return is_clip_file(file) ||
           (has_extension(file, ".zip") && (file == query.path || may_contain_clips(file)));
  });
  if (files.empty()) return {};
  const std::vector<std::string> lists = find_ignore_lists(query);
  DataSource source{files, std::bind_front(import_files, files, lists, query.config)};
  source.files.insert(source.files.end(), lists.begin(), lists.end());
  return source;
}

}  // namespace

DataFormat make_ntu_format() {
  return {
      .declaration = {"format",
                      "ntu",
                      "NTU RGB+D 60 or 120",
                      {Option::choice("subset", {"all", "60"},
                                      "60 selects NTU RGB+D 60, which is setups 1 to 17"),
                       Option::path("ignore", "Additional files that list clips to skip",
                                    Json::array()),
                       Option::flag("find_ignore_lists", true,
                                    "Skip the clips on the official lists of missing skeletons, if "
                                    "those are in or beside data.path")}},
      .find_source = find_ntu_source,
      .file_description = "files named like S001C001P001R001A001.skeleton, or zip files of them",
      .persons = 2,
      .layout = "ntu",
      .subset_option = "subset",
      .original_options = {{"find_ignore_lists", false}}};
}

}  // namespace skelbench
