// Writes PYSKL annotation pickles, in protocol 3.
#pragma once

#include "base/hash.hpp"
#include "data_fixture.hpp"

namespace skelbench {

inline std::string pickle_integer(int32_t value) {
  return "J" + std::string(as_byte_view(std::span(&value, 1)));
}

/// Returns `value` as a pickled string. `opcode` is 'X' for text, and 'B' for bytes.
inline std::string pickle_string(std::string_view value, char opcode = 'X') {
  return opcode + pickle_integer(value.size()).substr(1) + std::string(value);
}

inline std::string pickle_tuple(const std::vector<int>& values) {
  std::string bytes = "(";
  for (const int value : values) bytes += pickle_integer(value);
  return bytes + "t";
}

inline std::string pickle_array(const std::vector<int>& shape, const Values& values) {
  return fmt::format("cnumpy._core.numeric\n_frombuffer\n({}cnumpy\ndtype\n({}tR({}{}tb{}{}tR",
                     pickle_string(as_byte_view(std::span(values)), 'B'), pickle_string("f4"),
                     pickle_integer(3), pickle_string("<"), pickle_tuple(shape),
                     pickle_string("C"));
}

/// A PYSKL annotation of one person with COCO's 17 joints.
struct Annotation2d {
  /// [frames, 17, channels]
  Values keypoints;
  /// [frames, 17]. `scores` and `image_shape` are omitted from the pickle if empty.
  Values scores;
  std::vector<int> image_shape;
  int channels = 2;
};

/// Returns `annotations` as a pickled list. Clip i has the name "i" and the label i % 2.
inline std::string pickle_annotations(const std::vector<Annotation2d>& annotations) {
  std::string bytes = "\x80\x03](";
  for (int index = 0; index < std::ssize(annotations); ++index) {
    const auto& [keypoints, scores, image_shape, channels] = annotations[index];
    const int frames = keypoints.size() / 17 / channels;
    bytes += "}(" + pickle_string("frame_dir") + pickle_string(std::to_string(index)) +
             pickle_string("label") + pickle_integer(index % 2) + pickle_string("keypoint") +
             pickle_array({1, frames, 17, channels}, keypoints);
    if (!scores.empty())
      bytes += pickle_string("keypoint_score") + pickle_array({1, frames, 17}, scores);
    if (!image_shape.empty()) bytes += pickle_string("img_shape") + pickle_tuple(image_shape);
    bytes += "u";
  }
  return bytes + "e.";
}

}  // namespace skelbench
