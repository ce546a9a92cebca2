find_package(GTest 1.17 REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

skelbench_add_precompiled_header(test_headers HEADERS ${host_header_list} <gmock/gmock.h>
  USES fmt::fmt nlohmann_json::nlohmann_json GTest::gmock)
target_compile_options(test_headers PUBLIC -O0)

add_subdirectory(support)
skelbench_use_precompiled_header(support test_headers)
target_compile_options(support PRIVATE -O0)

# add_test_plugin(NAME DIRECTORY SOURCE [TORCH]) builds tests/DIRECTORY/NAME.so.
add_custom_target(test_plugins)
function(add_test_plugin name directory)
  skelbench_add_plugin(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/${directory}")
  add_dependencies(test_plugins ${name})
endfunction()
add_subdirectory(abi)
add_subdirectory(plugins)

# Built here only so that the linters see it; `./dev fuzz` has its own build.
add_library(fuzz OBJECT fuzz/fuzz.cpp)
target_link_libraries(fuzz PRIVATE parsers)

# add_test_suite(DIRECTORY USES...) builds one test executable from the sources in DIRECTORY.
function(add_test_suite directory)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_executable(${directory}_tests ${sources})
  target_link_libraries(${directory}_tests PRIVATE support GTest::gmock_main ${ARGN})
  if(evaluation IN_LIST ARGN)
    skelbench_precompile_torch(${directory}_tests)
    skelbench_reduce_optimization(${directory}_tests -Og)
  else()
    skelbench_use_precompiled_header(${directory}_tests test_headers)
    target_compile_options(${directory}_tests PRIVATE -O0) # halves the time they take to build
  endif()
  skelbench_enable_unity_build(${directory}_tests)
  add_dependencies(${directory}_tests product test_plugins)
  gtest_discover_tests(${directory}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

add_test_suite(command SQLiteCpp)
add_test_suite(host experiment report rapidcheck "${LIBZIP_LIBRARY}")
# RapidCheck uses std::aligned_storage, which C++23 deprecates.
target_compile_options(host_tests PRIVATE -Wno-deprecated-declarations)
add_test_suite(components evaluation experiment worker nn)
file(GLOB operator_headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/plugins" "${PROJECT_SOURCE_DIR}/plugins/nn/ops/*.hpp")
list(TRANSFORM operator_headers REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" operator_includes ${operator_headers})
file(CONFIGURE OUTPUT generated/all_operators.hpp CONTENT "${operator_includes}")
target_include_directories(components_tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
# Its SKELBENCH_OPERATOR_TESTS must be defined before any operator's header is included.
set_source_files_properties(components/operator_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# oneDNN's GEMMs as on a processor without AVX-512. The tests select Highway's instruction set themselves.
add_test(NAME Fused.WithAvx2Gemm COMMAND components_tests --gtest_filter=Fused.ShiftGcnAgrees*)
set_tests_properties(Fused.WithAvx2Gemm PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)

# The kernels are compiled even in a build without CUDA, if there is a compiler for them.
# nvcc 13.0 rejects GCC 16 as its host compiler, so it uses the system g++.
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
find_program(NVCC_HOST_COMPILER g++ HINTS /usr/bin)

add_test(NAME Gpu.KernelsCompile COMMAND "${NVCC}" -std=c++20 -ccbin "${NVCC_HOST_COMPILER}" -Werror all-warnings
  -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -isystem "${TORCH_INSTALL_PREFIX}/include"
  -I "${PROJECT_SOURCE_DIR}/plugins" -c "${PROJECT_SOURCE_DIR}/plugins/nn/backends/cuda/kernels/launch.cu" -o kernels.o)
if(NOT NVCC OR NOT NVCC_HOST_COMPILER)
  set_tests_properties(Gpu.KernelsCompile PROPERTIES DISABLED ON)
endif()
