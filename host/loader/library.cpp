#include "loader/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <boost/dll/shared_library.hpp>
#include <ranges>

#include "base/error.hpp"
#include "loader/call.hpp"
#include "registry/elf_note.hpp"

namespace skelbench {
namespace {

/// Loads build.libraries before the plugin. The dynamic linker prefers an already loaded library to
/// one on the plugin's search path, so this binds an archived plugin to its archived libraries.
void preload_libraries(const PluginBuild& build) {
  for (const LinkedLibrary& library : build.libraries | std::views::reverse)
    ::dlopen(library.file.c_str(), RTLD_LAZY | RTLD_LOCAL);
}

void verify_bound_libraries(const PluginBuild& build) {
  for (const LinkedLibrary& library : build.libraries) {
    void* handle = ::dlopen(library.name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    const link_map* bound_library = nullptr;
    if (handle != nullptr) ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&bound_library));
    if (bound_library != nullptr && hash_file(bound_library->l_name) == library.hash) continue;
    throw std::runtime_error(fmt::format(
        "{} needs {}, but the dynamic linker resolved it to another build, {}; give each build of "
        "that library a unique SONAME",
        build.file, library.file, bound_library != nullptr ? bound_library->l_name : library.name));
  }
}

}  // namespace

sb_component load_plugin(const PluginBuild& build) {
  static std::map<std::pair<std::string, std::string>, sb_component> components;
  const std::pair key(build.file, build.hash);
  if (components.contains(key)) return components.at(key);

  if (!build.hash.empty()) verify_build(build);
  validate_plugin(MappedFile(build.file).bytes());
  preload_libraries(build);
  // Never destroyed: autograd and LibTorch's registries may reference a plugin's code until exit.
  static auto& libraries = *new std::list<boost::dll::shared_library>;
  boost::dll::shared_library& library = libraries.emplace_back();
  boost::dll::fs::error_code error;
  // noexcept: a static initializer that throws leaves the dynamic linker in an inconsistent state.
  [&]() noexcept {
    // With lazy binding, a missing symbol would crash in the middle of a run.
    library.load(build.file.c_str(),
                 boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local, error);
  }();
  if (error) {
    const char* cause = ::dlerror();
    throw std::runtime_error(
        fmt::format("{}; link it with all its dependencies, and keep those libraries on its "
                    "library search path",
                    cause != nullptr ? cause : error.message()));
  }
  verify_bound_libraries(build);
  if (!library.has(SB_ENTRY_NAME)) {
    throw std::runtime_error("it does not export " SB_ENTRY_NAME
                             "; add the SKELBENCH_PLUGIN or SB_ENTRY macro to its source");
  }
  return components[key] =
             read_versioned_struct(library.get<const sb_component*()>(SB_ENTRY_NAME)());
}

std::string get_kind_name(int32_t kind) {
  constexpr std::array kNames{"augmentation", "view_selector", "encoder",
                              "partitioner",  "objective",     "combiner"};
  if (kind < SB_AUGMENTATION || kind > SB_COMBINER) {
    throw std::invalid_argument(fmt::format("its component has the unknown kind {}", kind));
  }
  return kNames.at(kind - SB_AUGMENTATION);
}

Declaration describe_component(const sb_component& component) {
  Declaration declaration{.kind = get_kind_name(component.kind),
                          .name = validate_plugin_name(component.name),
                          .summary = component.summary != nullptr ? component.summary : "",
                          .needs_labels = (component.needs & SB_NEEDS_LABELS) != 0,
                          .needs_views = (component.needs & SB_NEEDS_VIEWS) != 0,
                          .needs_parts = (component.needs & SB_NEEDS_PARTS) != 0,
                          .classifies = component.classify != nullptr};
  const bool has_required_function =
      component.kind == SB_PARTITIONER ? component.partition != nullptr
      : component.kind == SB_OBJECTIVE ? component.losses != nullptr
                                       : component.forward != nullptr;
  if (!has_required_function)
    throw std::invalid_argument(
        fmt::format("it does not implement the function that every {} requires", declaration.kind));
  if (component.describe != nullptr) {
    Call call;
    call.declared_options = &declaration.options;
    call.check_status(component.describe(&call.abi));
  }
  return declaration;
}

}  // namespace skelbench
