#include "data/overlaps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <set>

#include "base/hash.hpp"

namespace skelbench {
namespace {

struct FrameRun {
  uint64_t hash;
  int64_t clip;
};

std::vector<Indices> group_by_frame_run(const Dataset& dataset) {
  std::vector<FrameRun> runs;
  for (const int64_t clip : dataset.get_all_indices()) {
    for (const uint64_t hash : hash_frame_runs(dataset, dataset.clips[clip]))
      runs.push_back({hash, clip});
  }
  boost::sort::spreadsort::integer_sort(
      runs.begin(), runs.end(), [](const FrameRun& run, unsigned bits) { return run.hash >> bits; },
      [](const FrameRun& a, const FrameRun& b) { return a.hash < b.hash; });
  std::set<Indices> groups;
  for (auto first = runs.begin(), last = first; first != runs.end(); first = last) {
    last = std::find_if(first, runs.end(),
                        [&](const FrameRun& run) { return run.hash != first->hash; });
    if (last - first == 1) continue;
    std::set<int64_t> clips;
    for (const FrameRun& run : std::span(first, last)) clips.insert(run.clip);
    if (clips.size() > 1) groups.emplace(clips.begin(), clips.end());
  }
  return {groups.begin(), groups.end()};
}

}  // namespace

std::vector<uint64_t> hash_frame_runs(const Dataset& dataset, const ClipInfo& clip) {
  const size_t pose_size = dataset.layout.joints.size() * dataset.channels;
  std::span<const float> values = dataset.get_values(clip);
  std::vector<uint64_t> runs, poses;
  for (int person = 0; person < clip.persons; ++person) {
    poses.clear();
    for (int frame = 0; frame < clip.frames; ++frame, values = values.subspan(pose_size)) {
      const uint64_t pose = Seed()[as_byte_view(values.first(pose_size))].value();
      if (!poses.empty() && poses.back() == pose) poses.clear();
      poses.push_back(pose);
      if (poses.size() >= kFrameRunLength)
        runs.push_back(Seed()[as_byte_view(std::span(poses).last(kFrameRunLength))].value());
    }
  }
  return runs;
}

std::vector<Indices> find_overlapping_clips(const Dataset& dataset) {
  // The file has two lines: the groups as JSON, and the digest of that line.
  const fs::path file =
      get_cache_directory() / "overlaps" / fmt::format("{}-{}", dataset.digest, kFrameRunLength);
  if (fs::exists(file)) {
    const std::string content = read_file(file), text = content.substr(0, content.find('\n'));
    if (content == text + "\n" + compute_digest(text)) return Json::parse(text);
  }
  std::vector<Indices> groups = group_by_frame_run(dataset);
  const std::string text = serialize_json(groups);
  write_file_atomically(file, text + "\n" + compute_digest(text));
  return groups;
}

}  // namespace skelbench
