#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

namespace skelbench {

/// Object keys are sorted, so equal values serialize identically.
using Json = nlohmann::json;

/// Serializes `value` to one line. Invalid UTF-8, as in a crashed worker's output, is replaced by
/// U+FFFD.
std::string serialize_json(const Json& value);

/// Parses `file`, or returns an empty object if it does not exist. Throws InputError if its content
/// is not a JSON object.
Json read_json_object(const std::filesystem::path& file);

}  // namespace skelbench
