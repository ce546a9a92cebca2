#include "small_project.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/random.hpp"
#include "base/text.hpp"

namespace skelbench {

SmallProject::SmallProject() {
  write_clips(0);
  write_manifest("label,subject,view,take", [](const std::string& name) {
    const Strings parts = split(name, '_');
    return fmt::format("{},{},{},{}", parts[0], parts[1], parts[3],
                       name.substr(0, name.rfind('_')));
  });
  write_test_list(4);
  fs::create_directory("plugins");
  write_file("e.yaml", R"(
name: e
data: {format: manifest, path: manifest.csv, layout: nw_ucla, split: {use: list, test: test.txt}, frames: 6}
model: {encoder: {use: gru, width: 4, layers: 1}}
train: {objective: supervised, augment: [], epochs: 3, batch: 6}
evaluate: [classifier]
)");
}

SmallProject::~SmallProject() {
  ::unsetenv("GAIN_PERTURB_OUTPUT");
  ::unsetenv("GAIN_CRASHES");
}

Strings SmallProject::list_clip_names() {
  Strings names;
  for (const char* label : {"clap", "squat", "wave"}) {
    for (int index = 0; index < 16; ++index)
      names.push_back(
          fmt::format("{}_s{}_r{}_v{}", label, 1 + index / 4, index / 2 % 2, 1 + index % 2));
  }
  return names;
}

void SmallProject::write_clips(uint64_t version) {
  for (const std::string& name : list_clip_names()) {
    Random random(Seed{version}[name]);
    std::string text;
    for (int frame = 0; frame < 6; ++frame) {
      for (int column = 0; column < 60; ++column) {
        const double value = 3 + 0.1 * std::sin(name[0] * (column + frame)) + 0.2 * random.normal();
        text += fmt::format("{:.4f}{}", value, column == 59 ? "\n" : ",");
      }
    }
    write_file("clips/" + name + ".csv", text);
  }
}

void SmallProject::write_manifest(const std::string& header,
                                  const std::function<std::string(const std::string&)>& get_row) {
  std::string text = "path," + header + "\n";
  for (const std::string& name : list_clip_names())
    text += fmt::format("clips/{}.csv,{}\n", name, get_row(name));
  write_file("manifest.csv", text);
}

void SmallProject::write_test_list(int subject) {
  std::string text;
  for (const std::string& name : list_clip_names())
    text += name.contains(fmt::format("_s{}_", subject)) ? name + "\n" : "";
  write_file("test.txt", text);
}

void SmallProject::install_gain_plugin(int plugin_build, int library_build) {
  for (const auto& [file, build] :
       {std::pair("gain.so", plugin_build), {"lib/libgain.so", library_build}}) {
    write_file_atomically(
        fs::path("plugins") / file,
        read_file(get_install_directory() / "tests" / "gain" / std::to_string(build) / file));
  }
}

Strings SmallProject::make_run_command(const Strings& settings, const Strings& options) {
  Strings command{"run", "e.yaml", "--plugins", "plugins"};
  for (const std::string& setting : settings) command.insert(command.end(), {"--set", setting});
  command.insert(command.end(), options.begin(), options.end());
  return command;
}

CommandOutput SmallProject::run(const Strings& settings, const Strings& options) {
  const CommandOutput output = run_skelbench(make_run_command(settings, options));
  EXPECT_EQ(output.status, 0) << output.err;
  return output;
}

std::string SmallProject::get_run_id(const std::string& experiment) {
  return query_column(
             fmt::format("SELECT run FROM runs WHERE current AND experiment = '{}' ORDER BY seed",
                         experiment))
      .at(0);
}

fs::path SmallProject::get_stage_directory(const std::string& stage,
                                           const std::string& experiment) {
  const std::string key =
      query_column(fmt::format("SELECT key FROM stages WHERE run = '{}' AND stage = '{}'",
                               get_run_id(experiment), stage))
          .at(0);
  return fs::path("results/runs/stages") / key;
}

}  // namespace skelbench
