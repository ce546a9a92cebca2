#include "data/clip_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/file_names.hpp"

namespace skelbench {
namespace {

constexpr std::array kNtuTrainingSubjects{1,  2,  4,  5,  8,  9,  13, 14, 15, 16,  17, 18, 19, 25,
                                          27, 28, 31, 34, 35, 38, 45, 46, 47, 49,  50, 52, 53, 54,
                                          55, 56, 57, 58, 59, 70, 74, 78, 80, 81,  82, 83, 84, 85,
                                          86, 89, 91, 92, 93, 94, 95, 97, 98, 100, 103};

}  // namespace

std::string NtuName::to_string() const {
  return fmt::format("S{:03}C{:03}P{:03}R{:03}A{:03}", setup, camera, performer, repetition,
                     action);
}

std::optional<NtuName> parse_ntu_name(std::string_view name) {
  const std::string code(get_file_name(name).substr(0, kNtuNamePattern.size()));
  if (!matches_pattern(code, kNtuNamePattern)) return std::nullopt;
  const auto parse_field = [&](size_t index) { return std::stoi(code.substr(4 * index + 1, 3)); };
  return NtuName{parse_field(0), parse_field(1), parse_field(2), parse_field(3), parse_field(4)};
}

const std::array<NtuSplit, 3>& get_ntu_splits() {
  static constexpr std::array<NtuSplit, 3> kSplits{
      {{"xview", &NtuName::camera, [](int camera) { return camera != 1; }},
       {"xsub", &NtuName::performer,
        [](int performer) { return std::ranges::binary_search(kNtuTrainingSubjects, performer); }},
       {"xset", &NtuName::setup, [](int setup) { return setup % 2 == 0; }}}};
  return kSplits;
}

}  // namespace skelbench
