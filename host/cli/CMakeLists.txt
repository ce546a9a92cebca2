skelbench_add_library(cli
  collect.cpp command_line.cpp compare.cpp data.cpp embed.cpp model_options.cpp plugins.cpp
  plugins_check.cpp plugins_new.cpp plugins_show.cpp predict.cpp prune.cpp query.cpp report.cpp
  run.cpp slurm_task.cpp status.cpp table.cpp
  USES report runner Boost::program_options)

add_executable(skelbench main.cpp)
target_link_libraries(skelbench PRIVATE cli)
set_target_properties(skelbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_dependencies(product skelbench)
