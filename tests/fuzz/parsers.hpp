// Fuzz targets, shared by the property tests and libFuzzer. Each runs one parser, and then calls
// the accessors of its result.
#pragma once

#include <map>

#include "parsers/frame_csv.hpp"
#include "parsers/manifest.hpp"
#include "parsers/npy.hpp"
#include "parsers/ntu_text.hpp"
#include "parsers/pickle.hpp"
#include "parsers/pku_text.hpp"
#include "parsers/state_dict.hpp"

namespace skelbench {

/// Returns false if `action` throws ParseError, the correct response to malformed input. Any other
/// exception propagates, and is a bug.
template <class Action>
bool try_parse(const Action& action) {
  try {
    action();
    return true;
  } catch (const ParseError&) {
    return false;
  }
}

inline void check_invariant(bool condition) {
  if (!condition) throw std::logic_error("a parser's result violates an invariant");
}

inline void call_accessors(const Array& array) {
  try_parse([&] { array.to_floats(); });
  try_parse([&] { array[1].to_floats(); });
  try_parse([&] { array[0].to_string(); });
}

inline void call_accessors(const PickleObject& object, int& remaining_nodes) {
  if (--remaining_nodes < 0) return;
  try_parse([&] { call_accessors(object.to_array()); });
  if (object.kind == PickleObject::Kind::kCall || object.kind == PickleObject::Kind::kList) {
    try_parse([&] { object.to_integers(); });
    try_parse([&] { object.to_strings(); });
    try_parse([&] { object.to_integer(); });
    try_parse([&] { object.to_string(); });
  }
  if (object.kind == PickleObject::Kind::kDict) object.find("keypoint");
  if (object.kind == PickleObject::Kind::kCall) return;
  for (const PickleObject* item : object.items) call_accessors(*item, remaining_nodes);
}

/// Maps each parser name to its fuzz target. Each returns whether its input was accepted.
inline const std::map<std::string, bool (*)(std::string_view)> kParsers{
    {"ntu",
     [](std::string_view bytes) {
       return try_parse([&] {
         const ClipValues clip = parse_ntu_text(bytes);
         check_invariant(std::ssize(clip.values) == int64_t{75} * clip.persons * clip.frames);
       });
     }},
    {"pku",
     [](std::string_view bytes) {
       const bool is_recording = try_parse(
           [&] { check_invariant(parse_pku_recording(bytes).size() % kPkuFrameSize == 0); });
       const bool is_label_file = try_parse([&] {
         for (const auto& [label, first, last] : parse_pku_labels(bytes))
           check_invariant(label >= 0 && first >= 1 && first <= last);
       });
       return try_parse([&] { parse_pku_split(bytes); }) || is_recording || is_label_file;
     }},
    {"npy",
     [](std::string_view bytes) { return try_parse([&] { call_accessors(parse_npy(bytes)); }); }},
    {"pickle",
     [](std::string_view bytes) {
       int remaining_nodes = 24;
       return try_parse([&] { call_accessors(Pickle(bytes).root(), remaining_nodes); });
     }},
    {"checkpoint",
     [](std::string_view bytes) {
       return try_parse([&] { check_invariant(!LegacyCheckpoint(bytes).tensors.empty()); });
     }},
    {"csv", [](std::string_view bytes) {
       const bool is_frame_table = try_parse([&] {
         const FrameTable table = parse_frame_csv(bytes);
         check_invariant(std::ssize(table.values) == table.width * table.persons * table.frames);
         check_invariant(table.width == std::ssize(table.names) * std::max(1, table.channels) ||
                         table.names.empty());
         try_parse([&] { parse_frame_csv(bytes, {1, 3}); });
       });
       return try_parse([&] { parse_manifest(bytes); }) || is_frame_table;
     }}};

}  // namespace skelbench
