# Precompiled headers, each shared by many targets. They contain only third-party headers, so that
# editing the project never invalidates one.
add_custom_target(precompiled_headers)

# skelbench_add_precompiled_header(NAME HEADERS HEADER... USES TARGET...)
function(skelbench_add_precompiled_header name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;USES")
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/${name}.cpp" CONTENT "")
  add_library(${name} OBJECT "${PROJECT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE ${arg_USES})
  target_precompile_headers(${name} PRIVATE ${arg_HEADERS})
  add_dependencies(precompiled_headers ${name})
endfunction()

# GCC rejects a precompiled header if -fPIC or the language standard differs from the target's.
function(skelbench_use_precompiled_header target header)
  target_compile_options(${target} PRIVATE -fPIC)
  set_target_properties(${target} PROPERTIES CXX_STANDARD ${CMAKE_CXX_STANDARD})
  target_precompile_headers(${target} REUSE_FROM ${header})
endfunction()

# Compiles the sources in batches, so that the templates they share are instantiated once per batch. File-local
# names must therefore be unique within the target.
function(skelbench_enable_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SKELBENCH_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 10)
endfunction()

# Lowers the optimization level of a target whose precompiled header was built at -O2, to -O1 or -Og.
# GCC accepts the header only if these -m options, which -O2 implies, are the same.
function(skelbench_reduce_optimization target level)
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:${level};-munroll-only-small-loops;-mvzeroupper>")
endfunction()

function(skelbench_precompile_torch target)
  skelbench_use_precompiled_header(${target} torch_headers)
endfunction()

# GCC repeats the template instantiations of a header's inline functions in every source: 4 s for LibTorch
# and 1 s for JSON. So each precompiled header contains only what nearly all of its users include.
set(host_header_list <algorithm> <chrono> <cmath> <expected> <filesystem> <functional> <map> <optional> <ranges>
  <set> <span> <unordered_map> <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
skelbench_add_precompiled_header(host_headers HEADERS ${host_header_list} USES fmt::fmt nlohmann_json::nlohmann_json)
skelbench_add_precompiled_header(torch_headers
  HEADERS <ranges> <torch/nn/module.h> <torch/csrc/autograd/custom_function.h> USES torch)
