skelbench_add_library(config settings.cpp stage_specification.cpp USES data registry)
