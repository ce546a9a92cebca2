// A stage's events.jsonl: an append-only log with one JSON object per line. An attempt is one
// execution of the stage, from a start event to an end event.
#pragma once

#include "base/files.hpp"
#include "base/json.hpp"

namespace skelbench {

/// The file format version of plans, stage specifications and event logs.
inline constexpr int kRunDirectoryFormat = 1;

/// Throws InputError if `record`, read from `file`, has a format newer than kRunDirectoryFormat.
void validate_format_version(const Json& record, const fs::path& file);

/// Maps each parent stage's key to the digest of that stage's output file.
using InputDigests = std::map<std::string, std::string>;

struct FileRecord {
  uint64_t size = 0;
  std::string digest;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileRecord, size, digest)

/// Maps the names of the files in a stage's directory to their sizes and digests.
using FileRecords = std::map<std::string, FileRecord>;

/// In descending order of severity. The view `runs` in schema.sql uses the same order.
enum class StageStatus { kFailed, kDiverged, kRunning, kInterrupted, kQueued, kDone };

/// Returns the name of `status` in event logs, the database and command output, such as "done".
std::string get_status_name(StageStatus status);
/// Converts `name` to a status. Returns kInterrupted for an unknown name, so that the stage runs
/// again.
StageStatus parse_status(std::string_view name);

struct StageOutcome {
  /// kQueued before the first event, then kRunning until an end event follows.
  StageStatus status = StageStatus::kQueued;
  std::string message;
  /// The files of a finished stage. skelbench 0.2 recorded neither `files` nor `inputs`.
  FileRecords files;
  InputDigests inputs;
  /// True if the log is corrupt or the inputs have changed, so the stage cannot resume from its
  /// files.
  bool must_restart = false;

  bool is_done() const { return status == StageStatus::kDone; }
  bool has_failed() const {
    return status == StageStatus::kFailed || status == StageStatus::kDiverged;
  }
};

/// Reads and verifies `log_file`. Returns the status kInterrupted if the log is corrupt.
StageOutcome read_log_outcome(const fs::path& log_file);

class EventLog {
 public:
  explicit EventLog(const fs::path& path);

  /// Writes the event that starts an attempt.
  void write_start(const InputDigests& inputs = {}) const;
  void write_provenance(const Json& values) const;
  /// Writes the metrics of `step`. `values` maps metric names to values.
  void write_metrics(int64_t step, const Json& values) const;
  void write_results(const Json& values) const;
  /// Writes a confusion matrix. `counts` has [true class, predicted class, clip count] for each
  /// nonzero entry.
  void write_confusion(const Json& classes, const Json& counts) const;
  /// Writes cost metrics. `values` maps metric names to model sizes and throughputs.
  void write_costs(const Json& values) const;
  /// Flushes the log to disk.
  void sync() const { file_.sync(); }
  /// Writes the event that ends the attempt, with a checksum of the whole log.
  void write_end(StageStatus status, const std::string& message, double seconds,
                 const FileRecords& files = {}) const;

  /// Returns whether the metrics of `step` have been logged; always true for step 0.
  bool has_metrics(int64_t step) const;

 private:
  void append(const Json& event) const;

  File file_;
};

}  // namespace skelbench
