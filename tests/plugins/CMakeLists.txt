foreach(name absent_person_noise contract_violation faulty random_operations)
  add_test_plugin(${name} plugins ${name}.cpp)
endforeach()
add_test_plugin(operations plugins operations.c)
add_test_plugin(portable_encoder plugins portable_encoder.c)
add_test_plugin(torch_encoder plugins torch_encoder.cpp TORCH)
target_link_libraries(portable_encoder PRIVATE m)
skelbench_precompile_torch(torch_encoder)
add_dependencies(benchmarks portable_encoder torch_encoder)

foreach(fault hang_on_load later_abi missing_symbol no_component other_abi other_cuda other_torch
    throw_on_load throw_once_on_load)
  add_test_plugin(${fault} broken broken.cpp)
  target_compile_definitions(${fault} PRIVATE ${fault})
  target_compile_options(${fault} PRIVATE -O0)
endforeach()
target_link_options(missing_symbol PRIVATE LINKER:-z,undefs)

# Two builds of one plugin, and two of the library that it links, in tests/gain/0 and tests/gain/1.
foreach(build 0 1)
  add_library(gain_library_${build} SHARED gain_library.c)
  target_compile_definitions(gain_library_${build} PRIVATE "GAIN=(1-4*${build})")
  set_target_properties(gain_library_${build} PROPERTIES OUTPUT_NAME gain
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/gain/${build}/lib")
  add_test_plugin(gain_${build} gain/${build} gain.cpp)
  target_compile_definitions(gain_${build} PRIVATE OFFSET=${build}.0)
  target_compile_options(gain_${build} PRIVATE -O0)
  target_link_libraries(gain_${build} PRIVATE gain_library_${build})
  set_target_properties(gain_${build} PROPERTIES OUTPUT_NAME gain INSTALL_RPATH "$ORIGIN/lib")
endforeach()

# Compiled here for compiler warnings and clang-tidy. The tests build them out of tree, as users do.
file(GLOB templates "${PROJECT_SOURCE_DIR}/plugin_api/templates/*.c*")
add_library(templates OBJECT ${templates})
target_link_libraries(templates PRIVATE plugin_api)
set_target_properties(templates PROPERTIES C_STANDARD 11 CXX_STANDARD 20)
target_compile_options(templates PRIVATE -O0)
