#pragma once

#include <map>
#include <set>

#include "yaml/node.hpp"

namespace skelbench {

/// Reads one YAML document. Throws InputError for a syntax error, a duplicate key, or a file that
/// is too large.
Node read_yaml(const fs::path& file);

/// Reads an experiment's files. Each file is parsed once, and the total work of all calls is
/// bounded, even if `extends` and presets reference the same file repeatedly.
class ExperimentReader {
 public:
  /// Overlays the files that `file` extends, and then the file itself, on `settings`. If `preset`
  /// is not null, each file's `presets` entry of that name is applied after the file.
  void overlay_file(Node& settings, const fs::path& file, const Node* preset);

 private:
  struct OverlayState {
    Node& settings;
    std::string preset;
    std::set<std::string> known_presets;
  };

  /// Overlays `file` on state.settings. `reference` is the location that names `file`. `chain`
  /// lists the files that extend `file`, for cycle detection.
  void apply_file(OverlayState& state, const fs::path& file, const SourceLocation& reference,
                  std::vector<std::string> chain);
  void apply_settings(OverlayState& state, Node document, const std::vector<std::string>& chain);

  std::map<fs::path, Node> parsed_files_;
  size_t file_use_count_ = 0, file_bytes_ = 0, copied_bytes_ = 0;
};

/// A --set KEY=VALUE argument. VALUE is parsed as YAML.
struct Override {
  explicit Override(const std::string& argument);

  std::string key;
  Node value;
};

/// Returns the scalar's text, with ${NAME} and ${NAME:-default} replaced from the environment.
std::string expand_variables(const Node& scalar);

/// Resolves the scalar to an absolute path, which must exist. An empty scalar gives an empty path.
fs::path resolve_existing_path(const Node& scalar);

}  // namespace skelbench
