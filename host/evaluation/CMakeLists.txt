skelbench_add_library(evaluation
  cost.cpp evaluation.cpp features.cpp inference.cpp probes.cpp sample.cpp scoring.cpp
  USES training TORCH)
