#include "data/importer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <utility>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/progress.hpp"
#include "data/joint_names.hpp"
#include "data/poses.hpp"

namespace skelbench {
namespace {

/// An error in writing the cache, which must not be reported as a read error of the current item.
struct CacheWriteError {
  std::exception_ptr cause;
};

/// Larger values count as missing: trackers write them for untracked joints, and their squares
/// would overflow.
constexpr float kMaxAbsoluteValue = 1e15F;
constexpr int64_t kMaxChannels = 16;
constexpr int kMaxPersons = 64, kMaxClasses = 100'000;

void check_joint_count(const Layout& layout, int64_t joints) {
  if (std::ssize(layout.joints) != joints) {
    throw SettingError("data.layout", "the layout {} has {} joints, but the data has {}",
                       layout.name, layout.joints.size(), joints);
  }
}

/// Returns the first third-channel value in `values` that is outside the range of pose estimators'
/// confidence scores, or nullopt.
std::optional<float> find_invalid_score(std::span<const float> values, size_t channels) {
  constexpr float kMaxScore = 4;  // heatmap peaks may exceed 1
  for (size_t i = 2; i < values.size(); i += channels) {
    if (values[i] < 0 || values[i] > kMaxScore) return values[i];
  }
  return std::nullopt;
}

/// Marks a centre joint or joint 0 at (0, 0, 0) as present if `clip` is already centred on it,
/// since all zeros would mean missing. A pose counts as centred if it has both negative and
/// positive values on every axis, which never happens in camera coordinates.
void mark_center_present(Poses clip, const DatasetSchema& schema) {
  // A score channel already marks presence, and a centre that is a mean of joints zeroes no joint.
  if (schema.channels > schema.dimensions || schema.layout.center.size() > 1) return;
  for (int64_t frame = 0; frame < clip.frames && clip.persons > 0; ++frame) {
    for (const int32_t center : {schema.layout.center[0], 0}) {
      if (is_present(clip.get_joint(0, frame, center))) continue;
      int spanned_axis_count = 0;
      for (int axis = 0; axis < schema.dimensions; ++axis) {
        float low = 0, high = 0;
        for (int64_t joint = 0; joint < clip.joints; ++joint) {
          low = std::min(low, clip.get_joint(0, frame, joint)[axis]);
          high = std::max(high, clip.get_joint(0, frame, joint)[axis]);
        }
        spanned_axis_count += low < 0 && high > 0 ? 1 : 0;
      }
      if (spanned_axis_count == schema.dimensions)
        preserve_presence(clip.get_joint(0, frame, center));
    }
  }
}

void zero_missing_values(std::vector<float>& values, size_t channels, size_t dimensions) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) <= kMaxAbsoluteValue)) {
      if (i % channels < dimensions) std::fill_n(&values[i - i % channels], channels, 0.0F);
      values[i] = 0;
    }
    values[i] += 0.0F;  // -0 becomes 0, so that equal clips have equal bytes
  }
}

/// Removes the persons that are absent in all frames, and the frames without any person.
void remove_empty_persons_and_frames(RawClip& clip, size_t pose_size) {
  const auto get_pose = [&](int person, int frame) {
    return std::span(clip.values)
        .subspan((size_t{1} * person * clip.frames + frame) * pose_size, pose_size);
  };
  if (clip.values.empty()) {
    clip.frames = 0;
    return;
  }
  std::vector<char> has_person(clip.persons), has_frame(clip.frames);
  for (int person = 0; person < clip.persons; ++person) {
    for (int frame = 0; frame < clip.frames; ++frame) {
      if (is_present(get_pose(person, frame))) {
        has_person[person] = has_frame[frame] = 1;
      }
    }
  }
  if (std::ranges::min(has_person) == 1 && std::ranges::min(has_frame) == 1) return;
  std::vector<float> kept_values;
  kept_values.reserve(clip.values.size());
  for (int person = 0; person < clip.persons; ++person) {
    for (int frame = 0; frame < clip.frames; ++frame) {
      if (!has_person[person] || !has_frame[frame]) continue;
      kept_values.insert(kept_values.end(), get_pose(person, frame).begin(),
                         get_pose(person, frame).end());
    }
  }
  clip.values = std::move(kept_values);
  clip.persons = static_cast<int>(std::ranges::count(has_person, 1));
  clip.frames = static_cast<int>(std::ranges::count(has_frame, 1));
}

}  // namespace

Importer::Importer(const fs::path& cache_file, std::string progress_label,
                   std::optional<Layout> layout, Dimensions dimensions)
    : progress_label_(std::move(progress_label)),
      dimensions_(dimensions),
      selected_layout_(std::move(layout)),
      file_(cache_file) {}

void Importer::set_format(const ClipFormat& format, std::vector<std::string> classes) {
  if (format.channels < 2 || format.channels > kMaxChannels) {
    throw SettingError("data.path",
                       "expected 2 to {} channels for each joint, found {} joints with {}",
                       kMaxChannels, format.layout.joints.size(), format.channels);
  }
  dataset_.layout = format.layout;
  dataset_.is_layout_inferred = !selected_layout_;
  dataset_.channels = static_cast<int>(format.channels);
  const int available_dimensions = format.dimensions > 0 ? format.dimensions : dataset_.channels;
  if (dimensions_ != Dimensions::kAuto) {
    dataset_.dimensions = std::to_underlying(dimensions_);
  } else {
    dataset_.dimensions = format.dimensions > 0
                              ? available_dimensions
                              : std::min(format.layout.dimensions, available_dimensions);
  }
  if (dataset_.dimensions > available_dimensions)
    throw SettingError("data.dimensions", "data.dimensions is 3, but the data has only x and y");
  assumes_scores_ = !selected_layout_ && dimensions_ == Dimensions::kAuto &&
                    format.dimensions == 0 && dataset_.dimensions == 2 && dataset_.channels > 2;
  dataset_.classes = std::move(classes);
}

void Importer::set_format(int64_t joints, int64_t channels, const std::string& format_layout,
                          std::vector<std::string> classes) {
  const Layout default_layout = load_layout(format_layout);
  const Layout& layout = selected_layout_ ? *selected_layout_ : default_layout;
  check_joint_count(layout, joints);
  if (layout.joints.size() == default_layout.joints.size())
    check_joint_order(layout, default_layout);
  set_format(ClipFormat{layout, channels}, std::move(classes));
  dataset_.is_layout_inferred = false;
}

void Importer::set_format(const LayoutHints& hints) {
  if (selected_layout_) check_joint_count(*selected_layout_, hints.joints);
  set_format(ClipFormat{selected_layout_ ? *selected_layout_ : infer_layout(hints), hints.channels,
                        hints.dimensions});
}

ClipFormat Importer::get_clip_format() const {
  // With `dimensions: 2`, a header's z column is read as a score.
  return {dataset_.layout, dataset_.channels,
          dimensions_ == Dimensions::k2d ? 0 : dataset_.dimensions};
}

void Importer::write_values(RawClip& clip) {
  if (clip.persons > kMaxPersons || clip.label >= kMaxClasses) {
    throw InputError("{}: it has {} persons and the label {}, but the maximums are {} and {}",
                     clip.name, clip.persons, clip.label, kMaxPersons, kMaxClasses - 1);
  }
  zero_missing_values(clip.values, dataset_.channels, dataset_.dimensions);
  remove_empty_persons_and_frames(clip, dataset_.layout.joints.size() * dataset_.channels);
  if (clip.frames == 0) clip.values = {};
  mark_center_present({clip.values.data(), clip.persons, clip.frames,
                       std::ssize(dataset_.layout.joints), dataset_.channels},
                      dataset_);
  const std::vector<float> values = std::move(clip.values);
  const std::string_view bytes = as_byte_view(std::span(values));
  clip.content_hash = Seed(clip.persons)[bytes].value();
  const std::optional<float> invalid_score =
      assumes_scores_ ? find_invalid_score(values, dataset_.channels) : std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (invalid_score) invalid_score_ = invalid_score;
  clip.offset = std::exchange(floats_written_, floats_written_ + values.size());
  try {
    file_.write(bytes);
  } catch (const std::system_error&) {
    throw CacheWriteError{std::current_exception()};
  }
}

void Importer::add_to_index(RawClip clip) {
  if (clip.frames == 0) {
    dataset_.skipped.push_back({clip.name, clip.skip_reason});
    return;
  }
  for (const std::string& list : clip.predefined_splits) {
    Indices& members = dataset_.predefined_splits[list];
    if (members.empty() || members.back() != std::ssize(dataset_.clips))
      members.push_back(std::ssize(dataset_.clips));
  }
  dataset_.persons = std::max(dataset_.persons, clip.persons);
  while (std::ssize(dataset_.classes) <= clip.label) {
    dataset_.classes.push_back(std::to_string(dataset_.classes.size()));
  }
  dataset_.clips.push_back(std::move(clip));
}

void Importer::import_items(size_t item_count,
                            const std::function<void(size_t, const Emit&)>& read_item,
                            size_t clip_count) {
  struct Item {
    std::vector<RawClip> clips;
    std::string error;
  };
  std::vector<Item> items(item_count);
  std::atomic<size_t> next_item = 0, written_count = 0;
  const auto run_worker = [&] {
    for (size_t i = next_item++; i < item_count; i = next_item++) {
      try {
        read_item(i, [&](RawClip clip) {
          write_values(clip);
          ++written_count;
          items[i].clips.push_back(std::move(clip));
        });
      } catch (const CacheWriteError& failure) {
        next_item = item_count;
        std::rethrow_exception(failure.cause);
      } catch (const std::runtime_error& error) {
        items[i] = {{}, error.what()};
      }
    }
  };
  std::vector<std::future<void>> threads(std::min(count_available_cores(), 16));
  for (auto& thread : threads) thread = std::async(std::launch::async, run_worker);
  Progress progress;
  for (auto& thread : threads) {
    while (thread.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      progress.show(progress_label_,
                    std::min(1.0, clip_count > 0 ? static_cast<double>(written_count) / clip_count
                                                 : static_cast<double>(next_item) / item_count));
    }
    thread.get();
  }
  for (Item& item : items) {
    if (!item.error.empty()) dataset_.read_errors.push_back(std::move(item.error));
    for (RawClip& clip : std::exchange(item.clips, {})) add_to_index(std::move(clip));
  }
}

void Importer::commit() {
  if (invalid_score_) {
    throw AmbiguousLayout(
        fmt::format(
            "the {0} joints would fit the 2D layout {1}, but their third channel has values "
            "such as {2}, which is not a confidence score; set data.layout to {1}, or to a YAML "
            "file for a 3D skeleton",
            dataset_.layout.joints.size(), dataset_.layout.name, *invalid_score_),
        dataset_.layout, /*has_known_dimensions=*/false);
  }
  Seed clips;
  for (const ClipInfo& clip : dataset_.clips) {
    clips = clips[clip.content_hash][clip.label][clip.subject][clip.view][clip.take];
  }
  Layout layout = dataset_.layout;
  layout.name.clear();
  dataset_.digest = compute_digest(serialize_json(
      {clips.value(), layout, dataset_.dimensions, dataset_.channels, dataset_.classes.size()}));
  file_.write(encode_index(dataset_));
  file_.commit();
}

}  // namespace skelbench
