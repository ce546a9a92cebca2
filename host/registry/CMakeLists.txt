skelbench_add_library(registry plugin_build.cpp plugin_registry.cpp elf_note.cpp stable_operations.cpp USES base plugin_api ${CMAKE_DL_LIBS})
