#include "data/file_names.hpp"

#include <algorithm>

namespace skelbench {
namespace {

constexpr auto kMatchesCharacter = [](char actual, char expected) {
  if (expected == '#') return actual >= '0' && actual <= '9';
  return actual == expected || (actual >= 'A' && actual <= 'Z' && actual - 'A' + 'a' == expected);
};

}  // namespace

std::string_view get_file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool matches_pattern(std::string_view name, std::string_view pattern) {
  return std::ranges::equal(name, pattern, kMatchesCharacter);
}

std::string_view find_pattern(std::string_view name, std::string_view pattern) {
  return std::string_view(std::ranges::search(name, pattern, kMatchesCharacter));
}

bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() > extension.size() &&
         matches_pattern(path.substr(path.size() - extension.size()), extension);
}

}  // namespace skelbench
