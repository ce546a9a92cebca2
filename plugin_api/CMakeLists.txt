add_library(plugin_api INTERFACE)
add_library(skelbench::plugin_api ALIAS plugin_api)
target_include_directories(plugin_api INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/dlpack>"
  "$<INSTALL_INTERFACE:include>" "$<INSTALL_INTERFACE:include/skelbench/third_party>")
# dlpack.h is installed with the API, so that a portable plugin has no other dependency.
configure_file("${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h"
  "${PROJECT_BINARY_DIR}/include/dlpack/dlpack/dlpack.h" COPYONLY)
include(add_plugin.cmake)

# Exports the build tree, so that find_package(skelbench) works with -DCMAKE_PREFIX_PATH=build.
set(package "${PROJECT_BINARY_DIR}/lib/cmake/skelbench")
export(TARGETS plugin_api NAMESPACE skelbench:: FILE "${package}/targets.cmake")
configure_file(add_plugin.cmake "${package}/add_plugin.cmake" COPYONLY)
configure_file(skelbench-config.cmake.in "${package}/skelbench-config.cmake" @ONLY)
skelbench_add_data_files(templates "${CMAKE_CURRENT_SOURCE_DIR}/templates/*")

install(TARGETS plugin_api EXPORT targets)
install(EXPORT targets NAMESPACE skelbench:: DESTINATION lib/cmake/skelbench)
install(FILES add_plugin.cmake "${package}/skelbench-config.cmake" DESTINATION lib/cmake/skelbench)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY "${PROJECT_BINARY_DIR}/include/dlpack/" DESTINATION include/skelbench/third_party)
