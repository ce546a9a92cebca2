#include "runner/plugin_archive.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "registry/plugin_build.hpp"

namespace skelbench {
namespace {

constexpr const char* kDeclarationFile = "declaration.json";

fs::path get_archive_directory(const PluginBuild& build, const ResultsDirectory& results) {
  return fs::absolute(results.get_plugin_archive_directory()) / build.hash;
}

/// Returns `build` with its file paths replaced by those in the archive.
PluginBuild relocate_to_archive(PluginBuild build, const ResultsDirectory& results) {
  const fs::path directory = get_archive_directory(build, results);
  build.file = directory / "plugin.so";
  for (LinkedLibrary& library : build.libraries)
    library.file = directory / fs::path(library.name).filename();
  return build;
}

}  // namespace

void archive_plugins(const PluginBuilds& plugins, const PluginRegistry& registry,
                     const ResultsDirectory& results) {
  for (const auto& [key, build] : plugins) {
    const fs::path declaration_file = get_archive_directory(build, results) / kDeclarationFile;
    if (is_builtin_plugin(build.file) || fs::exists(declaration_file)) continue;
    const PluginBuild archived_build = relocate_to_archive(build, results);
    try {
      // A plugin that was rebuilt after planning is not archived; the worker then fails its stage.
      verify_build(build);
    } catch (const std::runtime_error&) {
      continue;
    }
    write_file_atomically(archived_build.file, MappedFile(build.file).bytes());
    for (size_t i = 0; i < build.libraries.size(); ++i)
      write_file_atomically(archived_build.libraries[i].file,
                            MappedFile(build.libraries[i].file).bytes());
    const size_t separator = key.find('.');
    write_file_atomically(
        declaration_file,
        serialize_json(registry.find(key.substr(0, separator), key.substr(separator + 1))));
  }
}

void select_trained_build(const std::string& kind, const std::string& name,
                          const PluginBuild& trained_build, const ResultsDirectory& results,
                          PluginRegistry& registry) {
  if (is_builtin_plugin(trained_build.file)) return;
  const Json equivalent_builds = read_json_object(results.get_equivalent_builds_file());
  const auto is_equivalent = [&](const std::string& hash) {
    return equivalent_builds.value(hash, hash) ==
           equivalent_builds.value(trained_build.hash, trained_build.hash);
  };
  for (const Declaration& current : registry.get_declarations()) {
    if (current.kind != kind || current.name != name) continue;
    // skelbench 0.2 recorded no libraries, and hashed only the plugin file.
    if (is_equivalent(current.build.hash) ||
        (trained_build.libraries.empty() && is_equivalent(hash_file(current.build.file))))
      return registry.replace(current);
  }

  const fs::path directory = get_archive_directory(trained_build, results);
  const PluginBuild archived_build = relocate_to_archive(trained_build, results);
  try {
    verify_build(archived_build);
  } catch (const std::runtime_error&) {
    throw InputError(
        "the {0} {1} was trained with the build {2:.8} of {3}, but {4} has no intact copy of that "
        "build; pass that build with --plugins or, if the current build is equivalent, add "
        "--accept-rebuilt {1}",
        kind, name, trained_build.hash, trained_build.file, directory.string());
  }
  Declaration declaration = read_json_object(directory / kDeclarationFile);
  declaration.build = archived_build;
  registry.replace(std::move(declaration));
}

}  // namespace skelbench
