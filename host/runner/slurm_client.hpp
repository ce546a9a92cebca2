// Wraps Slurm's commands: builds sbatch's arguments, and reads limits from scontrol and sacctmgr.
#pragma once

#include <optional>

#include "config/slurm_config.hpp"

namespace skelbench {

struct SlurmResponse {
  std::string output;
  /// Empty if the command succeeded.
  std::string error;

  /// Returns whether sbatch rejected a job because the user, account or QOS has too many jobs.
  bool exceeds_submit_limit() const {
    return error.contains("MaxSubmit") || error.contains("GrpSubmit");
  }
};

/// Runs the Slurm `command`, with --clusters=`cluster` unless `cluster` is empty.
SlurmResponse call_slurm(std::vector<std::string> command, const std::string& cluster = "");

/// Returns the value of the environment variable `name`, or an empty string if it is unset.
std::string get_environment_variable(const char* name);

/// Returns the name of the default cluster, or an empty string if scontrol does not report it.
std::string read_default_cluster();

/// Parses one of sbatch's time formats into seconds. Returns nullopt for no limit or invalid text.
std::optional<int64_t> parse_slurm_time(const std::string& text);

/// The sbatch options for the resources that an experiment's `slurm` section requests.
class SlurmRequest {
 public:
  SlurmRequest(const std::string& job_name, const SlurmConfig& slurm);

  /// Runs sbatch with the request's options and `arguments`. User-supplied text is passed only as
  /// arguments, never in a script.
  SlurmResponse call_sbatch(const std::vector<std::string>& arguments) const;

  /// Returns the values of --clusters, or one empty name for the default cluster.
  std::vector<std::string> get_clusters() const;
  /// Returns the requested time limit, or an empty string if the partition's default applies.
  std::string get_time_limit() const;

  // Each read_ function below returns the minimum over get_clusters(). A limit that cannot be read
  // is ignored here, and sbatch still enforces it.

  /// Returns the time limit in seconds of a job that does not set --time.
  std::optional<int64_t> read_default_time_limit() const;
  /// Returns the maximum number of tasks in one array.
  size_t read_max_array_size() const;
  /// Returns the number of additional tasks that MaxSubmitJobs allows this user, or SIZE_MAX if
  /// there is no limit.
  size_t read_free_job_count() const;

 private:
  /// Returns the last value of the sbatch option `name` or `short_name`, or else the value of the
  /// environment variable `variable`.
  std::string find_option(const std::string& name, const char* short_name,
                          const char* variable) const;
  std::string get_partition() const;
  size_t read_submit_limit(const std::string& cluster, const std::string& user) const;

  std::vector<std::string> command_;
};

}  // namespace skelbench
