#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <system_error>
#include <utility>

#include "base/hash.hpp"

namespace skelbench {

namespace {

bool is_locking_unsupported() { return errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP; }

}  // namespace

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_system_error("open");
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::throw_system_error(const char* action) const {
  throw std::system_error(errno, std::generic_category(),
                          fmt::format("{}: cannot {}", path_.string(), action));
}

uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) throw_system_error("stat");
  return status.st_size;
}

std::string File::read(uint64_t offset, uint64_t max_size) const {
  const uint64_t file_size = size();
  std::string bytes(std::min(max_size, file_size - std::min(offset, file_size)), '\0');
  for (size_t position = 0; position < bytes.size();) {
    const ssize_t count =
        ::pread(descriptor_, &bytes[position], bytes.size() - position, offset + position);
    if (count < 0) throw_system_error("read");
    if (count == 0) bytes.resize(position);
    position += count;
  }
  return bytes;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) throw_system_error("write");
    bytes.remove_prefix(count);
  }
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) throw_system_error("write");
}

void File::lock() const {
  if (::flock(descriptor_, LOCK_EX) != 0 && !is_locking_unsupported()) throw_system_error("lock");
}

bool File::try_lock() const {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || is_locking_unsupported()) return true;
  if (errno != EWOULDBLOCK) throw_system_error("lock");
  return false;
}

std::string read_file(const fs::path& path) { return File(path, O_RDONLY).read(0, UINT64_MAX); }

std::string hash_file(const fs::path& path) { return compute_digest(MappedFile(path).bytes()); }

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      temporary_path_(fmt::format("{}.{:08x}.part", path_.string(), std::random_device()())),
      file_(temporary_path_, O_WRONLY | O_CREAT | O_EXCL) {}

AtomicFile::~AtomicFile() { ::unlink(temporary_path_.c_str()); }

void AtomicFile::commit() {
  file_.sync();
  fs::rename(temporary_path_, path_);
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  fs::create_directories(fs::absolute(path).parent_path());
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

MappedFile::MappedFile(const fs::path& path) {
  const File file(path, O_RDONLY);
  size_ = file.size();
  if (size_ == 0) return;
  void* data = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (data == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), path.string() + ": cannot map");
  }
  data_ = {static_cast<const char*>(data), [data, size = size_](auto) { ::munmap(data, size); }};
}

fs::path get_cache_directory() {
  if (const char* directory = std::getenv("SKELBENCH_CACHE")) return fs::absolute(directory);
  if (const char* directory = std::getenv("XDG_CACHE_HOME"))
    return fs::path(directory) / "skelbench";
  if (const char* home = std::getenv("HOME")) return fs::path(home) / ".cache" / "skelbench";
  return fs::temp_directory_path() / fmt::format("skelbench-{}", ::getuid());
}

fs::path get_install_directory() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace skelbench
