#include "cli/commands.hpp"
#include "runner/slurm.hpp"

namespace skelbench {

int handle_slurm_task_command(CommandLine& command_line) {
  command_line.set_help("slurm-task FILE",
                        "Runs one task of a job array. Called by the scripts of `run --slurm`.");
  return run_slurm_task(command_line.parse(1, 1)[0]) ? 0 : 1;
}

}  // namespace skelbench
