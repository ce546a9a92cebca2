// The files under results/runs/. They are the authoritative data; the database is derived from
// them.
#pragma once

#include "store/event_log.hpp"

namespace skelbench {

/// Exclusive write access to a stage's directory, until this object is destroyed or the process
/// exits.
///
/// On some cluster file systems, file locks are local to a host. The lock file therefore also
/// contains the host name, and other hosts treat the lease as held for two minutes after the last
/// renew().
class StageLease {
 public:
  /// Returns nullopt if another process holds the lease.
  static std::optional<StageLease> try_acquire(const fs::path& file);
  StageLease(StageLease&&) = default;
  StageLease& operator=(StageLease&&) = default;
  ~StageLease();

  void renew() const;

 private:
  explicit StageLease(File lock) : lock_(std::move(lock)) {}

  File lock_;
};

/// The only directory that a stage's worker writes to.
class StageDirectory {
 public:
  explicit StageDirectory(fs::path path) : path_(std::move(path)) {}

  const fs::path& path() const { return path_; }
  fs::path get_specification_file() const { return path_ / "stage.json"; }
  fs::path get_event_log_file() const { return path_ / "events.jsonl"; }
  fs::path get_worker_log_file() const { return path_ / "worker.log"; }
  fs::path get_weights_file() const { return path_ / "weights.safetensors"; }
  fs::path get_checkpoint_file() const { return path_ / "checkpoint.safetensors"; }
  /// Returns the file of an evaluation's output tensors, which ensembles and `predict` read.
  fs::path get_outputs_file() const { return path_ / "outputs.safetensors"; }
  /// Returns the file of the test clips and features sampled for reports; see
  /// evaluation/sample.hpp.
  fs::path get_sample_file() const { return path_ / "sample.msgpack"; }
  StageDirectory get_sibling(const std::string& key) const {
    return StageDirectory(path_.parent_path() / key);
  }

  /// Returns the outcome of the last attempt (one execution of the stage by a worker). The status
  /// is kInterrupted if a parent stage's output has changed since that attempt.
  StageOutcome read_outcome() const;
  /// Returns the digest that `outcome` records for the file that child stages read: the outputs
  /// file, or else the weights file. Returns an empty string if neither is recorded.
  std::string get_output_digest(const StageOutcome& outcome) const;

  /// Computes the sizes and digests of the stage's files, for the log's end event.
  FileRecords record_files() const;
  /// Selects the files whose digests are verified, because hashing all files of a large grid takes
  /// minutes. kModifiedFiles selects the files newer than the event log. Sizes are always compared.
  enum class Verification { kModifiedFiles, kAllFiles };
  /// Returns the first file that differs from its record in `outcome.files`, or nullopt. A missing
  /// weights file is treated as pruned, not as corrupt.
  std::optional<fs::path> find_corrupt_file(const StageOutcome& outcome,
                                            Verification verification) const;
  /// Throws InputError if find_corrupt_file() finds a file.
  void verify_files() const;

  /// Appends ".superseded" to the names of the last attempt's files, so that the next attempt does
  /// not resume from them. The caller must hold the lease.
  void supersede_attempt() const;
  std::vector<fs::path> list_superseded_files() const;

  std::optional<StageLease> try_acquire_lease() const;
  /// Returns the partially written files left by a terminated process. The caller must hold the
  /// lease.
  std::vector<fs::path> list_partial_files() const;

  /// Stores the completed `fraction` of the stage, for progress bars.
  void write_progress(double fraction) const;
  double read_progress() const;

 private:
  std::vector<fs::path> list_files(std::string_view extension) const;

  fs::path path_;
};

class ResultsDirectory {
 public:
  explicit ResultsDirectory(fs::path root) : root_(std::move(root)) {}

  const fs::path& root() const { return root_; }
  fs::path get_database_file() const { return root_ / "results.db"; }
  StageDirectory get_stage(const std::string& key) const {
    return StageDirectory(get_stages_directory() / key);
  }
  fs::path get_stages_directory() const { return root_ / "runs" / "stages"; }
  fs::path get_plans_directory() const { return root_ / "runs" / "plans"; }
  /// Returns the directory of the submitted Slurm job arrays and their task logs.
  fs::path get_slurm_directory() const { return root_ / "runs" / "slurm"; }

  /// Returns all plan files, oldest first.
  std::vector<fs::path> list_plans() const;
  /// Returns the plan files of `experiment`, oldest first.
  std::vector<fs::path> list_experiment_plans(const std::string& experiment) const;
  /// Returns the file that lists the plugin builds declared equivalent with --accept-rebuilt.
  fs::path get_equivalent_builds_file() const { return root_ / "runs" / "same_builds.json"; }
  /// Returns the directory of archived user plugins, which has one subdirectory per build.
  fs::path get_plugin_archive_directory() const { return root_ / "runs" / "plugins"; }
  /// Writes `plan` unless it equals its experiment's latest plan, and returns the plan's file.
  fs::path write_plan(Json plan) const;

 private:
  fs::path root_;
};

}  // namespace skelbench
