// A fixture with a typical user project: a small manifest dataset, an experiment and a plugin.
#pragma once

#include "support/workspace.hpp"

namespace skelbench {

class SmallProject : public Workspace {
 protected:
  /// Writes clips/*.csv (version 0), manifest.csv, test.txt (the clips of subject 4) and e.yaml.
  SmallProject();
  ~SmallProject() override;

  /// Returns the 48 clip names, such as "wave_s4_r0_v1": 3 classes, 4 subjects, 2 repetitions and 2
  /// views.
  static Strings list_clip_names();
  /// Writes clips/*.csv. `version` seeds the noise in the coordinates.
  static void write_clips(uint64_t version);
  /// Writes manifest.csv. `header` names the columns after `path`, and `get_row` returns their
  /// values for a clip name.
  static void write_manifest(const std::string& header,
                             const std::function<std::string(const std::string&)>& get_row);
  static void write_test_list(int subject);
  /// Copies the given builds of the view selector `gain` and of its shared library to plugins/.
  static void install_gain_plugin(int plugin_build, int library_build);

  /// Returns the arguments `run e.yaml`, with a --set for each of `settings`, followed by
  /// `options`.
  static Strings make_run_command(const Strings& settings, const Strings& options = {});
  static CommandOutput run(const Strings& settings = {}, const Strings& options = {});
  static std::string get_run_id(const std::string& experiment = "e");
  static fs::path get_stage_directory(const std::string& stage,
                                      const std::string& experiment = "e");
};

}  // namespace skelbench
