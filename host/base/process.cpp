#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <boost/algorithm/string/trim.hpp>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace skelbench {
namespace {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGUSR1};
std::atomic<int> first_signal, signal_count;

/// An anonymous in-memory file that a child process can open through /proc.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(::memfd_create("skelbench", MFD_CLOEXEC)) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { ::close(descriptor_); }

  std::string path() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor_); }

 private:
  int descriptor_;
};

}  // namespace

Worker::Worker(const std::vector<std::string>& arguments, const fs::path& log, bool inherit_stderr)
    : log_(log) {
  std::vector<std::string> command{get_install_directory() / "libexec" / "skelbench-worker",
                                   std::to_string(::getpid())};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const File output(log, O_WRONLY | O_CREAT | O_APPEND);
  reproc::options options;
  options.redirect.in.type = reproc::redirect::discard;
  options.redirect.out.handle = output.descriptor();
  options.redirect.err.handle = inherit_stderr ? STDERR_FILENO : output.descriptor();
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  if (const std::error_code error = process_.start(command, options)) {
    throw std::system_error(error, command[0] + ": cannot start");
  }
}

std::optional<int> Worker::wait(std::chrono::milliseconds timeout) {
  const auto [status, error] = process_.wait(reproc::milliseconds(timeout.count()));
  if (error == std::errc::timed_out || error == std::errc::interrupted) return std::nullopt;
  if (error) throw std::system_error(error, "cannot wait for a worker");
  return status;
}

std::string Worker::describe_exit(int status) const {
  const File log(log_, O_RDONLY);
  constexpr uint64_t kTailBytes = 400;
  const std::string tail =
      boost::trim_copy(log.read(std::max(log.size(), kTailBytes) - kTailBytes, kTailBytes));
  const std::string last_line = boost::trim_copy(tail.substr(tail.rfind('\n') + 1));
  return fmt::format("{}{}{}",
                     status > 128 ? fmt::format("crashed ({})", ::strsignal(status - 128))
                                  : fmt::format("exited with status {}", status),
                     last_line.empty() ? "" : ": ", last_line);
}

WorkerResponses call_worker(const std::string& task, const Json& requests,
                            std::chrono::seconds timeout, bool inherit_stderr) {
  const MemoryFile input, output, log;
  File(input.path(), O_WRONLY).write(serialize_json(requests));
  Worker worker({task, input.path(), output.path()}, log.path(), inherit_stderr);
  const File output_file(output.path(), O_RDONLY);

  WorkerResponses result;
  // The worker times out only if the output file did not grow during `timeout`, so each response
  // restarts the timeout.
  for (uint64_t previous_size = 0; result.failure.empty(); previous_size = output_file.size()) {
    if (const std::optional<int> status = worker.wait(timeout)) {
      result.failure = worker.describe_exit(*status);
    } else if (output_file.size() == previous_size) {
      result.failure = fmt::format("did not finish within {} s", timeout.count());
    }
  }
  std::vector<std::string> lines = split(output_file.read(0, UINT64_MAX), '\n');
  lines.pop_back();
  for (const std::string& line : lines) result.responses.push_back(Json::parse(line));
  if (result.responses.size() == requests.size()) result.failure.clear();
  return result;
}

Json run_worker_task(const std::string& task, const Json& request) {
  const WorkerResponses result =
      call_worker(task, Json::array({request}), std::chrono::days(20), /*inherit_stderr=*/true);
  if (result.responses.empty()) throw std::runtime_error("the worker " + result.failure);
  if (result.responses[0].contains("error"))
    throw InputError("{}", result.responses[0]["error"].get<std::string>());
  return result.responses[0];
}

StopSignals::StopSignals() {
  for (const int signal : kStopSignals) {
    std::signal(signal, [](int received_signal) {
      if (signal_count++ == 0) first_signal = received_signal;
    });
  }
}

StopSignals::~StopSignals() {
  for (const int signal : kStopSignals) std::signal(signal, SIG_DFL);
}

int StopSignals::get_first_signal() { return first_signal; }
int StopSignals::get_signal_count() { return signal_count; }

std::string get_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

int count_available_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace skelbench
