#include "data/dataset.hpp"

#include <fmt/format.h>

#include <cstring>
#include <numeric>
#include <unordered_map>

#include "base/hash.hpp"
#include "data/joint_names.hpp"

namespace skelbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SkippedClip, name, reason)

namespace {

/// Calls visit(key, member) for each member of a Dataset that the cache index stores, except
/// `clips`.
template <class AnyDataset, class Visit>
void for_each_dataset_field(AnyDataset& dataset, const Visit& visit) {
  visit("layout", dataset.layout);
  visit("layout_assumed", dataset.is_layout_inferred);
  visit("dimensions", dataset.dimensions);
  visit("channels", dataset.channels);
  visit("classes", dataset.classes);
  visit("persons", dataset.persons);
  visit("lists", dataset.predefined_splits);
  visit("skipped", dataset.skipped);
  visit("damaged", dataset.read_errors);
  visit("notes", dataset.notes);
  visit("digest", dataset.digest);
}

/// Calls visit(key, member pointer) for each member of ClipInfo. The cache index stores one array
/// per member, which is several times faster to read than one map per clip.
template <class Visit>
void for_each_clip_field(const Visit& visit) {
  visit("name", &ClipInfo::name);
  visit("label", &ClipInfo::label);
  visit("subject", &ClipInfo::subject);
  visit("view", &ClipInfo::view);
  visit("take", &ClipInfo::take);
  visit("persons", &ClipInfo::persons);
  visit("frames", &ClipInfo::frames);
  visit("offset", &ClipInfo::offset);
  visit("content", &ClipInfo::content_hash);
}

struct Trailer {
  uint64_t index_size, checksum;
};

}  // namespace

std::span<const float> Dataset::get_values(const ClipInfo& clip) const {
  return {reinterpret_cast<const float*>(file.bytes().data()) + clip.offset,
          layout.joints.size() * clip.persons * clip.frames * channels};
}

std::vector<Indices> Dataset::group_by_take(const Indices& indices) const {
  std::vector<Indices> groups;
  std::unordered_map<std::string_view, size_t> group_indices;
  for (const int64_t clip : indices) {
    const std::string& take = clips[clip].take;
    const size_t group =
        take.empty() ? groups.size() : group_indices.try_emplace(take, groups.size()).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(clip);
  }
  return groups;
}

Indices Dataset::get_all_indices() const {
  Indices indices(clips.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Indices filter_labelled(const Dataset& dataset, Indices clips) {
  std::erase_if(clips, [&](int64_t clip) { return dataset.clips[clip].label < 0; });
  return clips;
}

void to_json(Json& json, const DatasetSchema& schema) {
  json = {{"layout", schema.layout},     {"dimensions", schema.dimensions},
          {"channels", schema.channels}, {"classes", schema.classes},
          {"persons", schema.persons},   {"source_classes", schema.source_classes}};
}

void from_json(const Json& json, DatasetSchema& schema) {
  schema = {json.at("layout"),   json.at("dimensions"),
            json.at("channels"), json.at("classes"),
            json.at("persons"),  json.value("source_classes", std::vector<std::string>())};
}

std::string describe_schema_difference(const DatasetSchema& model, const DatasetSchema& other) {
  const Layout &expected = model.layout, &actual = other.layout;
  if (expected.joints.size() == actual.joints.size() && model.channels == other.channels &&
      model.dimensions == other.dimensions) {
    if (const std::string names = describe_joint_difference(expected, actual); !names.empty())
      return fmt::format("has {} (layouts {} and {})", names, actual.name, expected.name);
    if (expected.parents == actual.parents) return "";
    return fmt::format("has other bones (layout {}) than the model takes (layout {})", actual.name,
                       expected.name);
  }
  const auto describe_schema = [](const DatasetSchema& schema) {
    return fmt::format("{} joints ({}) with {} channels in {}D", schema.layout.joints.size(),
                       schema.layout.name, schema.channels, schema.dimensions);
  };
  return fmt::format("has {}, but the model takes {}", describe_schema(other),
                     describe_schema(model));
}

std::string encode_index(const Dataset& dataset) {
  Json index;
  for_each_dataset_field(dataset, [&](const char* key, const auto& field) { index[key] = field; });
  for_each_clip_field([&](const char* name, auto field) {
    Json& column = index["clips"][name] = Json::array();
    for (const ClipInfo& clip : dataset.clips) column.push_back(clip.*field);
  });
  std::string bytes;
  Json::to_msgpack(index, bytes);
  const Trailer trailer{bytes.size(), Seed()[bytes].value()};
  return bytes.append(as_byte_view(std::span(&trailer, 1)));
}

std::optional<Dataset> load_cache(const fs::path& file) {
  if (!fs::exists(file)) return std::nullopt;
  const MappedFile mapping(file);
  std::string_view bytes = mapping.bytes();
  Trailer trailer{};
  if (bytes.size() < sizeof(trailer)) return std::nullopt;
  bytes.remove_suffix(sizeof(trailer));
  std::memcpy(&trailer, bytes.end(), sizeof(trailer));
  if (trailer.index_size > bytes.size()) return std::nullopt;
  bytes.remove_prefix(bytes.size() - trailer.index_size);
  if (Seed()[bytes].value() != trailer.checksum) return std::nullopt;

  const Json index = Json::from_msgpack(bytes);
  Dataset dataset;
  for_each_dataset_field(dataset, [&](const char* key, auto& field) {
    if (index.contains(key)) index[key].get_to(field);
  });
  dataset.file = mapping;
  for_each_clip_field([&](const char* name, auto field) {
    const Json& column = index.at("clips").at(name);
    dataset.clips.resize(column.size());
    for (size_t i = 0; i < column.size(); ++i) column[i].get_to(dataset.clips[i].*field);
  });
  return dataset;
}

}  // namespace skelbench
