skelbench_add_library(lineage identities.cpp lineage.cpp safetensors_header.cpp USES data)
