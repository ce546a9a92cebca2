# These variables apply only if LibTorch was built with CUDA.
set(CMAKE_CUDA_STANDARD 20) # nvcc 13.0 does not support C++23
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
set(TORCH_CUDA_ARCH_LIST "8.0;9.0+PTX" CACHE STRING "The CUDA architectures to compile for")
find_package(Torch 2.10 REQUIRED)
find_package(Boost 1.91 CONFIG REQUIRED COMPONENTS filesystem program_options)
find_package(Threads REQUIRED)
find_package(SQLiteCpp 3.3 REQUIRED)
# Versions before 3.51.3 are reported to corrupt a WAL database, rarely.
find_package(SQLite3 3.54 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(dnnl 3.13 CONFIG REQUIRED)
find_package(fmt 12.1 REQUIRED)
# A PyTorch wheel bundles other versions of the fmt and oneDNN headers, so these must come first.
include_directories(BEFORE SYSTEM "$<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>"
  "$<TARGET_PROPERTY:DNNL::dnnl,INTERFACE_INCLUDE_DIRECTORIES>")
find_package(hwy 1.4 CONFIG REQUIRED)
find_package(nlohmann_json 3.12 REQUIRED)
find_package(reproc++ 14.2 REQUIRED)
find_package(yaml-cpp 0.8 REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)

# The target torch_cuda exists if LibTorch was built with CUDA.
set(SKELBENCH_CUDA_VERSION 0)
if(TARGET torch_cuda)
  find_package(CUDAToolkit REQUIRED)
  # Otherwise targets with CUDA sources would link the libstdc++ and glibc of nvcc's host compiler.
  list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/(gcc|sysroot)/")
  math(EXPR SKELBENCH_CUDA_VERSION "${CUDAToolkit_VERSION_MAJOR} * 1000 + ${CUDAToolkit_VERSION_MINOR} * 10")
endif()
