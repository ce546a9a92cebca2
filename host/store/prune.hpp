#pragma once

#include "store/database.hpp"

namespace skelbench {

/// A file that can be deleted without losing a score or a metric.
struct PrunableFile {
  std::string experiment, category;
  StageDirectory stage;
  fs::path file;
  uint64_t byte_count;
};

/// Returns the partial and superseded files, and the checkpoints and weights that no experiment's
/// latest plan uses or initializes from. Also returns the weights of the finished runs of
/// `finished_experiments`.
std::vector<PrunableFile> find_prunable_files(const ResultsDirectory& results, Database& database,
                                              const std::vector<std::string>& finished_experiments);

/// Deletes `files`, except those of running stages. Returns the number of bytes freed.
uint64_t remove_files(const std::vector<PrunableFile>& files);

}  // namespace skelbench
