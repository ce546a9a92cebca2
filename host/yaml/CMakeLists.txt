skelbench_add_library(yaml node.cpp parser.cpp reader.cpp USES base yaml-cpp::yaml-cpp)
