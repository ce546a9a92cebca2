skelbench_add_library(runner history.cpp plugin_archive.cpp runner.cpp slurm.cpp slurm_client.cpp
  slurm_queue.cpp supervisor.cpp USES base experiment store)
