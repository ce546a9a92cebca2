#include "data/archive.hpp"

#include <zip.h>

#include "parsers/lines.hpp"

namespace skelbench {

Archive::Archive(std::string file) : file_(std::move(file)) {
  const Handle handle = idle_handles_.emplace_back(acquire_handle());
  for (int64_t index = 0; index < zip_get_num_entries(handle.get(), 0); ++index) {
    const char* name = zip_get_name(handle.get(), index, 0);
    members_.emplace_back(name != nullptr ? name : "");
  }
}

Archive::Handle Archive::acquire_handle() {
  const std::scoped_lock lock(mutex_);
  if (!idle_handles_.empty()) {
    Handle handle = std::move(idle_handles_.back());
    idle_handles_.pop_back();
    return handle;
  }
  int error_code = 0;
  if (zip* handle = zip_open(file_.c_str(), ZIP_RDONLY, &error_code)) return {handle, zip_discard};
  zip_error_t error;
  zip_error_init_with_code(&error, error_code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw InputError("{}: {}; the file may be truncated", file_, cause);
}

void Archive::open_member(size_t member, const std::function<void(const Reader&)>& callback) {
  Handle handle = acquire_handle();
  {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(
        zip_fopen_index(handle.get(), member, 0), zip_fclose);
    if (!stream) throw ParseError(0, "{}", zip_strerror(handle.get()));
    // Reads in chunks, because the size that the archive declares is untrusted.
    callback([&](size_t count) {
      constexpr size_t kChunkSize = 1 << 18;
      std::string bytes;
      for (int64_t read_count = 1; read_count > 0 && bytes.size() < count;) {
        const size_t old_size = bytes.size();
        bytes.resize(old_size + std::min(kChunkSize, count - old_size));
        read_count = zip_fread(stream.get(), &bytes[old_size], bytes.size() - old_size);
        if (read_count < 0) throw ParseError(0, "{}", zip_file_strerror(stream.get()));
        bytes.resize(old_size + read_count);
      }
      return bytes;
    });
  }
  const std::scoped_lock lock(mutex_);
  idle_handles_.push_back(std::move(handle));
}

void write_archive(const std::string& file, const std::map<std::string, std::string>& members) {
  std::unique_ptr<zip, decltype(&zip_discard)> archive(
      zip_open(file.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) throw InputError("{}: cannot be written", file);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t index =
        zip_file_add(archive.get(), name.c_str(),
                     zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0), 0);
    if (zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0)
      throw InputError("{}: {}", file, zip_strerror(archive.get()));
  }
  zip* const handle = archive.release();
  if (zip_close(handle) == 0) return;
  archive.reset(handle);
  throw InputError("{}: {}", file, zip_strerror(handle));
}

}  // namespace skelbench
