#include "data/clip_files.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <unordered_set>

#include "base/text.hpp"
#include "data/joint_names.hpp"
#include "data/pixels.hpp"
#include "data/readers/clip_file.hpp"
#include "data/readers/readers.hpp"
#include "parsers/manifest.hpp"
#include "parsers/ntu_text.hpp"

namespace skelbench {
namespace {

bool is_clip_file(const std::string& file) {
  if (has_extension(file, ".csv") || has_extension(file, ".tsv"))
    return !with_file_context(file, [&] { return has_manifest_header(read_csv_file(file)); });
  return has_extension(file, ".skeleton") || has_extension(file, ".json") ||
         has_extension(file, ".npy");
}

/// Returns the built-in layout called `name`, or nullptr if there is none.
const Layout* find_builtin_layout(const std::string& name) {
  const std::vector<Layout>& layouts = get_builtin_layouts();
  const auto found = std::ranges::find(layouts, name, &Layout::name);
  return found == layouts.end() ? nullptr : &*found;
}

/// Returns the layout that the extension of `file` implies, or nullptr for .npy and CSV files.
const Layout* find_file_layout(const std::string& file) {
  if (has_extension(file, ".skeleton")) return find_builtin_layout("ntu");
  return has_extension(file, ".json") ? find_builtin_layout("nw_ucla") : nullptr;
}

/// Returns the layout that data.layout selects, or else the default layout of data.format. Used for
/// a model that has no stored schema.
std::optional<Layout> find_configured_layout(const SourceConfig& config) {
  const Layout* format_layout = find_builtin_layout(get_format(config.format.name).layout);
  return config.layout == "auto" && format_layout != nullptr ? *format_layout
                                                             : load_selected_layout(config);
}

RawClip read_clip(const ClipFile& file, const ClipFormat& expected, BodyOrder body_order) {
  const std::string& path = file.path;
  RawClip clip{{.name = path}};
  const Layout* layout = find_file_layout(path);
  if (layout == nullptr) {
    with_file_context(path, [&] { read_clip_file(file, expected, clip); });
    return clip;
  }
  if (layout->joints.size() != expected.layout.joints.size() || expected.channels != 3) {
    throw InputError("{}: it has {} joints with 3 channels, but the model takes {} with {}", path,
                     layout->joints.size(), expected.layout.joints.size(), expected.channels);
  }
  const bool is_ntu = has_extension(path, ".skeleton");
  if (is_ntu)
    fill_clip(clip,
              with_file_context(path, [&] { return parse_ntu_text(read_file(path), body_order); }));
  try {
    check_joint_order(expected.layout, *layout);
    if (!is_ntu) read_nw_ucla_frames(Json::parse(read_file(path)), clip);
  } catch (const std::exception& error) {
    throw InputError("{}: {}", path, error.what());
  }
  return clip;
}

Dataset import_files(const std::vector<std::string>& files, const SourceConfig& config,
                     const std::optional<DatasetSchema>& model_schema) {
  const std::optional<Layout> layout =
      model_schema ? model_schema->layout : find_configured_layout(config);
  const int64_t channels =
      model_schema ? model_schema->channels : config.format.options.value("channels", 0);
  ClipFormat format = detect_majority_format(files.size(), [&](size_t index) {
    if (const Layout* file_layout = find_file_layout(files[index]))
      return ClipFormat{layout.value_or(*file_layout), 3};
    return with_file_context(files[index],
                             [&] { return detect_clip_format({files[index], channels}, layout); });
  });
  if (model_schema) {
    format.channels = model_schema->channels;
    format.dimensions = model_schema->dimensions;
    if (!model_schema->layout.aliases.empty()) format.layout = model_schema->layout;
  }

  fs::create_directories(get_cache_directory());
  const fs::path file = get_cache_directory() / fmt::format("input-{}.clips", ::getpid());
  Importer importer(file, "reading", layout, config.dimensions);
  importer.set_format(format);
  format = importer.get_clip_format();
  importer.import_items(files.size(), [&](size_t index, const Importer::Emit& emit) {
    emit(read_clip({files[index], channels}, format, config.body_order));
  });
  importer.commit();
  Dataset dataset = load_cache(file).value_or(Dataset());
  fs::remove(file);
  for (const auto& [name, reason] : dataset.skipped)
    dataset.read_errors.push_back(fmt::format("{}: {}", name, reason));
  if (!dataset.read_errors.empty()) throw InputError("{}", fmt::join(dataset.read_errors, "\n"));
  check_keypoint_units(config, dataset);
  return dataset;
}

/// Adds a note such as "Skipped 2 files REASON:" to `dataset`, followed by one line for each of the
/// first kMaxListed `items`.
void add_omission_note(Dataset& dataset, std::vector<std::string> items, const char* noun,
                       const char* reason) {
  constexpr size_t kMaxListed = 20;
  const size_t count = items.size();
  if (count == 0) return;
  std::ranges::sort(items, natural_less);
  items.resize(std::min(count, kMaxListed));
  if (count > kMaxListed) items.push_back(fmt::format("and {} more", count - kMaxListed));
  dataset.notes.push_back(fmt::format("Skipped {} {}:\n  {}", format_count(count, noun), reason,
                                      fmt::join(items, "\n  ")));
}

/// Opens `data_files`. If their layout is ambiguous, retries with the layout of `model_schema`.
Dataset open_with_model_layout(const DataFiles& data_files, SourceConfig config,
                               const std::optional<DatasetSchema>& model_schema) {
  try {
    return data_files.open(config);
  } catch (const AmbiguousLayout&) {
    if (!model_schema || find_builtin_layout(model_schema->layout.name) == nullptr) throw;
  }
  config.layout = model_schema->layout.name;
  return data_files.open(config);
}

/// Adds notes about the files that are not part of the data set, and the clips that it skips.
void add_unused_input_notes(Dataset& dataset, const DataFiles& data_files,
                            const SourceConfig& config) {
  const DataFormat& format = get_format(config.format.name);
  const DataSource source = format.find_source({config, config.path, data_files.get_files()});
  std::unordered_set<std::string> used_files;
  for (const fs::path file : source.files) used_files.insert(file.lexically_normal());
  std::vector<std::string> unused_files = data_files.get_files(), skipped = dataset.read_errors;
  std::erase_if(unused_files, [&](const std::string& file) { return used_files.contains(file); });
  add_omission_note(dataset, unused_files, "file",
                    "outside the data set (pass a file's path to read it separately)");
  for (const auto& [name, reason] : dataset.skipped)
    skipped.push_back(fmt::format("{}: {}", name, reason));
  add_omission_note(dataset, skipped, "clip", "of the data set");
  const std::string& option = format.subset_option;
  if (!option.empty() &&
      config.format.options.at(option) != format.declaration.get_defaults().at(option)) {
    dataset.notes.push_back(
        fmt::format("Skipped any clips excluded by the model's setting data.format.{}={}.", option,
                    format_value(config.format.options.at(option))));
  }
}

}  // namespace

Dataset open_clips(const std::vector<std::string>& paths, SourceConfig config,
                   const std::optional<DatasetSchema>& model_schema) {
  std::vector<std::string> files, other_files, notes;
  for (const std::string& path : paths) {
    if (!fs::exists(path)) throw InputError("{}: no such file", path);
    if (!fs::is_directory(path) && is_clip_file(path)) {
      files.push_back(path);
      continue;
    }
    config.path = fs::canonical(path);
    const DataFiles data_files(config);
    if (const DataFormat* format = paths.size() == 1 ? data_files.find_format(config) : nullptr) {
      config.classes.clear();
      const bool is_model_format = format->declaration.name == config.format.name;
      SourceConfig input_config = config;
      if (!is_model_format) {
        Json options = format->declaration.get_defaults();
        // A model that was trained on another format takes keypoints in their recorded units.
        if (model_schema && options.contains("normalize")) options["normalize"] = false;
        options.get_to(input_config.format);
      }
      Dataset dataset = open_with_model_layout(data_files, input_config, model_schema);
      if (!is_model_format) check_keypoint_units(config, dataset);
      add_unused_input_notes(dataset, data_files, input_config);
      return dataset;
    }
    std::ranges::copy(data_files.get_notes(), std::back_inserter(notes));
    const size_t previous_count = files.size();
    std::ranges::partition_copy(data_files.get_files(), std::back_inserter(files),
                                std::back_inserter(other_files), is_clip_file);
    std::sort(files.begin() + previous_count, files.end(), natural_less);
    if (files.size() == previous_count) {
      throw InputError(
          "{}: expected clips as .skeleton, .json, .npy or .csv files, or one data set", path);
    }
  }
  Dataset dataset = import_files(files, config, model_schema);
  std::ranges::copy(notes, std::back_inserter(dataset.notes));
  add_omission_note(dataset, other_files, "file",
                    "not recognised as a .skeleton, .json, .npy or CSV clip");
  return dataset;
}

}  // namespace skelbench
