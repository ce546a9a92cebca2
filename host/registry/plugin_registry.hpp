#pragma once

#include <map>

#include "base/declaration.hpp"
#include "base/files.hpp"

namespace skelbench {

/// A plugin file that cannot be used.
struct RejectedPlugin {
  fs::path file;
  std::string reason;
};

/// The components that experiments can select. Plugins are loaded only in a worker, never in this
/// process.
class PluginRegistry {
 public:
  /// Reads the .so files in the built-in directory, then in `directories` and
  /// $SKELBENCH_PLUGIN_PATH. A new file is probed (loaded in a worker to read its declaration), and
  /// the declaration is cached by the file's hash.
  static PluginRegistry scan(std::vector<std::string> directories);
  /// Returns a registry of one file, bypassing the cache. Throws InputError if the plugin is
  /// rejected.
  static PluginRegistry probe(const fs::path& file);

  void add(Declaration declaration);
  /// Adds `declaration`, replacing any component of the same kind and name.
  void replace(Declaration declaration);

  /// Returns the component with this `kind` and `name`. Throws InputError unless exactly one usable
  /// plugin provides it.
  const Declaration& find(const std::string& kind, const std::string& name) const;

  /// Returns all declarations, sorted by kind and name.
  std::vector<Declaration> get_declarations() const;
  const std::vector<RejectedPlugin>& get_rejected_plugins() const { return rejected_plugins_; }

 private:
  void add_plugins(const std::vector<fs::path>& files, bool use_cache);
  /// Adds or rejects `plugin` according to the probe's `response`, which supplies every member
  /// except `build` and `api_variant`.
  void apply_probe_response(Declaration plugin, const Json& response);

  std::multimap<std::pair<std::string, std::string>, Declaration> declarations_;
  std::vector<RejectedPlugin> rejected_plugins_;
};

}  // namespace skelbench
