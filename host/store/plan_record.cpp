#include "store/plan_record.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "store/event_log.hpp"

namespace skelbench {
namespace {

[[noreturn]] void throw_corrupt_plan(const fs::path& file) {
  throw InputError("{}: corrupt or truncated; delete it and run its experiment again",
                   file.string());
}

CellRecord parse_cell(Json& json, const fs::path& file) {
  CellRecord cell{json.at("id"), json.at("labels"), std::move(json.at("params")),
                  json.at("duplicates_kept")};
  for (const Json& run : json.at("runs")) {
    cell.runs.push_back({run.at("id"), run.at("seed"), run.at("stages")});
    // A stage key is used as a directory name.
    for (const auto& [name, key] : cell.runs.back().stages) {
      if (!std::ranges::all_of(key, ::isalnum)) throw_corrupt_plan(file);
    }
  }
  if (json.contains("classes"))
    cell.classes = ClassListIndices{json["classes"].at("trained"), json["classes"].at("tested")};
  return cell;
}

}  // namespace

PlanRecord read_plan(const fs::path& file) try {
  const std::string text = read_file(file);
  Json json = Json::parse(text);
  validate_format_version(json, file);
  const std::string recorded_digest = split(file.stem().string(), '-').back();
  if (recorded_digest.size() == kPlanDigestLength &&
      !compute_digest(text).starts_with(recorded_digest))
    throw_corrupt_plan(file);
  PlanRecord plan{.experiment = json.at("experiment"),
                  .axes = json.at("axes"),
                  .class_lists = json.value("class_lists", Json::array()),
                  .full_plan_cell_ids = json.value("siblings", Json::array()),
                  .plugins = json.value("plugins", Json::object())};
  if (json.contains("ablate")) plan.ablated_axes = json["ablate"].get<std::vector<std::string>>();
  for (Json& cell : json.at("cells")) plan.cells.push_back(parse_cell(cell, file));
  return plan;
} catch (const Json::exception&) {
  throw_corrupt_plan(file);
}

}  // namespace skelbench
