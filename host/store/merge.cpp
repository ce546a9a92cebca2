#include "store/merge.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "store/plan_record.hpp"

namespace skelbench {
namespace {

void copy_file_atomically(const fs::path& source, const fs::path& destination) {
  write_file_atomically(destination, MappedFile(source).bytes());
}

bool is_intact(const StageDirectory& stage, const StageOutcome& outcome) {
  return !outcome.must_restart &&
         !stage.find_corrupt_file(outcome, StageDirectory::Verification::kModifiedFiles);
}

/// Returns whether `source` and `destination` contain the same weights or scores. Stages with the
/// same key can have different outputs on different machines or with different thread counts.
bool has_same_output(const StageDirectory& source, const StageDirectory& destination) {
  if (!fs::exists(source.get_event_log_file()) || !fs::exists(destination.get_event_log_file()))
    return false;
  const std::string output_digest = destination.get_output_digest(destination.read_outcome());
  return output_digest.empty()
             ? read_file(source.get_event_log_file()) == read_file(destination.get_event_log_file())
             : output_digest == source.get_output_digest(source.read_outcome());
}

/// Returns whether `source` is intact and more complete than `destination`.
bool should_copy_stage(const StageDirectory& source, const StageDirectory& destination) {
  const StageOutcome source_outcome = source.read_outcome(),
                     destination_outcome = destination.read_outcome();
  if (source_outcome.status == StageStatus::kQueued || !is_intact(source, source_outcome))
    return false;
  if (!is_intact(destination, destination_outcome)) return source_outcome.is_done();
  if (destination_outcome.is_done()) {  // but its weights may have been pruned
    return !fs::exists(destination.get_weights_file()) && fs::exists(source.get_weights_file()) &&
           has_same_output(source, destination);
  }
  if (destination_outcome.status == StageStatus::kQueued || source_outcome.is_done() ||
      (source_outcome.has_failed() && !destination_outcome.has_failed()))
    return true;
  // `destination` may be an earlier copy of `source`.
  const std::string source_log = read_file(source.get_event_log_file()),
                    destination_log = read_file(destination.get_event_log_file());
  return source_log.size() > destination_log.size() && source_log.starts_with(destination_log);
}

void copy_stage(const StageDirectory& source, const StageDirectory& destination) {
  // The log is read first and written last, so that the copied log never lists a missing file.
  const std::string log = read_file(source.get_event_log_file());
  // The source's weights may have been pruned while the destination has identical ones.
  const std::string weights_digest =
      source.read_outcome().files[destination.get_weights_file().filename()].digest;
  const bool keeps_weights = fs::exists(destination.get_weights_file()) &&
                             hash_file(destination.get_weights_file()) == weights_digest;
  if (const StageOutcome outcome = destination.read_outcome();
      !keeps_weights && (outcome.must_restart || outcome.is_done()) &&
      !has_same_output(source, destination))
    destination.supersede_attempt();
  for (const auto get_file :
       {&StageDirectory::get_specification_file, &StageDirectory::get_worker_log_file,
        &StageDirectory::get_weights_file, &StageDirectory::get_checkpoint_file,
        &StageDirectory::get_outputs_file, &StageDirectory::get_sample_file}) {
    if (fs::is_regular_file((source.*get_file)()))
      copy_file_atomically((source.*get_file)(), (destination.*get_file)());
  }
  write_file_atomically(destination.get_event_log_file(), log);
}

/// Copies each of `files` from `source` to `destination` unless it exists there. Returns the number
/// of files copied.
size_t copy_new_files(const std::vector<fs::path>& files, const ResultsDirectory& source,
                      const ResultsDirectory& destination) {
  size_t copied_count = 0;
  for (const fs::path& file : files) {
    const fs::path target = destination.root() / file.lexically_relative(source.root());
    if (!fs::is_regular_file(file) || fs::exists(target)) continue;
    copy_file_atomically(file, target);
    ++copied_count;
  }
  return copied_count;
}

}  // namespace

ResultsDirectory open_merge_source(const fs::path& directory) {
  for (const fs::path& root : {directory, directory / ".."}) {
    ResultsDirectory results(root);
    if (results.list_plans().empty()) continue;
    for (const fs::path& file : results.list_plans()) read_plan(file);
    return results;
  }
  throw InputError(
      "{}: not a results directory; expected the subdirectories runs/plans/ and runs/stages/",
      directory.string());
}

MergeSummary merge_results(const ResultsDirectory& source, const ResultsDirectory& destination,
                           Collector& collector) {
  std::error_code ignored_error;
  copy_new_files(
      {fs::recursive_directory_iterator(source.get_plugin_archive_directory(), ignored_error), {}},
      source, destination);

  // Sorted by parent count, so that parents are copied first: a training stage has no parent, an
  // evaluation has one, and an ensemble has several.
  std::multimap<size_t, std::pair<std::string, std::vector<std::string>>> candidates;
  for (const fs::path& path :
       fs::directory_iterator(source.get_stages_directory(), ignored_error)) {
    const StageDirectory source_stage(path);
    if (!fs::is_directory(path) ||
        !should_copy_stage(source_stage, destination.get_stage(path.filename())))
      continue;
    const std::vector<std::string> parents =
        read_json_object(source_stage.get_specification_file()).value("parents", Json::array());
    candidates.emplace(parents.size(), std::pair(path.filename(), parents));
  }

  MergeSummary summary;
  for (const auto& [parent_count, candidate] : candidates) {
    const auto& [key, parents] = candidate;
    const auto has_different_output = [&](const std::string& parent) {
      return destination.get_stage(parent).read_outcome().is_done() &&
             !has_same_output(source.get_stage(parent), destination.get_stage(parent));
    };
    if (std::ranges::any_of(parents, has_different_output)) {
      ++summary.skipped_evaluation_count;
      continue;
    }
    const StageDirectory source_stage = source.get_stage(key),
                         destination_stage = destination.get_stage(key);
    const std::optional<StageLease> lease = destination_stage.try_acquire_lease();
    if (!lease || !should_copy_stage(source_stage, destination_stage)) continue;
    collector.invalidate_stage(key);
    copy_stage(source_stage, destination_stage);
    ++summary.stage_count;
  }
  summary.plan_count = copy_new_files(source.list_plans(), source, destination);
  return summary;
}

}  // namespace skelbench
