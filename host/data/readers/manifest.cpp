// Reads a manifest: a CSV with one row per clip, each of which refers to a .npy or CSV file.
#include "parsers/manifest.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "data/readers/clip_file.hpp"
#include "data/readers/readers.hpp"

namespace skelbench {
namespace {

void import_manifest(const std::string& manifest_file, const Manifest& manifest,
                     const std::vector<std::string>& files, int64_t channels, Importer& importer) {
  const std::vector<ManifestRow>& rows = manifest.rows;
  std::set<std::string, decltype(&natural_less)> names(natural_less);
  for (const ManifestRow& row : rows) names.insert(row.label);
  names.erase("");
  const std::vector<std::string> classes(names.begin(), names.end());
  const bool has_split =
      std::ranges::any_of(rows, [](const ManifestRow& row) { return !row.split.empty(); });

  const auto visit_file = [&](size_t index, const auto& visit) {
    return with_file_context(
        fmt::format("{}:{}: {}", manifest_file, rows[index].line, files[index]),
        [&] { return visit(ClipFile{files[index], channels, rows[index].range}); });
  };
  const auto detect_format = [&](size_t index) {
    return visit_file(index, [&](const ClipFile& file) {
      return detect_clip_format(file, importer.get_selected_layout());
    });
  };
  importer.set_format(detect_majority_format(rows.size(), detect_format), classes);
  if (!manifest.ignored_columns.empty()) {
    importer.add_note(
        fmt::format("Ignored these columns of the manifest: {}. The supported columns are path, "
                    "label, subject, "
                    "view, take, split, start and end.",
                    fmt::join(manifest.ignored_columns, ", ")));
  }
  const ClipFormat format = importer.get_clip_format();
  importer.import_items(rows.size(), [&](size_t index, const Importer::Emit& emit) {
    const ManifestRow& row = rows[index];
    RawClip clip{{.name = row.path, .subject = row.subject, .view = row.view, .take = row.take}};
    if (!row.label.empty())
      clip.label = static_cast<int>(std::ranges::lower_bound(classes, row.label, natural_less) -
                                    classes.begin());
    if (has_split) clip.predefined_splits = {row.split.empty() ? "train" : row.split};
    visit_file(index, [&](const ClipFile& file) { read_clip_file(file, format, clip); });
    emit(std::move(clip));
  });
}

DataSource find_manifest_source(const SourceQuery& query) {
  std::vector<std::string> candidates = find_files_with_extension(query, ".csv");
  std::ranges::copy(find_files_with_extension(query, ".tsv"), std::back_inserter(candidates));
  // In a directory, the other CSV files may be clips.
  if (fs::is_directory(query.path))
    std::erase_if(candidates, [](const std::string& file) {
      return !matches_pattern(fs::path(file).stem().string(), "manifest");
    });
  if (candidates.empty()) return {};
  const std::string file = candidates[0];
  const Manifest manifest =
      with_file_context(file, [&] { return parse_manifest(read_csv_file(file)); });
  std::vector<std::string> files;
  files.reserve(manifest.rows.size() + 1);
  for (const ManifestRow& row : manifest.rows)
    files.push_back(fs::path(file).parent_path() / row.path);
  files.push_back(file);
  return {files, std::bind_front(import_manifest, file, manifest, files,
                                 query.config.format.options.at("channels").get<int64_t>())};
}

}  // namespace

DataFormat make_manifest_format() {
  return {.declaration = {"format",
                          "manifest",
                          "Your own clips, listed in a CSV",
                          {Option::integer(
                              "channels", 0, 0, 16,
                              "Columns for each joint in a CSV clip; 0 infers the count")}},
          .find_source = find_manifest_source,
          .file_description = "a CSV with a path column, or a directory with manifest.csv"};
}

}  // namespace skelbench
