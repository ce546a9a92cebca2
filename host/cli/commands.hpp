// Each handler declares its options on `command_line`, parses it, and returns the exit status.
#pragma once

#include "cli/command_line.hpp"

namespace skelbench {

int handle_collect_command(CommandLine& command_line);
int handle_compare_command(CommandLine& command_line);
int handle_data_command(CommandLine& command_line);
int handle_embed_command(CommandLine& command_line);
int handle_plugins_command(CommandLine& command_line);
int handle_predict_command(CommandLine& command_line);
int handle_prune_command(CommandLine& command_line);
int handle_query_command(CommandLine& command_line);
int handle_report_command(CommandLine& command_line);
int handle_run_command(CommandLine& command_line);
int handle_slurm_task_command(CommandLine& command_line);
int handle_status_command(CommandLine& command_line);
int handle_table_command(CommandLine& command_line);

}  // namespace skelbench
