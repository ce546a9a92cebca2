// The subcommands of `skelbench plugins`.
#pragma once

#include "cli/command_line.hpp"
#include "registry/plugin_registry.hpp"

namespace skelbench {

/// Prints the declaration of the component or section `name`. If `name` is "operations", prints the
/// operations that portable plugins may call.
void show_declaration(const PluginRegistry& registry, const std::string& name,
                      OutputFormat output_format);
/// Prints all declarations, in the format of docs/components.md.
void show_reference(const PluginRegistry& registry);

/// Runs the contract checks on the plugin `file` and prints their results. Returns whether every
/// check passed.
bool check_plugin(const std::string& file, const std::vector<Override>& options,
                  OutputFormat output_format);

/// Creates the project directory `name`, and prints the commands that build and run it.
void create_plugin_project(const PluginRegistry& registry, const std::string& kind,
                           const std::string& name, const std::string& language);

}  // namespace skelbench
