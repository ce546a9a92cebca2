# The kernels do not include LibTorch's slow headers, except for c10::BFloat16.
file(GLOB_RECURSE cpu_kernel_sources CONFIGURE_DEPENDS backends/cpu/kernels/*.cpp)
skelbench_add_library(cpu_kernels ${cpu_kernel_sources} USES hwy::hwy)
target_link_libraries(cpu_kernels PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
# One binary holds SSE2, AVX2, AVX-512 and AVX-512 with bf16. The other targets would add only size.
target_compile_definitions(cpu_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE)")
# With an induction variable for each table and activation, GCC runs out of registers.
target_compile_options(cpu_kernels PRIVATE -O3 $<$<CXX_COMPILER_ID:GNU>:-fno-ivopts>)

skelbench_add_library(cuda_kernels backends/cuda/kernels/emulate.cpp USES c10)
if(SKELBENCH_CUDA_VERSION)
  target_sources(cuda_kernels PRIVATE backends/cuda/kernels/launch.cu)
  target_compile_definitions(cuda_kernels PUBLIC SKELBENCH_CUDA)
  set_target_properties(cuda_kernels PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
endif()

file(GLOB sources CONFIGURE_DEPENDS graph/*.cpp modules/*.cpp ops/*.cpp
  backends/*.cpp backends/cpu/*.cpp backends/cpu/operators/*.cpp backends/cuda/*.cpp)
skelbench_add_library(nn ${sources} USES cpu_kernels cuda_kernels plugin_api TORCH)
target_compile_definitions(nn PUBLIC SKELBENCH_NN_BACKENDS)

# The header-only C++20 modules, for Torch plugins that are built outside this tree.
foreach(header backends/dispatch backends/options ops/gru ops/linear
    modules/batch_norm modules/gru modules/linear modules/registration)
  cmake_path(GET header PARENT_PATH directory)
  configure_file(${header}.hpp "${PROJECT_BINARY_DIR}/include/skelbench/modules/nn/${header}.hpp" COPYONLY)
  install(FILES ${header}.hpp DESTINATION include/skelbench/modules/nn/${directory})
endforeach()
