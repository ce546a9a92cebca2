cmake_minimum_required(VERSION 4.4)
project(skelbench VERSION 0.3.0 LANGUAGES C CXX)

option(SKELBENCH_DEVELOPER "Build the tests and benchmarks, with warnings as errors" OFF)
option(SKELBENCH_UNITY_BUILD "Compile sources in batches, which speeds up full builds and slows incremental ones" ON)
option(SKELBENCH_CHECK_COMPILER "Require GCC 16; `./dev lint` and tests/gpu turn this off" ON)

foreach(language C CXX)
  if(SKELBENCH_CHECK_COMPILER AND
      (NOT CMAKE_${language}_COMPILER_ID STREQUAL GNU OR CMAKE_${language}_COMPILER_VERSION VERSION_LESS 16))
    message(FATAL_ERROR "skelbench requires GCC 16 or later, but CMAKE_${language}_COMPILER is "
      "${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}. `./dev build` downloads GCC 16 and uses it.")
  endif()
endforeach()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(CMAKE_COMPILE_WARNING_AS_ERROR "" ${SKELBENCH_DEVELOPER})
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
# Garbage collection takes a tenth of GCC's time with the default threshold. The value is in kilobytes.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>")
add_link_options(LINKER:--as-needed)
# Stage keys include plugin hashes, so installing must not rewrite a plugin's RPATH.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/skelbench/runtime;$ORIGIN/../runtime")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

include(cmake/dependencies.cmake)
include(cmake/precompiled_headers.cmake)
include(cmake/targets.cmake)

# Everything a user runs: the command, its worker and the plugins.
add_custom_target(product)

add_subdirectory(plugin_api)
add_subdirectory(plugins)
add_subdirectory(host)
include(cmake/install.cmake)
if(SKELBENCH_DEVELOPER)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
