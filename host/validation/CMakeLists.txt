skelbench_add_library(validation checks.cpp component_harness.cpp USES training TORCH)
