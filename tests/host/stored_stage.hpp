#pragma once

#include "base/files.hpp"
#include "base/json.hpp"

namespace skelbench {

/// Removes the checksums from a stage's event log, as in version 0.2, so that `stage_file` can be
/// edited.
inline void remove_checksums(fs::path stage_file) {
  const fs::path log = stage_file.replace_filename("events.jsonl");
  const std::string text = read_file(log);
  const size_t last_line = text.rfind('\n', text.size() - 2) + 1;
  Json end_event = Json::parse(text.substr(last_line));
  for (const char* key : {"checksum", "files"}) end_event.erase(key);
  write_file_atomically(log, text.substr(0, last_line) + end_event.dump() + "\n");
}

}  // namespace skelbench
