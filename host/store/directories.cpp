#include "store/directories.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "store/plan_record.hpp"

namespace skelbench {
namespace {

constexpr size_t kMaxHostNameBytes = 256;
constexpr std::string_view kSupersededSuffix = ".superseded";

/// Returns "-EXPERIMENT-", the middle of a plan file name TIME-EXPERIMENT-CONTENT.json. EXPERIMENT
/// and CONTENT are digests of the experiment name and the file content.
std::string get_experiment_tag(const std::string& experiment) {
  return "-" + compute_digest(experiment).substr(0, 8) + "-";
}

std::string get_plan_suffix(const std::string& experiment, std::string_view text) {
  return get_experiment_tag(experiment) + compute_digest(text).substr(0, kPlanDigestLength) +
         ".json";
}

/// Returns the timestamp in the name of the plan `file`, or the Unix epoch if it has none.
std::chrono::sys_time<std::chrono::microseconds> parse_plan_time(const fs::path& file) {
  std::tm time{};
  const std::string name = file.filename();
  const char* fraction = ::strptime(name.c_str(), "%Y%m%dT%H%M%S.", &time);
  if (fraction == nullptr) return {};
  return std::chrono::sys_seconds(std::chrono::seconds(::timegm(&time))) +
         std::chrono::microseconds(std::strtol(fraction, nullptr, 10));
}

}  // namespace

StageOutcome StageDirectory::read_outcome() const {
  StageOutcome outcome = read_log_outcome(get_event_log_file());
  for (const auto& [key, input_digest] : outcome.inputs) {
    const StageOutcome parent = get_sibling(key).read_outcome();
    const std::string current_digest = get_output_digest(parent);
    const bool is_parent_stale = parent.must_restart && !parent.inputs.empty();
    if (is_parent_stale || (!current_digest.empty() && current_digest != input_digest)) {
      return {.status = StageStatus::kInterrupted,
              .message = "the evaluated weights have been replaced; run its experiment again",
              .inputs = outcome.inputs,
              .must_restart = true};
    }
  }
  return outcome;
}

std::string StageDirectory::get_output_digest(const StageOutcome& outcome) const {
  for (const fs::path& file : {get_outputs_file(), get_weights_file()}) {
    if (const auto record = outcome.files.find(file.filename()); record != outcome.files.end())
      return record->second.digest;
  }
  return "";
}

FileRecords StageDirectory::record_files() const {
  FileRecords records;
  for (const fs::path& file :
       {get_specification_file(), get_weights_file(), get_outputs_file(), get_sample_file()}) {
    if (!fs::exists(file)) continue;
    const MappedFile content(file);
    records[file.filename()] = {content.bytes().size(), compute_digest(content.bytes())};
  }
  return records;
}

std::optional<fs::path> StageDirectory::find_corrupt_file(const StageOutcome& outcome,
                                                          Verification verification) const {
  for (const auto& [name, record] : outcome.files) {
    fs::path file = path_ / name;
    if (!fs::exists(file)) {
      if (file == get_weights_file()) continue;  // pruned
      return file;
    }
    if (fs::file_size(file) != record.size) return file;
    const bool must_verify_digest =
        verification == Verification::kAllFiles ||
        fs::last_write_time(file) > fs::last_write_time(get_event_log_file());
    if (must_verify_digest && hash_file(file) != record.digest) return file;
  }
  return std::nullopt;
}

void StageDirectory::verify_files() const {
  if (const std::optional<fs::path> file =
          find_corrupt_file(read_outcome(), Verification::kAllFiles)) {
    throw InputError(
        "{}: missing or corrupt (it does not match its recorded checksum); restore it from a "
        "backup, or delete {} and run its experiment again",
        file->string(), path_.string());
  }
}

void StageDirectory::supersede_attempt() const {
  // The log is renamed last, so that the stage still has `must_restart` after a crash in between.
  for (const fs::path& file : {get_checkpoint_file(), get_weights_file(), get_outputs_file(),
                               get_sample_file(), get_event_log_file()}) {
    if (fs::exists(file)) fs::rename(file, fs::path(file) += kSupersededSuffix);
  }
}

std::optional<StageLease> StageLease::try_acquire(const fs::path& file) {
  File lock(file, O_RDWR | O_CREAT);
  if (!lock.try_lock()) return std::nullopt;
  const std::string holder_host_name = lock.read(0, kMaxHostNameBytes), host_name = get_host_name();
  if (!holder_host_name.empty() && holder_host_name != host_name &&
      fs::file_time_type::clock::now() - fs::last_write_time(file) < std::chrono::minutes(2))
    return std::nullopt;
  std::ignore = ::ftruncate(lock.descriptor(), 0);
  lock.write(host_name);
  return StageLease(std::move(lock));
}

StageLease::~StageLease() { std::ignore = ::ftruncate(lock_.descriptor(), 0); }

void StageLease::renew() const { ::futimens(lock_.descriptor(), nullptr); }

std::optional<StageLease> StageDirectory::try_acquire_lease() const {
  fs::create_directories(path_);
  return StageLease::try_acquire(path_ / "lock");
}

std::vector<fs::path> StageDirectory::list_files(std::string_view extension) const {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(path_)) {
    if (file.extension() == extension) files.push_back(file);
  }
  return files;
}

std::vector<fs::path> StageDirectory::list_partial_files() const { return list_files(".part"); }

std::vector<fs::path> StageDirectory::list_superseded_files() const {
  return list_files(kSupersededSuffix);
}

void StageDirectory::write_progress(double fraction) const {
  File(path_ / "progress", O_WRONLY | O_CREAT).write(fmt::format("{:.6f}", fraction));
}

double StageDirectory::read_progress() const {
  return fs::exists(path_ / "progress") ? parse_number(read_file(path_ / "progress")).value_or(0)
                                        : 0;
}

std::vector<fs::path> ResultsDirectory::list_plans() const {
  std::vector<fs::path> files;
  std::error_code ignored_error;
  for (const fs::path& file : fs::directory_iterator(get_plans_directory(), ignored_error)) {
    if (file.extension() == ".json") files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

std::vector<fs::path> ResultsDirectory::list_experiment_plans(const std::string& experiment) const {
  std::vector<fs::path> files = list_plans();
  std::erase_if(files, [&](const fs::path& file) {
    return !file.filename().native().contains(get_experiment_tag(experiment));
  });
  return files;
}

fs::path ResultsDirectory::write_plan(Json plan) const {
  plan["format"] = kRunDirectoryFormat;
  const std::string text = serialize_json(plan),
                    suffix = get_plan_suffix(plan.at("experiment"), text);
  const std::vector<fs::path> earlier_plans = list_experiment_plans(plan.at("experiment"));
  if (!earlier_plans.empty() && earlier_plans.back().native().ends_with(suffix)) {
    if (read_file(earlier_plans.back()) != text) write_file_atomically(earlier_plans.back(), text);
    return earlier_plans.back();
  }
  // Plans are ordered by file name, and a collected plan may come from a host whose clock is ahead.
  auto time = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  if (!earlier_plans.empty())
    time = std::max(time, parse_plan_time(earlier_plans.back()) + std::chrono::microseconds(1));
  fs::path file = get_plans_directory() / fmt::format("{:%Y%m%dT%H%M%S}{}", time, suffix);
  write_file_atomically(file, text);
  return file;
}

}  // namespace skelbench
