#include "data/formats.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <future>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "data/class_names.hpp"
#include "data/file_names.hpp"

namespace skelbench {

// The factory function of each file in readers/, in detection order. The list is expanded twice:
// here to declare the functions, and in get_formats() to call them.
#define SKELBENCH_FORMATS                                                                    \
  make_synthetic_format(), make_manifest_format(), make_ntu_format(), make_nw_ucla_format(), \
      make_pku_mmd_format(), make_npy_format(), make_npz_format(), make_pyskl_format()
DataFormat SKELBENCH_FORMATS;

namespace {

/// Increment this when a reader's output or the cache file format changes.
constexpr int kCacheVersion = 2;

constexpr int kMaxDirectoryDepth = 6;

/// Hashes the files' paths, sizes and timestamps, independently of their order.
uint64_t hash_file_metadata(const std::vector<std::string>& files) {
  const auto sum_hashes = [](std::span<const std::string> paths) {
    uint64_t sum = 0;
    for (const std::string& file : paths) {
      struct stat status{};
      ::stat(file.c_str(), &status);
      const std::array<int64_t, 5> metadata{status.st_size, status.st_mtim.tv_sec,
                                            status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                                            status.st_ctim.tv_nsec};
      sum += Seed()[file][as_byte_view(std::span(metadata))].value();
    }
    return sum;
  };
  // Uses two threads, because stat() dominates the time to open a data set with tens of thousands
  // of files.
  auto first_half =
      std::async(std::launch::async, sum_hashes, std::span(files).first(files.size() / 2));
  return sum_hashes(std::span(files).subspan(files.size() / 2)) + first_half.get();
}

/// Loads `source` from the cache, importing it first on a cache miss. Each `config` has one cache
/// directory, with one cache file named by the hash of the source files' metadata.
Dataset load_or_import(DataSource source, const SourceConfig& config) {
  Json settings = config;
  settings.erase("skip_damaged");
  settings.erase("classes");
  if (config.layout != "auto") source.files.push_back(get_layout_file(config.layout));
  const fs::path directory =
      get_cache_directory() / "data" / compute_digest(serialize_json({kCacheVersion, settings}));
  const fs::path file = directory / fmt::format("{:016x}.clips", hash_file_metadata(source.files));
  if (std::optional<Dataset> cached = load_cache(file)) return std::move(*cached);

  fs::create_directories(directory);
  const File lock(directory / "lock", O_RDWR | O_CREAT);
  lock.lock();
  if (std::optional<Dataset> cached = load_cache(file)) return std::move(*cached);
  for (const fs::path& stale : fs::directory_iterator(directory)) {
    if (stale.filename() != "lock") fs::remove(stale);
  }
  Importer importer(file, "importing " + config.format.name, load_selected_layout(config),
                    config.dimensions);
  source.read(importer);
  importer.commit();
  if (std::optional<Dataset> imported = load_cache(file)) return std::move(*imported);
  throw std::runtime_error(file.string() + ": cannot read back the cache");
}

}  // namespace

const std::vector<DataFormat>& get_formats() {
  static const std::vector<DataFormat> formats{SKELBENCH_FORMATS};
  return formats;
}

const DataFormat& get_format(const std::string& name) {
  for (const DataFormat& format : get_formats()) {
    if (format.declaration.name == name) return format;
  }
  throw InputError("unknown data format {:?}", name);
}

std::optional<Layout> load_selected_layout(const SourceConfig& config) {
  if (config.layout == "auto") return std::nullopt;
  return load_layout(config.layout);
}

DataFiles::DataFiles(const SourceConfig& config) : path_(config.path) {
  if (!fs::is_directory(path_)) {
    if (!path_.empty()) files_.push_back(path_);
    return;
  }
  try {
    fs::recursive_directory_iterator entry(path_, fs::directory_options::follow_directory_symlink);
    for (; entry != fs::recursive_directory_iterator(); ++entry) {
      const std::string& file = entry->path().native();
      std::error_code ignored_error;
      if (is_hidden(file) || get_file_name(file) == "lost+found") {
        entry.disable_recursion_pending();
      } else if (entry.depth() > kMaxDirectoryDepth) {
        entry.disable_recursion_pending();
        notes_ = {fmt::format("Skipped files more than {} directories below {}, such as {}.",
                              kMaxDirectoryDepth, path_, file)};
      } else if (!entry->is_directory(ignored_error)) {
        files_.push_back(file);
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw SettingError("data.path", "cannot list all of {}: {}", path_, error.what());
  }
}

Dataset DataFiles::open(const SourceConfig& config) const {
  const std::string &name = config.format.name, &path = path_;
  const DataFormat& format = get_format(name);
  if (format.file_description.empty() && !path.empty()) {
    throw SettingError("data.path",
                       "data.format is {}, which reads no files; set it to the format of {}", name,
                       path);
  }
  if (!format.file_description.empty() && path.empty()) {
    throw SettingError("data.format", "{} needs data.path", name);
  }
  DataSource source = format.find_source({config, path, files_});
  if (!path.empty() && source.files.empty()) {
    throw SettingError("data.path", "{} holds no {} data; expected {}", path, name,
                       format.file_description);
  }

  Dataset dataset = load_or_import(std::move(source), config);
  if (!dataset.read_errors.empty() && !config.skip_damaged) {
    throw SettingError("data.path",
                       "{} cannot be read; repair or remove the listed input, or set "
                       "data.skip_damaged=true\n{}",
                       format_count(dataset.read_errors.size(), "item"),
                       fmt::join(dataset.read_errors, "\n"));
  }
  std::ranges::copy(notes_, std::back_inserter(dataset.notes));
  apply_class_names(dataset, config.classes);
  return dataset;
}

const DataFormat* DataFiles::find_format(SourceConfig config) const {
  for (const DataFormat& format : get_formats()) {
    format.declaration.get_defaults().get_to(config.format);
    if (!format.file_description.empty() &&
        !format.find_source({config, path_, files_}).files.empty())
      return &format;
  }
  return nullptr;
}

std::string DataFiles::detect_format(const SourceConfig& config) const {
  if (const DataFormat* format = find_format(config)) return format->declaration.name;
  std::string expected;
  for (const DataFormat& format : get_formats()) {
    if (!format.file_description.empty())
      expected += fmt::format("\n  {}: {}", format.declaration.name, format.file_description);
  }
  throw InputError("{} holds no data in a known format:{}", path_, expected);
}

Dataset open_dataset(const DataConfig& config) { return DataFiles(config).open(config); }

}  // namespace skelbench
