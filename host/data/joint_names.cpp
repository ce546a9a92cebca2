#include "data/joint_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "parsers/lines.hpp"
#include "parsers/words.hpp"

namespace skelbench {
namespace {

using Names = std::vector<std::string>;

bool is_side(const std::string& word) { return word == "left" || word == "right"; }

Names get_canonical_words(const std::string& name) {
  static const std::map<std::string, std::string> synonyms{
      {"l", "left"}, {"r", "right"}, {"mid", "middle"}, {"centre", "center"}};
  Names words = split_words(name);
  // A single letter before a number, as in l7, is a prefix and not a side.
  if (std::ssize(words) - std::ranges::count_if(words, is_digits) < 2) return words;
  for (std::string& word : words) {
    if (const auto found = synonyms.find(word); found != synonyms.end()) word = found->second;
  }
  return words;
}

void remove_common_prefix(std::vector<Names>& names) {
  const auto shares_first_word = [&](const Names& words) {
    return words.size() > 1 && words[0] == names[0][0] && !is_side(words[0]);
  };
  while (names.size() > 1 && std::ranges::all_of(names, shares_first_word)) {
    for (Names& words : names) words.erase(words.begin());
  }
}

std::string join_words(Names words) {
  std::ranges::stable_partition(words, is_side);
  std::string key;
  for (const std::string& word : words) key += !key.empty() && is_digits(word) ? "_" + word : word;
  return key;
}

bool are_numbers(const Names& keys) { return std::ranges::all_of(keys, is_digits); }

/// Returns whether `keys` (joint names normalized by get_joint_keys()) are all empty, or are
/// consecutive integers from 0 or 1.
bool are_indices(const Names& keys) {
  int expected = keys[0] == "1" ? 1 : 0;
  return std::ranges::all_of(keys, &std::string::empty) ||
         std::ranges::all_of(keys,
                             [&](const auto& key) { return key == std::to_string(expected++); });
}

/// Returns, for each of `targets`, the index of an equal entry of `keys`; nullopt unless `keys` is
/// a permutation of `targets`.
std::optional<std::vector<int32_t>> find_permutation(const Names& keys, const Names& targets) {
  if (keys.size() != targets.size()) return std::nullopt;
  std::multimap<std::string_view, int32_t> unmatched_keys;
  for (int32_t index = 0; index < std::ssize(keys); ++index)
    unmatched_keys.emplace(keys[index], index);
  std::vector<int32_t> order;
  for (const std::string& target : targets) {
    const auto found = unmatched_keys.lower_bound(target);
    if (found == unmatched_keys.end() || found->first != target) return std::nullopt;
    order.push_back(found->second);
    unmatched_keys.erase(found);
  }
  return order;
}

/// Returns (index in `keys`, index in `targets`) for each name that the two lists have at different
/// indices.
std::vector<std::pair<size_t, size_t>> find_index_mismatches(const Names& keys,
                                                             const Names& targets) {
  std::vector<std::pair<size_t, size_t>> mismatches;
  for (size_t index = 0; index < keys.size(); ++index) {
    if (keys[index] == targets[index] || is_digits(keys[index])) continue;
    if (const auto found = std::ranges::find(targets, keys[index]); found != targets.end())
      mismatches.emplace_back(index, found - targets.begin());
  }
  return mismatches;
}

/// Returns the first of `names` whose key is not among `targets`.
const std::string& find_unknown_name(std::span<const std::string> names, const Names& keys,
                                     const Names& targets) {
  const auto unknown = std::ranges::find_if(
      keys, [&](const std::string& key) { return std::ranges::count(targets, key) == 0; });
  return names[unknown == keys.end() ? 0 : unknown - keys.begin()];
}

JointMatch match_person(std::span<const std::string> names, const Names& keys,
                        const Layout& layout) {
  const Names targets = get_joint_keys(layout.joints), alias_keys = get_joint_keys(layout.aliases);
  if (const auto order = find_permutation(keys, alias_keys)) return {*order, layout.aliases};
  if (const auto order = find_permutation(keys, targets))
    return {*order, {}, are_numbers(keys) ? 0 : keys.size()};

  JointMatch match{std::vector<int32_t>(keys.size())};
  std::iota(match.order.begin(), match.order.end(), 0);
  if (are_numbers(keys))
    std::ranges::stable_sort(match.order, natural_less, [&](int32_t index) { return keys[index]; });
  Names ordered_keys;
  for (const int32_t index : match.order) ordered_keys.push_back(keys[index]);
  if (are_indices(ordered_keys)) return match;

  if (!layout.aliases.empty()) {
    throw ParseError(0, "the header names the joint {:?}, but the other clips' headers name {}",
                     find_unknown_name(names, keys, alias_keys), fmt::join(layout.aliases, ", "));
  }
  if (const auto mismatches = find_index_mismatches(keys, targets); !mismatches.empty()) {
    const auto [index, expected] = mismatches[0];
    throw ParseError(0,
                     "{:?} is joint {} of the header, but joint {} of the layout {}, and the "
                     "columns cannot be reordered, since that layout has no joint {:?}; rename the "
                     "columns, or set data.layout to a file with the header's names",
                     names[index], index, expected, layout.name,
                     find_unknown_name(names, keys, targets));
  }
  for (size_t joint = 0; joint < keys.size(); ++joint) {
    match.aliases.push_back(names[match.order[joint]]);
    match.named_count += keys[joint] == targets[joint] && !is_digits(keys[joint]) ? 1 : 0;
  }
  return match;
}

}  // namespace

Names get_joint_keys(std::span<const std::string> names) {
  std::vector<Names> words;
  std::ranges::transform(names, std::back_inserter(words), get_canonical_words);
  for (int end = 0; end < 2; ++end) {
    remove_common_prefix(words);
    for (Names& name : words) std::ranges::reverse(name);
  }
  Names keys, keys_without_numbers;
  for (Names& name : words) {
    keys.push_back(join_words(name));
    std::erase_if(name, is_digits);
    keys_without_numbers.push_back(join_words(name));
  }
  // Numbers are dropped if the names are unique without them, as in 0_nose and 1_left_eye.
  std::set<std::string> distinct(keys_without_numbers.begin(), keys_without_numbers.end());
  distinct.erase("");
  return distinct.size() == names.size() ? keys_without_numbers : keys;
}

JointMatch match_joints(std::span<const std::string> names, const Layout& layout) {
  const size_t joint_count = layout.joints.size();
  const auto make_count_error = [&] {
    return ParseError(
        0,
        "the layout {} has {} joints, but the header names {}; set data.layout to a layout with "
        "the header's joints, or use the same joint names for every person",
        layout.name, joint_count, names.size());
  };
  if (names.empty() || names.size() % joint_count != 0) throw make_count_error();
  const Names first_keys = get_joint_keys(names.first(joint_count));
  std::vector<std::vector<int32_t>> other_person_orders;
  for (size_t offset = joint_count; offset < names.size(); offset += joint_count) {
    auto order = find_permutation(get_joint_keys(names.subspan(offset, joint_count)), first_keys);
    if (!order) throw make_count_error();
    other_person_orders.push_back(std::move(*order));
  }
  JointMatch match = match_person(names.first(joint_count), first_keys, layout);
  for (const std::vector<int32_t>& order : other_person_orders) {
    const auto offset = static_cast<int32_t>(match.order.size());
    for (size_t joint = 0; joint < joint_count; ++joint)
      match.order.push_back(offset + order[match.order[joint]]);
  }
  return match;
}

void check_joint_order(const Layout& selected_layout, const Layout& format_layout) {
  const auto mismatches = find_index_mismatches(get_joint_keys(selected_layout.joints),
                                                get_joint_keys(format_layout.joints));
  // One mismatch is tolerated as a synonym: Kinect's spine_shoulder is often called the neck.
  if (mismatches.size() < 2) return;
  const auto [index, expected] = mismatches[0];
  throw SettingError("data.layout",
                     "{:?} is joint {} of the layout {}, but joint {} of this data, which has the "
                     "layout {}",
                     selected_layout.joints[index], index, selected_layout.name, expected,
                     format_layout.name);
}

std::string describe_joint_difference(const Layout& model, const Layout& other) {
  const auto compare_names = [](const Names& expected, const Names& actual) -> std::string {
    if (expected.empty() || actual.empty()) return "";
    const Names expected_keys = get_joint_keys(expected), actual_keys = get_joint_keys(actual);
    if (are_indices(expected_keys) || are_indices(actual_keys) || expected_keys == actual_keys)
      return "";
    const auto index =
        std::ranges::mismatch(expected_keys, actual_keys).in1 - expected_keys.begin();
    return fmt::format("{:?} as joint {}, but the model takes {:?}", actual[index], index,
                       expected[index]);
  };
  // A layout with numbered joints takes its joint names from the clips' headers.
  const auto get_names = [](const Layout& layout) {
    return are_indices(get_joint_keys(layout.joints)) ? layout.aliases : layout.joints;
  };
  const std::string difference = compare_names(model.aliases, other.aliases);
  return difference.empty() ? compare_names(get_names(model), get_names(other)) : difference;
}

}  // namespace skelbench
