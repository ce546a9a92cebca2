#include "base/declaration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

namespace skelbench {

Option Option::flag(std::string name, bool default_value, std::string help) {
  return {std::move(name), Type::kFlag, default_value, std::move(help)};
}

Option Option::integer(std::string name, Json default_value, double at_least, double at_most,
                       std::string help) {
  return {std::move(name), Type::kInteger, std::move(default_value), std::move(help), at_least, {},
          at_most};
}

Option Option::real(std::string name, Json default_value, double at_least,
                    std::optional<double> at_most, std::string help) {
  return {std::move(name), Type::kReal, std::move(default_value), std::move(help), at_least, {},
          at_most};
}

Option Option::text(std::string name, Json default_value, std::string help) {
  return {std::move(name), Type::kText, std::move(default_value), std::move(help)};
}

Option Option::path(std::string name, std::string help, Json default_value) {
  return {std::move(name), Type::kPath, std::move(default_value), std::move(help)};
}

Option Option::choice(std::string name, std::vector<std::string> choices, std::string help) {
  Option option = text(std::move(name), choices.at(0), std::move(help));
  option.choices = std::move(choices);
  return option;
}

bool Option::is_in_range(double value) const {
  return (!at_least || value >= *at_least) && (!above || value > *above) &&
         (!at_most || value <= *at_most) && (!below || value < *below);
}

std::string Option::describe_expected_value() const {
  if (type == Type::kFlag) return "true or false";
  if (type == Type::kPathOrRun) return "a path or a run's id";
  if (type == Type::kPath)
    return fmt::format("{}{}a path", fmt::join(choices, " | "), choices.empty() ? "" : " | ");
  if (type == Type::kText)
    return choices.empty() ? "text" : fmt::to_string(fmt::join(choices, " | "));
  const char* noun = type == Type::kInteger ? "an integer" : "a number";
  if (at_least && at_most) return fmt::format("{} from {} to {}", noun, *at_least, *at_most);
  std::vector<std::string> bounds;
  if (at_least) bounds.push_back(fmt::format(" at least {}", *at_least));
  if (above) bounds.push_back(fmt::format(" above {}", *above));
  if (at_most) bounds.push_back(fmt::format(" at most {}", *at_most));
  if (below) bounds.push_back(fmt::format(" below {}", *below));
  return fmt::format("{}{}", noun, fmt::join(bounds, " and"));
}

Json Declaration::get_defaults() const {
  Json settings{{"use", name}};
  for (const Option& option : options) settings[option.name] = option.default_value;
  return settings;
}

namespace {

constexpr std::array kBounds{
    std::pair{"at_least", &Option::at_least}, std::pair{"above", &Option::above},
    std::pair{"at_most", &Option::at_most}, std::pair{"below", &Option::below}};

}  // namespace

void to_json(Json& json, const Option& option) {
  json = {{"name", option.name},
          {"type", option.type},
          {"default", option.default_value},
          {"help", option.help},
          {"choices", option.choices}};
  for (const auto& [key, member] : kBounds) {
    if (const std::optional<double>& bound = option.*member) json[key] = *bound;
  }
}

void from_json(const Json& json, Option& option) {
  option = {json.at("name"), json.at("type"), json.at("default"), json.at("help")};
  option.choices = json.at("choices");
  for (const auto& [key, member] : kBounds) {
    if (json.contains(key)) option.*member = json.at(key).get<double>();
  }
}

std::string format_value(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  if (value.is_object() && value.contains("use")) return value.at("use");
  if (!value.is_array()) return serialize_json(value);
  return fmt::format("[{}]", fmt::join(value | std::views::transform(format_value), ", "));
}

}  // namespace skelbench
