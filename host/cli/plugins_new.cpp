#include <boost/algorithm/string/replace.hpp>

#include "base/text.hpp"
#include "cli/plugins.hpp"
#include "experiment/schema.hpp"

namespace skelbench {
namespace {

/// Maps each component kind that has a template in `templates` to the dotted key and the
/// declaration of the setting that selects a component of that kind.
std::map<std::string, std::pair<std::string, ComponentSetting>> get_settings_by_kind(
    const fs::path& templates) {
  std::map<std::string, std::pair<std::string, ComponentSetting>> settings_by_kind;
  for (const Section& section : get_schema().sections) {
    for (const ComponentSetting& setting : section.components) {
      if (fs::exists(templates / (setting.kind + ".cpp")))
        settings_by_kind[setting.kind] = {section.name + "." + setting.name, setting};
    }
  }
  return settings_by_kind;
}

}  // namespace

void create_plugin_project(const PluginRegistry& registry, const std::string& kind,
                           const std::string& name, const std::string& language) {
  const fs::path templates = get_install_directory() / "share" / "skelbench" / "templates";
  const auto settings_by_kind = get_settings_by_kind(templates);
  if (!settings_by_kind.contains(kind))
    throw InputError("unknown kind \"{}\"{}", kind,
                     format_suggestion(kind, get_keys(settings_by_kind)));
  if (language != "cpp" && language != "c")
    throw InputError("--language must be cpp or c, got \"{}\"", language);
  validate_name(name);
  for (const Declaration& other : registry.get_declarations()) {
    if (other.kind == kind && other.name == name)
      throw InputError("{} already provides the {} \"{}\"; choose another name", other.build.file,
                       kind, name);
  }
  if (fs::exists(name)) throw InputError("{}: the path already exists; choose another name", name);

  const auto& [key, setting] = settings_by_kind.at(kind);
  const std::string source = name + "." + language;
  const auto instantiate_template = [&](const std::string& template_name,
                                        const std::string& file_name) {
    std::string text = read_file(templates / template_name);
    for (const auto& [placeholder, value] : std::map<std::string, std::string>{
             {"\"my_" + kind + "\"", "\"" + name + "\""},
             {"@NAME@", name},
             {"@SOURCE@", source},
             {"@LANGUAGE@", language == "c" ? "C" : "CXX"},
             {"@KEY@", key},
             {"@VALUE@", setting.default_value.is_array() ? "[" + name + "]" : name}})
      boost::replace_all(text, placeholder, value);
    write_file_atomically(fs::path(name) / file_name, text);
  };
  instantiate_template(kind + "." + language, source);
  instantiate_template("CMakeLists.txt.in", "CMakeLists.txt");
  instantiate_template("try.yaml.in", "try.yaml");

  fmt::print(stderr, "Wrote {}/{}. To build, check and train with it:\n\n", name, source);
  fmt::print(
      "cmake -S {0} -B {0}/build -DCMAKE_PREFIX_PATH={1}\n"
      "cmake --build {0}/build\n"
      "{2} plugins check {0}/build/{0}.so\n"
      "{2} run {0}/try.yaml --plugins {0}/build\n",
      name, quote_shell_argument(get_install_directory()),
      quote_shell_argument(get_install_directory() / "bin" / "skelbench"));
}

}  // namespace skelbench
