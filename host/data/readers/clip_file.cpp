#include "data/readers/clip_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "data/joint_names.hpp"
#include "data/readers/readers.hpp"
#include "parsers/frame_csv.hpp"
#include "parsers/npy.hpp"

namespace skelbench {
namespace {

constexpr uint64_t kMaxCsvBytes = uint64_t{256} << 20;
constexpr size_t kSampledClipCount = 15;

/// Returns the channel counts with which `width` columns hold one person of `layout`, or else
/// several persons. If `channels` is positive, it is the only candidate.
std::vector<int64_t> find_channel_counts(int64_t width, const Layout& layout, int64_t channels) {
  const int64_t joints = std::ssize(layout.joints), columns_per_joint = width / joints;
  if (width % joints != 0 || columns_per_joint < 2) return {};
  if (channels > 0)
    return std::vector<int64_t>(columns_per_joint % channels == 0 ? 1 : 0, channels);
  if (columns_per_joint <= 4) return {columns_per_joint};
  std::vector<int64_t> counts;
  for (int64_t count = layout.dimensions; count <= 4; ++count) {
    if (columns_per_joint % count == 0) counts.push_back(count);
  }
  return counts;
}

/// Returns the joint count and channel count of one person, for `width` columns without axis names.
std::pair<int64_t, int64_t> infer_joints_and_channels(int64_t width, const Layout* layout,
                                                      int64_t channels) {
  if (layout != nullptr) {
    const std::vector<int64_t> counts = find_channel_counts(width, *layout, channels);
    if (counts.size() == 1) return {std::ssize(layout->joints), counts[0]};
    throw ParseError(0, "its {} columns of numbers {} the {} joints of the layout {}{}", width,
                     counts.empty() ? "do not divide among" : "divide in several ways among",
                     layout->joints.size(), layout->name,
                     counts.empty() ? "" : "; set data.format.channels");
  }
  for (const Layout& builtin : get_builtin_layouts()) {
    const std::vector<int64_t> counts = find_channel_counts(width, builtin, channels);
    const int64_t joints = std::ssize(builtin.joints);
    // Accepts only the usual channel counts of the layout's pose tracker, because other
    // factorizations of `width` often match by coincidence.
    if (counts.size() == 1 && width <= 2 * joints * counts[0] &&
        accepts_channels(builtin, counts[0], 0) && (counts[0] <= 3 || builtin.name == "mediapipe"))
      return {joints, counts[0]};
  }
  throw ParseError(0, "its {} columns of numbers fit no built-in layout; set data.layout", width);
}

/// Returns the prefix that each joint's `columns` share, such as "nose" for nosex and nosey, or
/// "nose_" for nose_0 and nose_1. Returns an empty vector unless the prefixes are distinct,
/// non-empty and free of digits.
std::vector<std::string> find_name_prefixes(const std::vector<std::string>& columns,
                                            size_t channels) {
  std::vector<std::string> prefixes;
  for (size_t column = 0; column < columns.size(); ++column) {
    if (column % channels == 0) prefixes.push_back(columns[column]);
    std::string& prefix = prefixes.back();
    prefix.erase(std::ranges::mismatch(prefix, columns[column]).in1, prefix.end());
  }
  const bool are_words = std::ranges::none_of(prefixes, [](const std::string& prefix) {
    return prefix.empty() || prefix.find_first_of("0123456789") != std::string::npos;
  });
  if (!are_words || std::set(prefixes.begin(), prefixes.end()).size() < prefixes.size()) return {};
  return prefixes;
}

/// A clip in file order: [persons, frames, width]. A row may hold several persons.
struct Recording : ClipValues {
  int64_t width = 0;
  LayoutHints hints;
};

Recording load_npy(const ClipFile& file) {
  const MappedFile mapping(file.path);
  const Array array = parse_npy(mapping.bytes());
  if (array.rank() != 3 && array.rank() != 4) {
    throw ParseError(0,
                     "expected (frames, joints, channels), optionally with a leading persons axis, "
                     "but the shape is {}",
                     array.format_shape());
  }
  const auto sizes = std::span(array.shape()).last(3);
  const int64_t start = file.range.start, end = file.range.resolve_end(sizes[0]);
  Recording recording{{}, sizes[1] * sizes[2], {sizes[1], sizes[2]}};
  recording.values = array.to_floats();
  if (recording.values.empty()) return recording;
  recording.persons = array.rank() == 4 ? static_cast<int>(array.shape()[0]) : 1;
  recording.frames = static_cast<int>(end - start);
  if (recording.frames == sizes[0]) return recording;
  const std::vector<float> all_values = std::exchange(recording.values, {});
  for (int64_t person = 0; person < recording.persons; ++person) {
    const auto first = all_values.begin() + (person * sizes[0] + start) * recording.width;
    recording.values.insert(recording.values.end(), first, first + (end - start) * recording.width);
  }
  return recording;
}

Recording load_csv(const ClipFile& file, const Layout* layout) {
  FrameTable table = parse_frame_csv(read_csv_file(file.path), file.range);
  Recording recording{{table.persons, table.frames, std::move(table.values)}, table.width};
  if (recording.values.empty()) return recording;
  LayoutHints& hints = recording.hints;
  if (table.channels == 0) {
    std::tie(hints.joints, hints.channels) =
        infer_joints_and_channels(table.width, layout, file.channels);
    hints.joint_names = find_name_prefixes(table.names, hints.channels);
  } else if (file.channels > 0 && file.channels != table.channels) {
    throw ParseError(0, "expected {} channels for each joint, but the header names {}",
                     file.channels, table.channels);
  } else {
    hints = {std::ssize(table.names), table.channels, table.dimensions, "", table.names};
  }
  return recording;
}

Recording load_recording(const ClipFile& file, const Layout* layout) {
  if (!fs::is_regular_file(file.path)) throw ParseError(0, "no such file");
  return has_extension(file.path, ".npy") ? load_npy(file) : load_csv(file, layout);
}

/// Moves the persons of each row to the first axis, with joint i of the result from column group
/// order[i], or from group i if `order` is empty.
ClipValues arrange_joints(Recording recording, int64_t joints, std::span<const int32_t> order) {
  const int64_t channels = recording.hints.channels, width = recording.width,
                persons_per_row = width / (joints * channels);
  if (persons_per_row == 1 && std::ranges::is_sorted(order))
    return {recording.persons, recording.frames, std::move(recording.values)};
  ClipValues clip{static_cast<int>(recording.persons * persons_per_row), recording.frames};
  clip.values.reserve(recording.values.size());
  for (int64_t person = 0; person < clip.persons; ++person) {
    for (int64_t frame = 0; frame < clip.frames; ++frame) {
      const float* row =
          &recording.values[(person / persons_per_row * clip.frames + frame) * width];
      for (int64_t joint = 0; joint < joints; ++joint) {
        const int64_t index = person % persons_per_row * joints + joint;
        const float* first = row + (order.empty() ? index : order[index]) * channels;
        clip.values.insert(clip.values.end(), first, first + channels);
      }
    }
  }
  return clip;
}

}  // namespace

std::string read_csv_file(const std::string& file) {
  if (fs::file_size(file) > kMaxCsvBytes)
    throw ParseError(0, "too large: a CSV file is at most 256 MiB");
  return read_file(file);
}

ClipFormat detect_clip_format(const ClipFile& file, const std::optional<Layout>& selected_layout) {
  Recording recording = load_recording(file, selected_layout ? &*selected_layout : nullptr);
  if (recording.values.empty()) throw ParseError(0, "it has no frame with a joint");
  LayoutHints& hints = recording.hints;
  hints.clip_name = file.path;
  ClipFormat format{selected_layout ? *selected_layout : infer_layout(hints), hints.channels,
                    hints.dimensions};
  Layout& layout = format.layout;
  if (!hints.joint_names.empty()) {
    layout.aliases = match_joints(hints.joint_names, layout).aliases;
  } else if (hints.joints != std::ssize(layout.joints)) {
    throw ParseError(0, "the layout {} has {} joints, but the data has {}", layout.name,
                     layout.joints.size(), hints.joints);
  }
  return format;
}

ClipFormat detect_majority_format(size_t count, const std::function<ClipFormat(size_t)>& detect) {
  std::vector<ClipFormat> formats;
  std::vector<std::string> errors;
  std::exception_ptr layout_error;
  for (size_t index = 0;
       index < count && (index < kSampledClipCount || (formats.empty() && !layout_error));
       ++index) {
    try {
      formats.push_back(detect(index));
    } catch (const SettingError&) {
      if (!layout_error) layout_error = std::current_exception();
    } catch (const std::runtime_error& error) {
      if (errors.size() < kSampledClipCount) errors.emplace_back(error.what());
    }
  }
  if (formats.empty() && layout_error) std::rethrow_exception(layout_error);
  if (formats.empty()) {
    throw SettingError("data.path", "no clip has frames that can be read\n{}",
                       fmt::join(errors, "\n"));
  }
  const auto get_key = [](const ClipFormat& format) {
    return std::tie(format.layout.name, format.channels, format.dimensions);
  };
  ClipFormat majority = *std::ranges::max_element(formats, {}, [&](const ClipFormat& format) {
    return std::ranges::count(formats, get_key(format), get_key);
  });
  for (const ClipFormat& format : formats) {
    if (majority.layout.aliases.empty() && format.layout.name == majority.layout.name)
      majority.layout.aliases = format.layout.aliases;
  }
  return majority;
}

void read_clip_file(const ClipFile& file, const ClipFormat& expected, RawClip& clip) {
  const Layout& layout = expected.layout;
  Recording recording = load_recording(file, &layout);
  if (recording.values.empty()) return;
  const LayoutHints& actual = recording.hints;
  const int64_t joints = std::ssize(layout.joints);
  const JointMatch match =
      actual.joint_names.empty() ? JointMatch() : match_joints(actual.joint_names, layout);
  if ((actual.joint_names.empty() && actual.joints != joints) ||
      actual.channels != expected.channels) {
    throw ParseError(0, "expected {} joints with {} channels, but it has {} with {}", joints,
                     expected.channels, actual.joints, actual.channels);
  }
  if (actual.dimensions > 0 && expected.dimensions > 0 &&
      actual.dimensions != expected.dimensions) {
    throw ParseError(0, "expected {} coordinates for each joint, but the header names {}",
                     expected.dimensions, actual.dimensions == 2 ? "only x and y" : "x, y and z");
  }
  if (!match.aliases.empty() && layout.aliases.empty()) {
    throw ParseError(0,
                     "the header names the joints {}, unlike the layout {} and the first clips; "
                     "give all clips the same header",
                     fmt::join(match.aliases, ", "), layout.name);
  }
  fill_clip(clip, arrange_joints(std::move(recording), joints, match.order));
}

}  // namespace skelbench
