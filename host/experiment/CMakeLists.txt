skelbench_add_library(experiment
  checks.cpp dataset_catalog.cpp ensembles.cpp grid.cpp plan.cpp resolve.cpp schema.cpp
  USES algorithms lineage yaml)
