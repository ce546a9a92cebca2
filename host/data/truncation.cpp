#include "data/truncation.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/preprocessor.hpp"

namespace skelbench {
namespace {

/// Describes the first clip for which get_size(clip) exceeds `limit`. Returns an empty string if
/// there is none.
std::string describe_excess(const Dataset& dataset, int64_t limit, const char* noun,
                            const std::function<int64_t(const ClipInfo&)>& get_size) {
  const auto exceeds = [&](const ClipInfo& clip) { return get_size(clip) > limit; };
  const auto first = std::ranges::find_if(dataset.clips, exceeds);
  if (first == dataset.clips.end()) return "";
  const auto count = std::ranges::count_if(dataset.clips, exceeds);
  return fmt::format("{} has {}{}, but the model reads only the first {}", first->name,
                     format_count(get_size(*first), noun),
                     count > 1 ? fmt::format(" ({} clips have too many)", count) : "", limit);
}

}  // namespace

void check_truncation(Dataset& dataset, const PreprocessingConfig& config, int64_t persons,
                      bool allow_truncation) {
  const auto report_excess = [&](const std::string& excess, bool is_allowed, const char* remedy) {
    if (excess.empty()) return;
    if (!is_allowed) throw InputError("{}; {}, or pass --truncate", excess, remedy);
    dataset.notes.push_back(excess + ".");
  };
  const Preprocessor preprocessor(dataset, config);
  if (config.fit == FitMode::kLoop || config.fit == FitMode::kPad) {
    const auto get_frame_count = [&](const ClipInfo& clip) {
      return preprocessor.count_used_frames(clip, /*training=*/false);
    };
    report_excess(describe_excess(dataset, config.frames, "frame", get_frame_count),
                  allow_truncation, "trim the clip, select frames with a manifest's start and end");
  }
  // A model with data.persons was configured to keep the first persons only.
  report_excess(describe_excess(dataset, persons, "person", &ClipInfo::persons),
                allow_truncation || config.persons > 0, "put each person in a separate file");
  if (config.test_share < 1) {
    dataset.notes.push_back(
        fmt::format("The model reads the middle {:g}% of each clip (data.test_share).",
                    100 * config.test_share));
  }
}

}  // namespace skelbench
