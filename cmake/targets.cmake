# skelbench_library(NAME SOURCES... [USES TARGET...] [TORCH] [UNITY])
#
# Builds the current directory as a static library whose headers are included as "DIRECTORY/header.hpp".
# Only targets that link the library get that include path, so an undeclared dependency fails to compile.
# UNITY compiles the sources as one translation unit, so their file-local names must be distinct.
function(skelbench_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TORCH;UNITY" "" "USES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME directory)
  set(root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${directory}" SYMBOLIC)
  add_library(${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PUBLIC "${root}")
  target_link_libraries(${name} PUBLIC ${arg_USES})
  if(arg_UNITY AND NOT SKELBENCH_LINT)
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
  if(arg_TORCH)
    target_link_libraries(${name} PUBLIC torch)
    skelbench_precompile_torch(${name})
  elseif(DEFINED default_precompiled_header)
    skelbench_use_precompiled_header(${name} ${default_precompiled_header})
  endif()
endfunction()

# skelbench_share(DIRECTORY GLOB) puts files that the command reads in share/skelbench/DIRECTORY.
function(skelbench_share directory glob)
  file(GLOB files CONFIGURE_DEPENDS "${glob}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/skelbench/${directory}")
  foreach(file IN LISTS files)
    configure_file("${file}" "${PROJECT_BINARY_DIR}/share/skelbench/${directory}/" COPYONLY)
  endforeach()
  install(FILES ${files} DESTINATION share/skelbench/${directory})
endfunction()
