// The skelbench process of bench/step.py. Its argument is a benchmark case, as JSON. For each input
// line, "step" or "features", it prints the seconds that the operation took and the peak resident
// memory in MB. For "gflop" it prints a step's GFLOP. A step's time is the mean of "steps" steps.
#include <ATen/ATen.h>
#include <sys/resource.h>
#include <unistd.h>

#include <iostream>

#include "base/progress.hpp"
#include "data/importer.hpp"
#include "evaluation/cost.hpp"
#include "evaluation/features.hpp"
#include "experiment/resolve.hpp"
#include "training/allocator.hpp"
#include "training/device.hpp"
#include "training/trainer.hpp"
#include "yaml/reader.hpp"

namespace {

using namespace skelbench;

/// Generates takes of random clips, each recorded by two cameras. One take in every
/// "second_body_in" has all persons; the others have one.
Dataset generate_dataset(const Json& benchmark_case) {
  const int joints = benchmark_case.at("joints"), persons = benchmark_case.at("persons");
  const int second_person_period = benchmark_case.at("second_body_in");
  const fs::path file = get_install_directory() / "bench" / fmt::format("{}.clips", ::getpid()),
                 layout = file.parent_path() / "layout.yaml";
  std::string bones;
  for (int joint = 1; joint < joints; ++joint)
    bones += fmt::format("[{}, {}],", joint % 5 == 1 ? 0 : joint - 1, joint);
  write_file_atomically(layout, fmt::format("{{joints: {}, bones: [{}]}}", joints, bones));
  Importer importer(file, "generating", load_layout(layout), Dimensions::kAuto);
  importer.set_format(LayoutHints{joints, 3});
  importer.import_items(10 * benchmark_case.at("batch").get<size_t>(),
                        [&](size_t take, const Importer::Emit& emit) {
                          Random random(Seed{take});
                          for (int camera = 0; camera < 2; ++camera) {
                            RawClip clip;
                            clip.take = std::to_string(take);
                            clip.persons = take % second_person_period == 0 ? persons : 1;
                            clip.frames = benchmark_case.at("frames");
                            clip.values.resize(size_t{3} * clip.persons * clip.frames * joints);
                            for (float& value : clip.values)
                              value = static_cast<float>(random.normal());
                            emit(std::move(clip));
                          }
                        });
  importer.commit();
  Dataset dataset = load_cache(file).value_or(Dataset());
  fs::remove(file);
  return dataset;
}

StageContext make_stage_context(const Json& benchmark_case, const Dataset& dataset) {
  const PluginRegistry registry = create_registry({});
  Node node = get_default_settings();
  for (const std::string& text : benchmark_case.at("set").get<std::vector<std::string>>()) {
    const Override setting_override(text);
    assign_setting(node, setting_override.key, setting_override.value,
                   setting_override.value.location);
  }
  Json settings = resolve_settings(node, registry);
  settings["model"]["view_selector"] =
      registry.find("view_selector", benchmark_case.value("view_selector", "none")).get_defaults();
  const Execution execution{.device = benchmark_case.value("device", "cpu"),
                            .threads = 0,
                            .replay = benchmark_case.value("replay", false)};
  return {
      settings, get_plugin_builds(settings, registry), dataset, Seed(), prepare_device(execution),
      execution};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  install_caching_allocator();
  const Json benchmark_case = Json::parse(argv[1]);
  const Dataset dataset = generate_dataset(benchmark_case);
  const StageContext context = make_stage_context(benchmark_case, dataset);
  const Model model(context);
  Trainer trainer(context, model, dataset.get_all_indices());
  const int steps = benchmark_case.value("steps", 1);
  Indices feature_clips = dataset.get_all_indices();
  feature_clips.resize(2 * benchmark_case.at("batch").get<size_t>());

  for (std::string request; std::getline(std::cin, request);) {
    if (request == "gflop") {
      // Forward and backward cost three times the forward GEMMs; absent persons cost nothing.
      const double persons = benchmark_case.at("persons"),
                   present_persons =
                       1 + (persons - 1) / benchmark_case.at("second_body_in").get<double>();
      const double multiply_adds_per_clip = measure_cost(context, model).at("multiply_adds");
      std::cout << 6e-9 * multiply_adds_per_clip * present_persons / persons * feature_clips.size()
                << " 0\n"
                << std::flush;
      continue;
    }
    const Stopwatch stopwatch;
    if (request == "step") {
      for (int i = 0; i < steps; ++i) trainer.step();
      at::zeros({}, context.device).cpu();  // synchronizes the device
    } else {
      extract_features(model, ClipLoader(context), feature_clips);
    }
    const double seconds = stopwatch.get_elapsed_seconds() / (request == "step" ? steps : 1);
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    std::cout << seconds << ' ' << static_cast<double>(usage.ru_maxrss) * 1024e-6 << '\n'
              << std::flush;
  }
}
