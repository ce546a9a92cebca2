#include "lineage/lineage.hpp"

#include "base/error.hpp"
#include "data/formats.hpp"
#include "data/split.hpp"
#include "lineage/safetensors_header.hpp"

namespace skelbench {
namespace {

constexpr const char *kLineageKey = "skelbench.lineage",
                     *kChecksumKey = "skelbench.lineage_checksum";
/// Bounds the traversal if corrupt specifications form a cycle.
constexpr int kMaxAncestors = 1000;

Lineage parse_metadata(const Json& metadata, const fs::path& file) {
  const Json text = metadata.value(kLineageKey, Json());
  if (!text.is_string() || metadata.value(kChecksumKey, Json()) !=
                               Json(compute_digest(text.get_ref<const std::string&>()))) {
    throw InputError(
        "{}: its record of the training clips is corrupt; restore it from a copy, or "
        "train it again",
        file.string());
  }
  const Json record = Json::parse(text.get_ref<const std::string&>());
  return {ClipIdentities::decode(record.at("clips").get_ref<const std::string&>()),
          record.at("is_external"), record.at("why_incomplete"),
          record.at("input").get<DatasetSchema>()};
}

/// Adds a stage's training clips, recomputed from `data`, to `lineage`. Throws unless the data set
/// and the split match the digests in `summary`.
void add_recorded_split(Lineage& lineage, const DataConfig& data, const Json& summary,
                        const Dataset& loaded_dataset) {
  std::optional<Dataset> other_dataset;
  const Dataset& dataset = summary.at("digest") == Json(loaded_dataset.digest)
                               ? loaded_dataset
                               : other_dataset.emplace(open_dataset(data));
  const Split split = split_dataset(dataset, data);
  if (summary.at("digest") != Json(dataset.digest) ||
      summary.at("split_digest") != Json(split.compute_digest()))
    throw InputError("its data or split has changed");
  lineage.clips.add(dataset, split.train);
}

/// Reconstructs the lineage of the version 0.2 stage in `directory`, by traversing that stage and
/// the stages that its initial weights came from.
Lineage reconstruct_lineage(fs::path directory, const Dataset& loaded_dataset) {
  Lineage lineage;
  try {
    for (int depth = 0; depth < kMaxAncestors; ++depth) {
      const Json stage = read_json_object(directory / "stage.json");
      if (stage.empty()) throw InputError("there is no stage.json");
      if (!lineage.input) lineage.input = stage.at("description").get<DatasetSchema>();
      if (stage.contains("tested")) {  // fine-tuning
        add_recorded_split(lineage, stage["tested"], stage.at("data"), loaded_dataset);
        directory.replace_filename(stage.at("parents").at(0).get<std::string>());
        continue;
      }
      if (stage.at("settings").at("train").at("epochs") != 0)
        add_recorded_split(lineage, stage["settings"].at("data"), stage.at("data"), loaded_dataset);
      if (stage.at("weights").is_null()) return lineage;

      const fs::path initial_weights = stage["weights"].at("file");
      const fs::path sibling = directory.parent_path() / initial_weights.parent_path().filename();
      if (initial_weights.filename() == "weights.safetensors" &&
          fs::exists(sibling / "stage.json")) {
        directory = sibling;
        continue;
      }
      if (stage["weights"].at("digest") != Json(hash_file(initial_weights)))
        throw InputError("{} has changed", initial_weights.string());
      Lineage ancestor = read_lineage(initial_weights, loaded_dataset);
      ancestor.clips.add(lineage.clips);
      ancestor.input = lineage.input;
      return ancestor;
    }
    throw InputError("its ancestors form a cycle");
  } catch (const std::exception& error) {
    lineage.incomplete_reason = fmt::format("{}: {}", directory.string(), error.what());
    return lineage;
  }
}

}  // namespace

Json Lineage::to_metadata() const {
  const std::string text = serialize_json({{"clips", clips.encode()},
                                           {"is_external", is_external},
                                           {"why_incomplete", incomplete_reason},
                                           {"input", input.value_or(DatasetSchema())}});
  return {{kLineageKey, text}, {kChecksumKey, compute_digest(text)}};
}

Lineage read_lineage(const fs::path& weights_file, const Dataset& loaded_dataset) {
  const MappedFile content(weights_file);
  if (!is_safetensors(content.bytes())) return {.is_external = true};
  const SafetensorsHeader header = parse_safetensors_header(content.bytes(), weights_file);
  if (header.metadata.contains(kLineageKey) || header.metadata.contains(kChecksumKey))
    return parse_metadata(header.metadata, weights_file);
  for (const auto& [name, entry] : header.tensors.items()) {
    if (!is_model_tensor_name(name)) return {.is_external = true};
  }
  if (weights_file.filename() != "weights.safetensors")
    return {.incomplete_reason = weights_file.string() + " has no record of its training clips"};
  return reconstruct_lineage(weights_file.parent_path(), loaded_dataset);
}

void check_input_schema(const Lineage& lineage, const DatasetSchema& data) {
  const std::string difference =
      lineage.input ? describe_schema_difference(*lineage.input, data) : "";
  if (!difference.empty())
    throw SettingError("model.weights", "model.weights do not fit: the data {}", difference);
}

void check_classes(const Lineage& lineage, const DatasetSchema& data) {
  if (!lineage.input) return;
  const DatasetSchema& trained = *lineage.input;
  if (trained.classes == data.classes || trained.source_classes == data.source_classes) return;
  const auto [expected, actual] = std::ranges::mismatch(trained.classes, data.classes);
  // A different class count is reported as a shape mismatch when the weights are loaded.
  if (expected == trained.classes.end() || actual == data.classes.end()) return;
  throw SettingError(
      "model.weights",
      "class {} is {:?} in the classifier of model.weights, but {:?} in the data; "
      "list the classifier's class order in data.classes, or use the linear evaluation protocol",
      expected - trained.classes.begin(), *expected, *actual);
}

}  // namespace skelbench
