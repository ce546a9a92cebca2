skelbench_add_library(algorithms algorithms.cpp USES config)
