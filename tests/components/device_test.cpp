// Tests training and evaluation on a simulated device, and on a GPU if there is one.
#include "base/text.hpp"
#include "data/formats.hpp"
#include "experiment/plan.hpp"
#include "fixture.hpp"
#include "kinks.hpp"
#include "simulated_device.hpp"
#include "step_result.hpp"
#include "training/trainer.hpp"
#include "worker/stage.hpp"

namespace skelbench {
namespace {

class Devices : public Components, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "Simulated") {
      device = get_simulated_device();
    } else {
      REQUIRE_GPU();
    }
    write_experiment("");
  }

  /// Runs every stage of an experiment in this process, and returns the values of each `event`.
  std::vector<Json> run_stages(const std::string& settings, at::Device stage_device,
                               const std::string& event, const Execution& execution = {}) {
    write_experiment(settings);
    const Plan plan(load_grid("e.yaml", {}, registry), registry);
    const ResultsDirectory results(fmt::format("results{}", run_count_++));
    std::vector<Json> logged;
    for (const Stage& stage : plan.get_stages()) {
      const StageDirectory directory = results.get_stage(stage.key);
      write_file_atomically(directory.get_specification_file(),
                            serialize_json(plan.make_specification(stage)));
      run_stage(directory, stage_device, execution);
      EXPECT_EQ(directory.read_outcome().status, StageStatus::kDone)
          << plan.describe_run(stage.cell, 0) << ", " << stage.name << ": "
          << directory.read_outcome().message;
      for (const std::string& line : split(read_file(directory.get_event_log_file()), '\n')) {
        if (!line.empty() && Json::parse(line)["event"] == event)
          logged.push_back(Json::parse(line)["values"]);
      }
    }
    return logged;
  }

  /// Experiment settings that cover each component that computes on the device, with a learning
  /// rate too low to amplify rounding.
  static constexpr const char* kEveryComponentSettings = R"(
data: {format: {classes: 2, subjects: 2, pairs: 0.5}, frames: 9}
train: {epochs: 3, batch: 2, partitions: [{use: temporal, parts: 2}], optimizer: {lr: 1e-5}}
evaluate: []
ablate:
  model.encoder: [{use: st_gcn, width: 6, dropout: 0}, {use: agcn, width: 8}, {use: ms_g3d, width: 12},
                  {use: ctr_gcn, width: 8}, {use: stgcn_pp, width: 8}, {use: resnet, width: 6}, {use: gru, width: 6},
                  {use: filter_bank, width: 6}]
  model.view_selector: [sap, fixed_anchors, view_adaptive, invariants]
  train.objective: [supervised, {use: moco, queue: 8}, predict_cluster]
  train.partitions: [[spatial]]
  train.combiner: [linear]
  unpartitioned:
    covariance: {model.encoder: {use: covariance, components: 6}, train.partitions: []}
  train.optimizer: [{use: adamw, lr: 1e-7}]
)";

 private:
  int run_count_ = 0;
};

TEST_P(Devices, EveryComponentTrainsWithTheSameLossAsOnTheCpu) {
  const std::vector<Json> expected = run_stages(kEveryComponentSettings, at::kCPU, "metrics"),
                          actual = run_stages(kEveryComponentSettings, device, "metrics");
  ASSERT_EQ(actual.size(), 20 * 3);
  for (size_t i = 0; i < actual.size(); i += 3)
    EXPECT_NEAR(actual[i]["loss"], expected.at(i)["loss"], 0.03) << "cell " << i / 3;
}

TEST_P(Devices, EveryComponentHasTheSameGradientsAsOnTheCpu) {
  // Sets offset_gradient=exact, because Shift-GCN's default sign gradient is discontinuous at 0.
  write_experiment(std::string(kEveryComponentSettings) +
                   "model: {encoder: {offset_gradient: exact}}\n");
  const Plan plan(load_grid("e.yaml", {}, registry), registry);
  ASSERT_EQ(plan.get_stages().size(), 20);
  for (const Stage& stage : plan.get_stages()) {
    SCOPED_TRACE(plan.describe_run(stage.cell, 0));
    const auto training = std::get<TrainStage>(plan.make_specification(stage));
    const Dataset dataset = open_dataset(training.config.data);
    const StageContext device_context{training.config, training.plugins, dataset,
                                      Seed(get_test_seed()), device};
    StageContext cpu_context = device_context;
    cpu_context.device = at::kCPU;
    const Model device_model(device_context), cpu_model(cpu_context);
    const Component& objective = cpu_model.get_objective();
    const Batch batch = Sampler(cpu_context, dataset.get_all_indices(),
                                objective.needs(SB_NEEDS_VIEWS), objective.needs(SB_NEEDS_LABELS))
                            .load_batch(0);
    at::manual_seed(get_test_seed());
    // Some batch norms start with a weight near 0, which would hide gradient errors in the
    // preceding layers.
    for (const StateTensor& state : device_model.get_backbone_state()) {
      if (state.trainable && state.value.dim() == 1)
        state.value.detach().add_((0.3 * at::rand(state.value.sizes())).to(device));
    }
    move_away_from_kinks([&] { device_model.compute_loss(batch, kTraining); });
    load_state(cpu_model.get_state(), get_tensors(device_model.get_state()));
    const auto run_step = [&](const Model& model) {
      const at::Tensor loss = model.compute_loss(batch, kTraining);
      loss.backward();
      StepResult result{{{"loss", loss.detach().cpu()}}};
      for (const StateTensor& state : model.get_state()) {
        if (state.trainable) result.gradients[state.name] = state.value.grad().cpu();
      }
      return result;
    };
    // Both models use fp32. The tolerances allow for the rounding errors that batch norm amplifies
    // in a batch this small.
    expect_close(run_step(device_model), run_step(cpu_model), {1e-3, 0.03});
  }
}

TEST_P(Devices, EveryProtocolScoresAsOnTheCpu) {
  const std::string settings = R"(
data: {format: {subjects: 6}, split: xsub}
model: {view_selector: sap, encoder: {use: gru, width: 8}}
train: {objective: supervised, optimizer: {lr: 1e-3}}
evaluate: [linear, knn, classifier, {use: finetune, epochs: 1}, cross_view]
)";
  const std::vector<Json> expected = run_stages(settings, at::kCPU, "results"),
                          actual = run_stages(settings, device, "results");
  ASSERT_EQ(actual.size(), 5);
  for (size_t i = 0; i < actual.size(); ++i)
    EXPECT_NEAR(actual[i]["top1"], expected.at(i)["top1"], 5) << i;
}

TEST_P(Devices, ACheckpointMovesBetweenDevices) {
  const Json settings =
      load_grid("e.yaml", {Override("train.optimizer={use: adamw, lr: 1e-6}")}, registry)
          .cells[0]
          .settings;
  const Dataset dataset = open_dataset(settings["data"]);
  std::vector<TensorMap> saved;
  for (const at::Device stage_device : {at::Device(at::kCPU), device, at::Device(at::kCPU)}) {
    const StageContext stage_context{settings, get_plugin_builds(settings, registry), dataset,
                                     Seed(), stage_device};
    const Model model(stage_context);
    Trainer trainer(stage_context, model, dataset.get_all_indices());
    if (!saved.empty()) trainer.load_checkpoint(saved.back());
    for (const auto& [name, tensor] : saved.empty() ? TensorMap() : trainer.make_checkpoint())
      EXPECT_TRUE(tensor.cpu().equal(saved.back().at(name))) << name;
    trainer.step();
    save_safetensors("checkpoint", trainer.make_checkpoint());
    saved.push_back(load_safetensors("checkpoint"));
  }
  EXPECT_EQ(saved.back().at("trainer.steps").item<int64_t>(), 3);
}

INSTANTIATE_TEST_SUITE_P(, Devices, testing::Values("Simulated", "OnAGpu"),
                         [](const auto& info) { return info.param; });

using OnlySimulated = Devices;

TEST_P(OnlySimulated, NoStepSynchronizesWithTheDevice) {
  write_experiment(kEveryComponentSettings);
  const Plan plan(load_grid("e.yaml", {}, registry), registry);
  for (const Stage& stage : plan.get_stages()) {
    const auto training = std::get<TrainStage>(plan.make_specification(stage));
    const Dataset dataset = open_dataset(training.config.data);
    const StageContext stage_context{training.config, training.plugins, dataset, Seed(), device};
    const Model model(stage_context);
    Trainer trainer(stage_context, model, dataset.get_all_indices());
    trainer.step();
    const int64_t initial_count = get_synchronization_count();
    trainer.step();
    // linalg_eigh always synchronizes, to check its status.
    const int64_t expected_count =
        initial_count + (training.plugins.contains("encoder.covariance") ? 1 : 0);
    EXPECT_EQ(get_synchronization_count(), expected_count) << plan.describe_run(stage.cell, 0);
    trainer.collect_metric_means();
    EXPECT_GT(get_synchronization_count(), expected_count);
  }
}

INSTANTIATE_TEST_SUITE_P(, OnlySimulated, testing::Values("Simulated"),
                         [](const auto& info) { return info.param; });

using OnlyCuda = Devices;

TEST_P(OnlyCuda, CudaGraphGivesTheSameMetrics) {
  for (const char* settings :
       {kEveryComponentSettings,
        "model: {encoder: {gpu_kernels: true}}\ntrain: {epochs: 4, precision: bf16}",
        "model: {encoder: {use: st_gcn, width: 4, dropout: 0.5}}\ntrain: {epochs: 4}"})
    EXPECT_EQ(run_stages(settings, device, "metrics", {.replay = true}),
              run_stages(settings, device, "metrics"));
}

TEST_P(OnlyCuda, RunningOutOfMemoryFailsThatRunAlone) {
  write_experiment(R"(
data: {format: {subjects: 40, repetitions: 4}}
train: {epochs: 1}
matrix: {size: {huge: {data.frames: 800, train.batch: 640, model.encoder.width: 128}, small: {}}}
)");
  EXPECT_EQ(run_skelbench({"run", "e.yaml", "--device", "cuda"}).status, 1);
  EXPECT_EQ(query_column("SELECT status FROM runs ORDER BY 1"), Json({"done", "failed"}));
  EXPECT_THAT(query_column("SELECT message FROM runs WHERE status = 'failed'").at(0),
              HasSubstr("the GPU is out of memory; lower train.batch"));
}

TEST_P(OnlyCuda, NwUclaScoresAsOnTheCpu) {
  REQUIRE_REAL_DATA();
  write_file(
      "n.yaml",
      fmt::format(R"(
name: n
extends: {}
train: {{objective: supervised, epochs: 15, augment: [view_rotation], schedule: cosine}}
data: {{frames: 20}}
model: {{encoder: {{width: 16}}}}
seeds: [0, 1, 2, 3, 4, 5]
)",
                  (get_source_directory() / "experiments" / "recipes" / "nw_ucla.yaml").string()));
  const auto run_mean_top1 = [&](const std::string& name, Strings arguments) {
    arguments.insert(arguments.begin(),
                     {"run", "n.yaml", "-j", "6", "--results", name, "--format", "json"});
    const double top1 = Json::parse(expect_success(arguments)).at(0).at("mean");
    std::cout << name << ": " << top1 << "\n";
    return top1;
  };
  const double cpu = run_mean_top1("cpu", {});
  EXPECT_NEAR(run_mean_top1("reference", {"--device", "cuda"}), cpu, 5);
  EXPECT_NEAR(run_mean_top1("fused", {"--device", "cuda", "--replay", "--set",
                                      "model.encoder.gpu_kernels=true"}),
              cpu, 5);
}

INSTANTIATE_TEST_SUITE_P(, OnlyCuda, testing::Values("OnAGpu"),
                         [](const auto& info) { return info.param; });

TEST(Messages, GpuOutOfMemoryNamesTheSettingsToLower) {
  EXPECT_THAT(
      get_error_message(std::runtime_error(
          "encoder gru: CUDA out of memory. Tried to allocate 2 GiB. See PYTORCH_ALLOC_CONF")),
      testing::StartsWith("encoder gru: the GPU is out of memory; lower train.batch, data.frames"));
}

}  // namespace
}  // namespace skelbench
