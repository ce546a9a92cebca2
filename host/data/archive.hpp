#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

struct zip;

namespace skelbench {

/// A zip file that several threads can read at once.
class Archive {
 public:
  /// Returns the next `count` bytes, or fewer at the end. Throws ParseError if they are corrupt.
  using Reader = std::function<std::string(size_t count)>;

  /// Opens `file`. Throws InputError if it is not a complete zip file.
  explicit Archive(std::string file);

  const std::vector<std::string>& get_member_names() const { return members_; }

  /// Calls `callback` with a reader of the member at index `member`.
  void open_member(size_t member, const std::function<void(const Reader&)>& callback);

 private:
  using Handle = std::shared_ptr<zip>;

  Handle acquire_handle();

  std::string file_;
  std::vector<std::string> members_;
  std::mutex mutex_;
  std::vector<Handle> idle_handles_;
};

/// Atomically writes an uncompressed zip file. `members` maps names to contents.
void write_archive(const std::string& file, const std::map<std::string, std::string>& members);

}  // namespace skelbench
