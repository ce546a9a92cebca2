#include "yaml/reader.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "yaml/parser.hpp"

namespace skelbench {
namespace {

using Kind = Node::Kind;

constexpr uint64_t kMaxFileBytes = 1 << 20;
// Limits on the total over all files of one experiment.
constexpr size_t kMaxFileUses = 1000, kMaxTotalFileBytes = size_t{2} << 20,
                 kMaxCopiedBytes = size_t{64} << 20;

}  // namespace

Node read_yaml(const fs::path& file) {
  const SourceLocation origin = SourceLocation::from_description(file);
  if (!fs::is_regular_file(file))
    origin.fail("{}", fs::exists(file) ? "not a file" : "no such file");
  if (fs::file_size(file) > kMaxFileBytes) origin.fail("too large: a YAML file is at most 1 MiB");
  std::string text = read_file(file);
  // YAML allows a lone CR as the line end, but yaml-cpp does not.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return parse_yaml(text, origin, /*track_lines=*/true);
}

void ExperimentReader::overlay_file(Node& settings, const fs::path& file, const Node* preset) {
  if (preset != nullptr && !preset->is(Kind::kScalar))
    preset->location.fail("preset must be a name, got {}", preset->describe());
  OverlayState state{settings, preset != nullptr ? expand_variables(*preset) : ""};
  apply_file(state, file,
             preset != nullptr ? preset->location : SourceLocation::from_description(file), {});
  if (!state.preset.empty() && !state.known_presets.contains(state.preset)) {
    preset->location.fail(
        "there is no preset \"{}\"{}", state.preset,
        format_suggestion(state.preset, {state.known_presets.begin(), state.known_presets.end()}));
  }
}

void ExperimentReader::apply_file(OverlayState& state, const fs::path& file,
                                  const SourceLocation& reference, std::vector<std::string> chain) {
  if (!parsed_files_.contains(file)) {
    std::error_code size_error;  // read_yaml() reports an unreadable file
    file_bytes_ += std::min(fs::file_size(file, size_error), kMaxFileBytes);
    if (file_bytes_ > kMaxTotalFileBytes && !size_error) {
      reference.fail("too large: with {}, the experiment's YAML files exceed {} MiB together",
                     file.string(), kMaxTotalFileBytes >> 20);
    }
    parsed_files_[file] = read_yaml(file);
  }
  const Node& parsed = parsed_files_.at(file);
  copied_bytes_ += measure_node(parsed).get_bytes();
  if (++file_use_count_ > kMaxFileUses || copied_bytes_ > kMaxCopiedBytes) {
    reference.fail(
        "too large: extends and presets apply files more than {} times, or copy more than {} MiB "
        "of settings; extend {} and the other files only once each",
        kMaxFileUses, kMaxCopiedBytes >> 20, file.string());
  }
  chain.push_back(fs::canonical(file));
  apply_settings(state, parsed, chain);
}

void ExperimentReader::apply_settings(OverlayState& state, Node document,
                                      const std::vector<std::string>& chain) {
  if (!document.is(Kind::kMap))
    document.location.fail("expected settings such as \"name: my_experiment\", got {}",
                           document.describe());
  for (const Node& parent : document.extract_entry("extends").to_list()) {
    if (!parent.is(Kind::kScalar) || parent.text.empty())
      parent.location.fail("extends must be a path, got {}", parent.describe());
    const fs::path path = resolve_existing_path(parent);
    if (std::ranges::contains(chain, path.string()))
      parent.location.fail("extends makes a cycle: {} -> {}", fmt::join(chain, " -> "),
                           path.string());
    apply_file(state, path.lexically_proximate(fs::current_path()), parent.location, chain);
  }
  // A grid replaces the grid of the extended file; their axes are not merged.
  for (const char* grid : {"matrix", "ablate"}) {
    if (document.find(grid) != nullptr) state.settings.extract_entry(grid);
  }
  if (document.find("matrix") != nullptr) {
    state.settings.extract_entry("exclude");
    state.settings.extract_entry("ensembles");
  }
  Node presets = document.extract_entry("presets");
  apply_overlay(state.settings, document);
  if (!presets.is(Kind::kMap) && !presets.is(Kind::kNull))
    presets.location.fail("presets must be a map from names to settings, got {}",
                          presets.describe());
  for (Node& preset : presets.children) {
    state.known_presets.insert(preset.key);
    if (preset.key == state.preset && !preset.is(Kind::kNull))
      apply_settings(state, std::move(preset), chain);
  }
}

Override::Override(const std::string& argument) {
  const SourceLocation origin = SourceLocation::from_description("--set " + argument);
  const size_t equals_index = argument.find('=');
  if (equals_index == std::string::npos || equals_index == 0) origin.fail("expected KEY=VALUE");
  key = argument.substr(0, equals_index);
  value = parse_yaml(argument.substr(equals_index + 1), origin, /*track_lines=*/false);
}

std::string expand_variables(const Node& scalar) {
  std::string text = scalar.text;
  for (size_t start = text.find("${"); start != std::string::npos; start = text.find("${", start)) {
    const size_t end = text.find('}', start);
    if (end == std::string::npos) scalar.location.fail("\"${{\" is never closed");
    const std::string expression = text.substr(start + 2, end - start - 2);
    const size_t separator = expression.find(":-");
    const char* variable = std::getenv(expression.substr(0, separator).c_str());
    const bool is_unset = variable == nullptr || *variable == '\0';
    if (is_unset && separator == std::string::npos) {
      scalar.location.fail("the environment variable {} is not set", expression);
    }
    const std::string value = is_unset ? expression.substr(separator + 2) : variable;
    text.replace(start, end + 1 - start, value);
    start += value.size();
    if (start > kMaxScalarBytes)
      scalar.location.fail("too large: ${{{}}} makes this string longer than {} bytes", expression,
                           kMaxScalarBytes);
  }
  return text;
}

fs::path resolve_existing_path(const Node& scalar) {
  std::string text = expand_variables(scalar);
  if (text.empty()) return {};
  const char* home = std::getenv("HOME");
  if (text.starts_with("~/") && home != nullptr) text.replace(0, 1, home);
  const fs::path path = scalar.location.get_base_directory() / text;
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  if (error) scalar.location.fail("{}: {}", path.lexically_normal().string(), error.message());
  return resolved;
}

}  // namespace skelbench
