#include "data/data_config.hpp"

#include <gtest/gtest.h>

#include "data/formats.hpp"

namespace skelbench {
namespace {

std::vector<Option> get_data_options() {
  std::vector<Option> options = get_source_options();
  options.append_range(get_split_options());
  options.append_range(get_preprocessing_options());
  return options;
}

Json make_default_section(const std::string& format) {
  Json section{{"format", get_format(format).declaration.get_defaults()},
               {"split", {{"use", "auto"}}}};
  for (const Option& option : get_data_options()) section[option.name] = option.default_value;
  return section;
}

// Stage keys hash the serialized text, so 0 and 0.0 differ.
TEST(DataConfig, EveryOptionAndChoiceRoundTripsToTheSameText) {
  for (const Option& option : get_data_options()) {
    Json section = make_default_section("ntu");
    for (const std::string& choice : option.choices) {
      section[option.name] = choice;
      EXPECT_EQ(Json(section.get<DataConfig>()).dump(), section.dump());
    }
  }
}

TEST(DataConfig, MemberDefaultsEqualTheDeclaredDefaults) {
  const Json defaults = DataConfig();
  for (const Option& option : get_data_options())
    EXPECT_EQ(defaults.at(option.name), option.default_value) << option.name;
}

TEST(DataConfig, OptionsMissingFromAStoredSectionGetTheirOriginalValues) {
  Json section = make_default_section("pyskl");
  for (const char* key : {"body_order", "fold", "short_clips", "stream_mask"}) section.erase(key);
  section["format"].erase("normalize");
  const auto config = section.get<DataConfig>();
  EXPECT_EQ(config.body_order, BodyOrder::kMotion);
  EXPECT_EQ(config.fold, 1);
  EXPECT_EQ(config.short_clips, ShortClipMode::kFit);
  EXPECT_FALSE(config.stream_mask);
  EXPECT_EQ(config.format.options.at("normalize"), false);
}

}  // namespace
}  // namespace skelbench
