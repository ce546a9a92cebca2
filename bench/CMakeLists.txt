add_executable(bench_step step.cpp)
target_link_libraries(bench_step PRIVATE evaluation experiment)
skelbench_precompile_torch(bench_step)
set_target_properties(bench_step PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")

add_executable(bench_floor floor.cpp)
target_link_libraries(bench_floor PRIVATE base cpu_kernels)
set_target_properties(bench_floor PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")

add_custom_target(benchmarks DEPENDS bench_floor bench_step)
