configure_file(offsets.c offsets.cpp COPYONLY)
add_library(abi_offsets OBJECT offsets.c "${CMAKE_CURRENT_BINARY_DIR}/offsets.cpp")
target_link_libraries(abi_offsets PRIVATE plugin_api)
target_compile_options(abi_offsets PRIVATE -pedantic-errors)
set_target_properties(abi_offsets PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)

add_test_plugin(abi_1_0_plugin plugins abi_1_0_plugin.c)
target_include_directories(abi_1_0_plugin BEFORE PRIVATE 1.0)
