# The install rules of the plugin API and of skelbench_add_data_files() are next to their targets.
get_property(plugins GLOBAL PROPERTY SKELBENCH_PLUGINS)
install(TARGETS skelbench RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(TARGETS skelbench-worker RUNTIME_DEPENDENCY_SET libraries DESTINATION libexec)
install(TARGETS ${plugins} RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/skelbench/plugins)
install(DIRECTORY experiments DESTINATION share/skelbench)
install(DIRECTORY docs DESTINATION share/skelbench)
install(FILES results/README.md results/crl.md results/sap.md DESTINATION share/skelbench/results)
install(DIRECTORY results/figures DESTINATION share/skelbench/results)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/skelbench)

# Installs the source files that the docs link to.
file(GLOB pages docs/*.md)
foreach(page IN LISTS pages)
  file(READ "${page}" text)
  string(REGEX MATCHALL "\\(\\.\\./(bench|environments|plugin|tests)[A-Za-z0-9_./-]*\\)" links "${text}")
  foreach(link IN LISTS links)
    string(REGEX REPLACE "^....(.*).$" "\\1" path "${link}")
    cmake_path(GET path PARENT_PATH directory)
    if(IS_DIRECTORY "${PROJECT_SOURCE_DIR}/${path}")
      install(DIRECTORY "${path}" DESTINATION "share/skelbench/${directory}")
    else()
      install(FILES "${path}" DESTINATION "share/skelbench/${directory}")
    endif()
  endforeach()
endforeach()

# `cmake --install --component runtime` adds all non-system shared libraries, which makes the
# installation self-contained.
set(runtime DESTINATION lib/skelbench/runtime COMPONENT runtime EXCLUDE_FROM_ALL)
install(CODE "cmake_policy(SET CMP0207 NEW)" COMPONENT runtime EXCLUDE_FROM_ALL)
install(RUNTIME_DEPENDENCY_SET libraries ${runtime}
  PRE_EXCLUDE_REGEXES "^/" "^ld-linux" "^lib(c|m|dl|rt|pthread|util|cuda)\\.so"
  DIRECTORIES "${TORCH_INSTALL_PREFIX}/lib")
# conda-forge's SQLiteCpp names SQLite by an absolute path in DT_NEEDED. The installed copy gets the soname.
install(CODE [[
  set(library "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/skelbench/runtime/$<TARGET_SONAME_FILE_NAME:SQLiteCpp>")
  execute_process(COMMAND patchelf --replace-needed "$<TARGET_FILE:SQLite3::SQLite3>" libsqlite3.so.0 "${library}"
    COMMAND_ERROR_IS_FATAL ANY)
]] COMPONENT runtime EXCLUDE_FROM_ALL)
# MKL loads the kernels for the CPU with dlopen.
set(mkl "${TORCH_INSTALL_PREFIX}/lib/libmkl_")
file(GLOB mkl_kernels "${mkl}avx*.so.*" "${mkl}def.so.*" "${mkl}mc3.so.*" "${mkl}vml_*.so.*")
install(FILES ${mkl_kernels} ${runtime})
