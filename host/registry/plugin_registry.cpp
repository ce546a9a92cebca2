#include "registry/plugin_registry.hpp"

#include <deque>
#include <ranges>
#include <set>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "registry/elf_note.hpp"
#include "registry/plugin_build.hpp"

namespace skelbench {
namespace {

constexpr std::chrono::seconds kProbeTimeout{20};

fs::path get_cache_file(const std::string& hash) {
  return get_cache_directory() / "plugins" / (hash + ".json");
}

/// Returns the cached declaration of the plugin with `hash`. Returns null if the entry is missing
/// or invalid, so that the plugin is probed again.
Json read_cached_declaration(const std::string& hash) {
  if (!fs::exists(get_cache_file(hash))) return {};
  Json cached = Json::parse(read_file(get_cache_file(hash)), nullptr, false);
  return cached.contains("kind") ? cached : Json();
}

}  // namespace

PluginRegistry PluginRegistry::scan(std::vector<std::string> directories) {
  PluginRegistry registry;
  directories.insert(directories.begin(),
                     get_install_directory() / "lib" / "skelbench" / "plugins");
  const char* path = std::getenv("SKELBENCH_PLUGIN_PATH");
  for (const std::string& entry : split(path != nullptr ? path : "", ':')) {
    if (entry.empty()) continue;  // unlike in PATH, this does not mean the working directory
    if (fs::is_directory(entry)) {
      directories.push_back(entry);
    } else {
      registry.rejected_plugins_.push_back(
          {entry, "no such directory; correct SKELBENCH_PLUGIN_PATH"});
    }
  }
  std::vector<fs::path> files;
  for (const std::string& directory : directories) {
    if (!fs::is_directory(directory)) throw InputError("{}: no such plugin directory", directory);
    for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
      if (entry.path().extension() == ".so" && entry.is_regular_file())
        files.push_back(fs::canonical(entry));
    }
  }
  registry.add_plugins(files, /*use_cache=*/true);
  return registry;
}

PluginRegistry PluginRegistry::probe(const fs::path& file) {
  PluginRegistry registry;
  registry.add_plugins({fs::canonical(file)}, /*use_cache=*/false);
  for (const auto& [rejected_file, reason] : registry.rejected_plugins_)
    throw InputError("{}: {}", file.string(), reason);
  return registry;
}

void PluginRegistry::add_plugins(const std::vector<fs::path>& files, bool use_cache) {
  std::set<std::string> hashes;
  std::deque<Declaration> unprobed_plugins;
  for (const fs::path& file : files) {
    try {
      const bool uses_torch = validate_plugin(MappedFile(file).bytes()).torch != 0;
      const Declaration plugin{.build = identify_build(file),
                               .api_variant = uses_torch ? "torch" : "portable"};
      if (!hashes.insert(plugin.build.hash).second) continue;
      const Json cached = use_cache ? read_cached_declaration(plugin.build.hash) : Json();
      cached.empty() ? unprobed_plugins.push_back(plugin) : apply_probe_response(plugin, cached);
    } catch (const std::runtime_error& error) {
      rejected_plugins_.push_back({file, error.what()});
    }
  }

  while (!unprobed_plugins.empty()) {
    Json requests;
    for (const Declaration& plugin : unprobed_plugins) requests.push_back(plugin.build.file);
    WorkerResponses probe = call_worker("probe", requests, kProbeTimeout);
    // The worker itself may have failed, or started slowly from a cold disk. Check that it starts,
    // and retry before rejecting the first plugin.
    if (probe.responses.empty() && !probe.failure.empty()) {
      run_worker_task("device", "cpu");
      probe = call_worker("probe", requests, kProbeTimeout);
    }
    if (!probe.failure.empty()) probe.responses.push_back({{"fatal", probe.failure}});
    for (const Json& response : probe.responses) {
      // Failures are not cached: the cause may be transient, such as a missing library or a
      // timeout.
      if (response.contains("kind"))
        write_file_atomically(get_cache_file(unprobed_plugins.front().build.hash),
                              serialize_json(response));
      apply_probe_response(unprobed_plugins.front(), response);
      unprobed_plugins.pop_front();
    }
  }
}

void PluginRegistry::apply_probe_response(Declaration plugin, const Json& response) {
  if (response.contains("error")) {
    rejected_plugins_.push_back({plugin.build.file, response["error"]});
  } else if (response.contains("fatal")) {
    rejected_plugins_.push_back(
        {plugin.build.file,
         fmt::format("loading it {}; move its static initialization code into the component's "
                     "constructor. Until then, every command tries to load it again",
                     response["fatal"].get<std::string>())});
  } else {
    response.get_to(plugin);
    add(std::move(plugin));
  }
}

void PluginRegistry::add(Declaration declaration) {
  std::pair key(declaration.kind, declaration.name);
  declarations_.emplace(std::move(key), std::move(declaration));
}

void PluginRegistry::replace(Declaration declaration) {
  declarations_.erase({declaration.kind, declaration.name});
  add(std::move(declaration));
}

const Declaration& PluginRegistry::find(const std::string& kind, const std::string& name) const {
  const auto [first, last] = declarations_.equal_range({kind, name});
  if (first == last) {
    std::vector<std::string> candidates;
    for (const auto& [key, declaration] : declarations_) {
      if (declaration.kind == kind) candidates.push_back(declaration.name);
    }
    std::string message =
        fmt::format("unknown {} \"{}\"{}", kind, name, format_suggestion(name, candidates));
    for (const auto& [file, reason] : rejected_plugins_) {
      message += fmt::format("\nnot loaded: {}: {}", file.string(), reason);
    }
    throw InputError("{}", message);
  }
  if (std::next(first) != last) {
    throw InputError("two plugins provide the {} \"{}\": {} and {}; rename or remove one", kind,
                     name, first->second.build.file, std::next(first)->second.build.file);
  }
  return first->second;
}

std::vector<Declaration> PluginRegistry::get_declarations() const {
  return declarations_ | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace skelbench
