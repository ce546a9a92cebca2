#pragma once

#include <chrono>
#include <reproc++/reproc.hpp>

#include "base/files.hpp"
#include "base/json.hpp"

namespace skelbench {

/// A skelbench-worker child process, which loads LibTorch and the plugins. It is killed when this
/// object is destroyed or the thread that created it exits.
class Worker {
 public:
  /// Starts a worker with `arguments`, and appends its stdout and stderr to `log`. If
  /// `inherit_stderr` is set, stderr is not redirected.
  Worker(const std::vector<std::string>& arguments, const fs::path& log,
         bool inherit_stderr = false);

  /// Returns the exit status, or nullopt if the worker is still running after `timeout`.
  std::optional<int> wait(std::chrono::milliseconds timeout);

  /// Sends SIGTERM, on which the worker saves a checkpoint and exits.
  void request_stop() { std::ignore = process_.terminate(); }

  /// Formats `status` and the last line of the log: "crashed (Segmentation fault): ...".
  std::string describe_exit(int status) const;

 private:
  fs::path log_;
  reproc::process process_;
};

/// A worker's responses, in request order. If the worker crashed or timed out, `failure` describes
/// the failure, which occurred in the first request without a response.
struct WorkerResponses {
  std::vector<Json> responses;
  std::string failure;
};

/// Runs `skelbench-worker TASK` on an array of requests. `timeout` applies to each response.
WorkerResponses call_worker(const std::string& task, const Json& requests,
                            std::chrono::seconds timeout, bool inherit_stderr = false);

/// Runs `task` on one `request` in a worker, with effectively no timeout, and returns the response.
/// Throws InputError if the response is an error.
Json run_worker_task(const std::string& task, const Json& request);

/// A worker's exit status when it could not write the end event to the stage's event log.
inline constexpr int kExitLogWriteFailed = 75;

/// While an instance exists, SIGINT, SIGTERM and SIGUSR1 are recorded instead of terminating the
/// process.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Returns the number of the first signal received, or 0.
  static int get_first_signal();
  static int get_signal_count();
};

std::string get_host_name();

/// Counts the cores in this process's CPU affinity mask.
int count_available_cores();

}  // namespace skelbench
