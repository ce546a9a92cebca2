#include "base/json.hpp"

#include "base/error.hpp"
#include "base/files.hpp"

namespace skelbench {

std::string serialize_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json read_json_object(const fs::path& file) {
  if (!fs::exists(file)) return Json::object();
  Json value = Json::parse(read_file(file), nullptr, false);
  if (!value.is_object()) {
    throw InputError(
        "{}: corrupt or truncated, not a JSON object; restore it from a backup, or "
        "delete it and run its experiment again",
        file.string());
  }
  return value;
}

}  // namespace skelbench
