#include "data/readers/npz_names.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "data/readers/readers.hpp"

namespace skelbench {
namespace {

constexpr const char* kNamesSettingKey = "data.format.names";

struct ListedName {
  std::string text;
  std::optional<NtuName> ntu;
  /// The name's source location, as FILE:LINE.
  std::string location;
  /// Whether this is the first name in its file.
  bool starts_file;
};

/// For each row, an index in the list of names.
using RowOrder = std::vector<size_t>;

std::vector<ListedName> read_names(const std::vector<std::string>& files) {
  std::vector<ListedName> names;
  std::map<std::string, size_t> indices;
  for (const std::string& file : files) {
    const std::string text = read_file(file);
    const size_t first_index = names.size();
    with_file_context(file, [&] {
      for (LineReader lines(text); const auto line = lines.next();) {
        const std::optional<NtuName> ntu = parse_ntu_name(*line);
        const ListedName& name = names.emplace_back(
            ntu ? ntu->to_string() : std::string(*line), ntu,
            fmt::format("{}:{}", file, lines.line_number()), names.size() == first_index);
        if (const auto [first, is_new] = indices.emplace(name.text, names.size() - 1); !is_new) {
          throw SettingError(kNamesSettingKey, "{}: {} is also at {}; each row needs a unique name",
                             name.location, name.text, names[first->second].location);
        }
      }
    });
  }
  return names;
}

/// Returns the first row whose label is not the action in its name.
std::optional<size_t> find_mismatch(const std::vector<ListedName>& names, const RowOrder& order,
                                    const std::vector<int>& labels) {
  for (size_t row = 0; row < order.size(); ++row) {
    const std::optional<NtuName>& ntu = names[order[row]].ntu;
    if (ntu && labels[row] >= 0 && ntu->action != labels[row] + 1) return row;
  }
  return std::nullopt;
}

/// Returns, for each NTU split with `train_count` training clips, `order` as CTR-GCN's
/// preprocessing script rearranges it: training clips first, then test clips, each stably sorted by
/// the field that defines the split (camera, performer or setup).
std::vector<RowOrder> regroup_by_splits(const std::vector<ListedName>& names, const RowOrder& order,
                                        size_t train_count) {
  std::vector<NtuName> fields;
  for (const ListedName& name : names) {
    if (!name.ntu) return {};
    fields.push_back(*name.ntu);
  }
  std::vector<RowOrder> orders;
  for (const NtuSplit& split : get_ntu_splits()) {
    if (std::cmp_not_equal(std::ranges::count_if(fields, split.is_training, split.field),
                           train_count))
      continue;
    std::ranges::stable_sort(orders.emplace_back(order), {}, [&](size_t index) {
      const int value = fields[index].*split.field;
      return std::pair(!split.is_training(value), value);
    });
  }
  return orders;
}

}  // namespace

std::vector<std::string> read_row_names(const std::vector<std::string>& name_files,
                                        const std::string& npz_file, const std::vector<int>& labels,
                                        size_t train_count) {
  const std::vector<ListedName> names = read_names(name_files);
  if (names.size() != labels.size()) {
    throw SettingError(kNamesSettingKey, "there are {} names, but {} has {} clips", names.size(),
                       npz_file, labels.size());
  }
  RowOrder listed_order(names.size());
  std::iota(listed_order.begin(), listed_order.end(), 0);
  const std::optional<size_t> mismatch = find_mismatch(names, listed_order, labels);

  // NTU's labels are periodic, so several orders can agree with them. The listed order takes
  // precedence if the test names start a new file, or if the training clips come first and the list
  // is not sorted by name (CTR-GCN's list is sorted).
  const bool is_sorted = std::ranges::is_sorted(names, {}, &ListedName::text);
  const bool has_file_per_split = train_count < names.size() && names[train_count].starts_file;
  std::set<RowOrder> candidates;
  if (!mismatch) candidates.insert(listed_order);
  for (const RowOrder& order : regroup_by_splits(names, listed_order, train_count)) {
    const bool lists_training_first =
        std::all_of(order.begin(), order.begin() + train_count,
                    [&](size_t index) { return index < train_count; });
    if (!mismatch && (has_file_per_split || (lists_training_first && !is_sorted))) continue;
    if (!find_mismatch(names, order, labels)) candidates.insert(order);
  }

  constexpr const char* kRemedy =
      "give two lists, with the names of x_train's rows and of x_test's rows, in the rows' order";
  if (mismatch && candidates.empty()) {
    const size_t row = *mismatch;
    throw SettingError(
        kNamesSettingKey,
        "{}: {} is paired with row {} of y_{} in {}, whose label {} is action A{:03}, "
        "so the names are not in the order of the rows; {}",
        names[row].location, names[row].text, row < train_count ? row : row - train_count,
        row < train_count ? "train" : "test", npz_file, labels[row], labels[row] + 1, kRemedy);
  }
  if (candidates.size() > 1) {
    throw SettingError(
        kNamesSettingKey,
        "{}: the order of the names is ambiguous: {} orders (as listed, or regrouped "
        "by performer, camera or setup) agree with the labels in {}; {}",
        name_files[0], candidates.size(), npz_file, kRemedy);
  }
  std::vector<std::string> row_names;
  for (const size_t index : *candidates.begin()) row_names.push_back(names[index].text);
  return row_names;
}

}  // namespace skelbench
