#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "experiment/schema.hpp"
#include "report/table.hpp"
#include "runner/history.hpp"
#include "runner/slurm.hpp"
#include "store/collector.hpp"
#include "version.hpp"

namespace skelbench {
namespace {

ResultSet make_dry_run_table(const Plan& plan, const std::vector<std::string>& reasons,
                             const ResultsDirectory& results) {
  ResultSet result_set{plan.get_grid().axes};
  result_set.columns.insert(result_set.columns.begin(), "run");
  result_set.columns.insert(result_set.columns.end(), {"seed", "stage", "action"});
  std::vector<std::string> first_run_ids(reasons.size());
  for (const Run& run : plan.get_runs()) {
    for (const size_t index : run.stages) {
      const Stage& stage = plan.get_stages()[index];
      std::string action = first_run_ids[index].empty() ? "run: " + reasons[index]
                                                        : "shared with " + first_run_ids[index];
      if (reasons[index].empty()) {
        const StageStatus status = results.get_stage(stage.key).read_outcome().status;
        action = "skip: " + (status == StageStatus::kQueued ? "its training did not finish"
                                                            : get_status_name(status));
      }
      if (first_run_ids[index].empty()) first_run_ids[index] = run.id;
      const std::vector<std::string>& labels = plan.get_grid().cells[run.cell].labels;
      auto& row = result_set.rows.emplace_back(labels.begin(), labels.end());
      row.insert(row.begin(), Json(run.id));
      row.insert(row.end(), {run.seed, stage.name, action});
    }
  }
  return result_set;
}

/// Applies the defaults, and validates the requested device against this host or the cluster.
void resolve_run_options(RunOptions& options, const Grid& grid, bool use_slurm,
                         size_t pending_stage_count) {
  Execution& execution = options.execution;
  const bool requests_gpus = use_slurm && !grid.slurm.gpus.empty();
  if (execution.device.empty()) execution.device = requests_gpus ? "cuda" : "cpu";
  if (execution.threads == 0)
    execution.threads =
        use_slurm ? grid.slurm.cpus : std::max(1, count_available_cores() / options.max_workers);
  if (!use_slurm) {
    if (execution.device != "cpu")
      options.gpu_count = run_worker_task("device", execution.device).at("count");
    return;
  }
  if (execution.device != "cpu" && (execution.device != "cuda" || !requests_gpus))
    throw InputError("--device {}: with --slurm, set slurm.gpus instead", execution.device);
  if (execution.device == "cuda" && kCudaVersion == 0)
    throw InputError("slurm.gpus is set, but this build's LibTorch has no CUDA");
  if (pending_stage_count > 0) validate_slurm_request(grid);
}

/// Reads the scores of `plan`, even if another command has since written a later plan of the
/// experiment.
Scores read_plan_scores(const CommandLine& command_line, const Plan& plan,
                        const fs::path& plan_file) {
  Database database = command_line.open_results();
  const bool is_latest =
      command_line.get_results_directory().list_experiment_plans(plan.get_grid().name).back() ==
      plan_file;
  const auto has_interrupted_stages = [&] {
    return !database.fetch_value("SELECT 1 FROM stage_rows WHERE status = 'interrupted'").is_null();
  };
  if (!is_latest || has_interrupted_stages()) {
    Collector collector(command_line.get_results_directory(), database);
    collector.relink_runs(plan_file, is_latest);
    collector.collect();
  }
  return read_scores(database, {plan.get_grid().name}, "top1", /*include_all_plans=*/false,
                     plan.get_cell_ids());
}

}  // namespace

int handle_run_command(CommandLine& command_line) {
  RunOptions options{.execution = {.device = "", .threads = 0}};
  Execution& execution = options.execution;
  bool dry_run = false, use_slurm = false;
  Arguments accepted_plugins;
  command_line.set_help(
      "run FILE", "Runs the unfinished training and evaluation stages, then prints the table.");
  command_line.add_set_option()
      .add_option("jobs,j", "N", options.max_workers,
                  "number of stages to run in parallel (default: 1)")
      .add_option("threads", "N", execution.threads,
                  "threads per stage (default: the core count divided by --jobs)")
      .add_option("device", "D", execution.device,
                  "cpu (the default), cuda:N, or cuda for all GPUs")
      .add_flag("deterministic", execution.deterministic,
                "on a GPU, make results bitwise reproducible")
      .add_flag("replay", execution.replay,
                "on a GPU, replay steps as a CUDA graph where the components allow it")
      .add_flag("slurm", use_slurm, "submit job arrays, with the resources in the slurm.* settings")
      .add_flag("dry-run", dry_run, "validate the grid, and list the stages that would run and why")
      .add_flag("retry-failed", options.retry_failed, "also run stages that failed or diverged")
      .add_flag("fail-fast", options.fail_fast, "stop once a stage fails or diverges")
      .add_option("checkpoint-every", "S", execution.checkpoint_seconds,
                  "seconds between checkpoints (default: 60)")
      .add_option("accept-rebuilt", "NAME", accepted_plugins,
                  "treat this plugin's previous build as equivalent from now on; NAME may be all")
      .add_format_option();
  const Arguments file = command_line.parse(1, 1);
  const OutputFormat output_format = command_line.get_output_format();
  if (options.max_workers < 1 || execution.threads < 0)
    throw InputError("--jobs and --threads must be at least 1");
  if (!(execution.checkpoint_seconds >= 0))
    throw InputError("--checkpoint-every must be at least 0");
  if (use_slurm && (options.max_workers > 1 || options.fail_fast))
    throw InputError(
        "--slurm cannot be combined with -j or --fail-fast; set slurm.at_once to limit concurrent "
        "tasks");

  const PluginRegistry registry = create_registry(command_line.get_plugin_directories());
  const ResultsDirectory results = command_line.get_results_directory();
  Grid grid = load_grid(file[0], command_line.get_overrides(), registry);
  const Plan::EquivalentBuilds equivalent_builds =
      find_equivalent_builds(results, registry, grid.name, accepted_plugins);
  const auto find_weights = [&](const std::string& run) {
    return command_line.find_weights_file(run);
  };
  // Intentionally leaked: for a large grid, the destructor would take 20% of the command's time.
  static Plan& plan = *new Plan(std::move(grid), registry, find_weights, equivalent_builds);
  if (!plan.get_grid().overridden_axes.empty() && !dry_run) {
    std::vector<Override> other_overrides = command_line.get_overrides();
    std::erase_if(other_overrides, [&](const Override& setting) {
      return std::ranges::count(plan.get_grid().overridden_axes, setting.key) > 0;
    });
    try {
      plan.set_full_plan(Plan(load_grid(file[0], other_overrides, registry), registry, find_weights,
                              equivalent_builds));
    } catch (const InputError& error) {
      fmt::print(stderr,
                 "Tables will show only this subset of the grid, because the full grid cannot be "
                 "planned: {}\n",
                 error.what());
    }
  }

  std::vector<std::string> reasons = get_run_reasons(plan, results, options);

  std::set<size_t> pending_cells;
  size_t pending_stage_count = 0;
  for (size_t index = 0; index < reasons.size(); ++index) {
    if (reasons[index].empty()) continue;
    pending_cells.insert(plan.get_stages()[index].cell);
    ++pending_stage_count;
  }
  resolve_run_options(options, plan.get_grid(), use_slurm, pending_stage_count);
  std::set<std::string> notes = plan.validate_components(pending_cells);
  notes.insert(plan.get_notes().begin(), plan.get_notes().end());

  const std::string& name = plan.get_grid().name;
  for (const std::string& note : notes) fmt::print(stderr, "{}\n", note);
  fmt::print(stderr, "{}: {}, {}, {} of {} to run\n", name,
             format_count(plan.get_grid().cells.size(), "cell"),
             format_count(plan.get_runs().size(), "run"), pending_stage_count,
             format_count(reasons.size(), "stage"));
  if (dry_run) {
    explain_changes(plan, results, reasons);
    fmt::print("{}", render_table(make_dry_run_table(plan, reasons, results), output_format));
    return 0;
  }
  if (!accepted_plugins.empty())
    write_file_atomically(results.get_equivalent_builds_file(), serialize_json(equivalent_builds));
  if (use_slurm) {
    submit_to_slurm(plan, reasons, results, options);
    fmt::print(stderr, "`skelbench status` and `table` import the results as tasks finish.\n");
    return 0;
  }
  Database database(results, Database::Access::kWrite);
  const fs::path plan_file = results.write_plan(plan.make_record());
  const RunStatus run_status = run_locally(plan, reasons, results, database, options);
  if (run_status == RunStatus::kInterrupted) {
    fmt::print(stderr, "Stopped. Run the same command to resume.\n");
    return 130;
  }

  fmt::print("{}",
             render_scores(read_plan_scores(command_line, plan, plan_file), {}, output_format));
  if (run_status == RunStatus::kAllDone) return 0;
  if (options.fail_fast) fmt::print(stderr, "--fail-fast stopped the grid.\n");
  fmt::print(stderr,
             "Some runs did not finish; `skelbench status EXPERIMENT` lists the reasons. Repeat "
             "the command to resume interrupted runs; add --retry-failed to also rerun failed and "
             "diverged runs.\n");
  return 1;
}

}  // namespace skelbench
