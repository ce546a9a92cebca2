#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace skelbench {

namespace fs = std::filesystem;

/// Owns a file descriptor, opened with O_CLOEXEC. Failures throw std::system_error with the path.
class File {
 public:
  /// Opens `path` with the open(2) `flags`.
  File(fs::path path, int flags);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  uint64_t size() const;
  /// Reads up to `max_size` bytes from `offset`; fewer at the end of the file.
  std::string read(uint64_t offset, uint64_t max_size) const;
  void write(std::string_view bytes) const;
  void sync() const;

  /// Acquires an exclusive advisory lock, held until the file is closed or the process exits.
  /// Always succeeds on a file system without lock support, as on some clusters.
  void lock() const;
  bool try_lock() const;

  int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void throw_system_error(const char* action) const;

  fs::path path_;
  int descriptor_;
};

std::string read_file(const fs::path& path);

/// Returns compute_digest() of the file's contents.
std::string hash_file(const fs::path& path);

/// Writes to a temporary file, which commit() syncs and atomically renames to `path`.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes) const { file_.write(bytes); }
  void commit();

 private:
  fs::path path_, temporary_path_;
  File file_;
};

/// Writes `bytes` through an AtomicFile, creating the parent directories if necessary.
void write_file_atomically(const fs::path& path, std::string_view bytes);

/// A read-only memory mapping of a whole file. Copies share the mapping.
class MappedFile {
 public:
  MappedFile() = default;
  explicit MappedFile(const fs::path& path);

  std::string_view bytes() const { return {data_.get(), size_}; }

 private:
  std::shared_ptr<const char> data_;
  size_t size_ = 0;
};

/// Returns $SKELBENCH_CACHE if it is set, otherwise skelbench/ in the user's cache directory.
/// Everything in that directory can be regenerated.
fs::path get_cache_directory();

/// Returns the installation prefix, which contains bin/, lib/ and libexec/.
fs::path get_install_directory();

}  // namespace skelbench
