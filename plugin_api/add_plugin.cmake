# skelbench_add_plugin(NAME SOURCES... [TORCH] [CUDA])
#
# Builds NAME.so. It is a portable plugin unless TORCH is given. CUDA links the CUDA runtime, and
# records its version for the host to check.
function(skelbench_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TORCH;CUDA" "" "")
  add_library(${name} MODULE ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE skelbench::plugin_api)
  # Hidden visibility stops plugins from sharing inline static variables. With -z defs, an
  # undefined symbol is an error at link time, not at load time.
  set_target_properties(${name} PROPERTIES
    PREFIX "" C_STANDARD 11 CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_options(${name} PRIVATE LINKER:-z,defs)
  if(arg_TORCH)
    if(NOT TARGET torch)
      list(APPEND CMAKE_PREFIX_PATH ${SKELBENCH_TORCH_PREFIXES})
      find_package(Torch ${SKELBENCH_TORCH_VERSION} EXACT REQUIRED)
    endif()
    target_link_libraries(${name} PRIVATE torch)
    target_include_directories(${name} PRIVATE ${SKELBENCH_MODULES_INCLUDE_DIR})
  endif()
  if(arg_CUDA)
    find_package(CUDAToolkit REQUIRED)
    math(EXPR version "${CUDAToolkit_VERSION_MAJOR} * 1000 + ${CUDAToolkit_VERSION_MINOR} * 10")
    target_compile_definitions(${name} PRIVATE SB_CUDA_VERSION=${version})
    target_link_libraries(${name} PRIVATE CUDA::cudart)
  endif()
endfunction()
