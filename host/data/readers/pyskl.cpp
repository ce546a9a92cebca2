// Reads the annotation pickles of PYSKL and MMAction2.
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "data/pixels.hpp"
#include "data/readers/readers.hpp"
#include "parsers/pickle.hpp"

namespace skelbench {
namespace {

using ListsByClip = std::unordered_map<std::string, std::vector<std::string>>;

/// Maps each clip name to the names of the splits that contain it.
ListsByClip read_lists(const PickleObject& root) {
  ListsByClip lists;
  const PickleObject* splits =
      root.kind == PickleObject::Kind::kDict ? root.find("split") : nullptr;
  if (splits == nullptr) return lists;
  if (splits->kind != PickleObject::Kind::kDict) throw ParseError(0, "\"split\" must be a dict");
  for (size_t i = 0; i < splits->items.size(); i += 2) {
    for (const std::string& clip : splits->items[i + 1]->to_strings())
      lists[clip].push_back(splits->items[i]->to_string());
  }
  return lists;
}

std::string get_clip_name(const PickleObject& annotation) {
  const bool is_video =
      annotation.find("frame_dir") == nullptr && annotation.find("filename") != nullptr;
  return annotation.at(is_video ? "filename" : "frame_dir").to_string();
}

bool has_name(const PickleObject* annotation) {
  return annotation->find("frame_dir") != nullptr || annotation->find("filename") != nullptr;
}

std::string find_first_name(const std::vector<const PickleObject*>& annotations) {
  const auto named = std::ranges::find_if(annotations, has_name);
  return named == annotations.end() ? "" : get_clip_name(**named);
}

/// Records as skipped the names in the splits that have no annotation.
void skip_unannotated_clips(ListsByClip lists, const std::vector<const PickleObject*>& annotations,
                            Importer& importer) {
  for (const PickleObject* annotation : annotations) {
    if (has_name(annotation)) lists.erase(get_clip_name(*annotation));
  }
  std::vector<std::string> names = get_keys(lists);
  std::ranges::sort(names);
  importer.import_items(names.size(), [&](size_t index, const Importer::Emit& emit) {
    emit({{.name = names[index]}, {}, {}, "a split names it, but it has no annotation"});
  });
}

/// Appends each joint's entry of `scores` to `clip` as that joint's last channel.
void add_scores(RawClip& clip, const Array& scores, const Array& keypoints) {
  if (!std::ranges::equal(scores.shape(), std::span(keypoints.shape()).first(3))) {
    throw ParseError(0, "keypoint is {}, but keypoint_score is {}", keypoints.format_shape(),
                     scores.format_shape());
  }
  const std::vector<float> coordinates = std::exchange(clip.values, {});
  const int64_t channels = keypoints.shape()[3];
  auto joint = coordinates.begin();
  for (const float score : scores.to_floats()) {
    clip.values.insert(clip.values.end(), joint, joint + channels);
    clip.values.push_back(score);
    joint += channels;
  }
}

std::optional<ImageShape> read_image_shape(const PickleObject& annotation) {
  const PickleObject* field = annotation.find("img_shape");
  if (field == nullptr || field->kind == PickleObject::Kind::kNone) return std::nullopt;
  try {
    const std::vector<int64_t> sizes = field->to_integers();
    if (sizes.size() < 2 || sizes[0] <= 0 || sizes[1] <= 0)
      throw ParseError(0, "got ({})", fmt::join(sizes, ", "));
    return ImageShape{sizes[0], sizes[1]};
  } catch (const ParseError& error) {
    throw ParseError(0, "img_shape must be (height, width) in pixels: {}", error.what());
  }
}

/// Returns the image shape for `annotations` without img_shape: PYSKL's default of 1080 x 1920, or
/// nullopt if their keypoints are already normalised.
std::optional<ImageShape> choose_default_image_shape(
    const std::vector<const PickleObject*>& annotations, int64_t channels) {
  const bool has_pixels = std::ranges::any_of(annotations, [&](const PickleObject* annotation) {
    try {
      if (read_image_shape(*annotation)) return false;
      const Array keypoints = annotation->at("keypoint").to_array();
      return keypoints.rank() == 4 && keypoints.shape()[3] == channels &&
             has_pixel_range(keypoints.to_floats(), channels);
    } catch (const ParseError&) {
      return false;  // reported when the annotation is imported
    }
  });
  return has_pixels ? std::optional(ImageShape{1080, 1920}) : std::nullopt;
}

void import_pickle(bool normalize, const std::string& file, Importer& importer) {
  const MappedFile mapping(file);
  const Pickle pickle(mapping.bytes());
  const PickleObject& root = pickle.root();
  const auto& annotations =
      (root.kind == PickleObject::Kind::kList ? root : root.at("annotations")).to_list();
  if (annotations.empty()) throw ParseError(0, "it has no annotations");
  const ListsByClip lists = read_lists(root);

  const auto has_keypoints = [](const PickleObject* annotation) {
    return annotation->find("keypoint") != nullptr;
  };
  const auto first = std::ranges::find_if(annotations, has_keypoints);
  // Kinetics' annotations have no keypoint array: its COCO keypoints are in separate files.
  const std::vector<int64_t> shape = first == annotations.end()
                                         ? std::vector<int64_t>{0, 0, 17, 2}
                                         : (*first)->at("keypoint").to_array().shape();
  if (shape.size() != 4)
    throw ParseError(
        0, "expected keypoint to be (persons, frames, joints, channels), but it has {} axes",
        shape.size());
  const int64_t joints = shape[2], channels = shape[3];
  const bool has_scores = std::ranges::any_of(annotations, [](const PickleObject* annotation) {
    return annotation->find("keypoint_score") != nullptr;
  });
  const int64_t clip_channels = channels + (has_scores ? 1 : 0);
  importer.set_format(LayoutHints{joints, clip_channels,
                                  has_scores ? static_cast<int>(std::min<int64_t>(channels, 3)) : 0,
                                  find_first_name(annotations)});
  // A 2D joint is x, y and perhaps a score, which is in keypoint or in keypoint_score.
  normalize = normalize && importer.get_dimensions() == 2 && channels >= 2 && clip_channels <= 3;
  const std::optional<ImageShape> default_image =
      normalize ? choose_default_image_shape(annotations, channels) : std::nullopt;

  importer.import_items(annotations.size(), [&](size_t index, const Importer::Emit& emit) {
    RawClip clip;
    with_file_context(fmt::format("{}: annotation {}", file, index), [&] {
      const PickleObject& annotation = *annotations[index];
      const std::string name = get_clip_name(annotation);
      set_clip_name(clip, name);
      if (!lists.empty())
        clip.predefined_splits = lists.contains(name) ? lists.at(name) : std::vector<std::string>();
      if (const PickleObject* label = annotation.find("label"))
        clip.label = validate_label(label->to_integer());
      if (!has_keypoints(&annotation)) {
        clip.skip_reason = "its annotation has no keypoint array";
        return;
      }
      const Array keypoints = annotation.at("keypoint").to_array();
      fill_clip(clip, keypoints, {0, 1, 2, 3}, joints, channels);
      if (has_scores) add_scores(clip, annotation.at("keypoint_score").to_array(), keypoints);
      if (!normalize) return;
      const Poses poses{clip.values.data(), clip.persons, clip.frames, joints, clip_channels};
      if (clip_channels == 3)
        drop_low_scores(poses, has_scores || importer.get_selected_layout().has_value());
      if (const auto image = read_image_shape(annotation).or_else([&] { return default_image; }))
        normalize_pixels(poses, *image);
    });
    emit(std::move(clip));
  });
  skip_unannotated_clips(lists, annotations, importer);
}

DataSource find_pyskl_source(const SourceQuery& query) {
  const bool normalize = query.config.format.options.at("normalize");
  return make_single_file_source(find_files_with_extension(query, ".pkl"),
                                 std::bind_front(import_pickle, normalize));
}

}  // namespace

DataFormat make_pyskl_format() {
  return {
      .declaration =
          {"format",
           "pyskl",
           "An annotation pickle of PYSKL or MMAction2",
           {Option::flag("normalize", true,
                         "Map 2D keypoints to [-1, 1] by img_shape, and drop joints whose score is "
                         "at most 0.01")}},
      .find_source = find_pyskl_source,
      .file_description = "a .pkl file of annotations",
      .original_options = {{"normalize", false}}};
}

}  // namespace skelbench
