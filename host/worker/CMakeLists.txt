skelbench_add_library(worker stage.cpp USES evaluation TORCH)
add_executable(skelbench-worker main.cpp)
target_link_libraries(skelbench-worker PRIVATE validation worker)
skelbench_precompile_torch(skelbench-worker)
set_target_properties(skelbench-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
add_dependencies(product skelbench-worker)
