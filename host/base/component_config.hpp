#pragma once

#include <string>

#include "base/json.hpp"

namespace skelbench {

/// A resolved setting that selects something by name, such as an encoder, a split or an optimizer.
/// It is serialized as {"use": NAME, OPTION: VALUE...}.
struct ComponentConfig {
  std::string name;
  /// The serialized form. Only the selected component reads its own options from it.
  Json options = Json::object();

  bool operator==(const ComponentConfig&) const = default;
};

inline void to_json(Json& json, const ComponentConfig& config) { json = config.options; }

inline void from_json(const Json& json, ComponentConfig& config) {
  config = {json.at("use"), json};
}

}  // namespace skelbench
