skelbench_add_library(support workspace.cpp USES base GTest::gmock)
target_compile_definitions(support PRIVATE
  SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}" CMAKE_PROGRAM="${CMAKE_COMMAND}"
  C_PROGRAM="${CMAKE_C_COMPILER}" CXX_PROGRAM="${CMAKE_CXX_COMPILER}"
 CMAKE_GENERATOR="${CMAKE_GENERATOR}")
