file(READ schema.sql schema)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/include/store/schema.sql.hpp"
  CONTENT "#pragma once\ninline constexpr const char* kSchema = R\"sql(@schema@)sql\";\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema.sql)

skelbench_add_library(store collector.cpp database.cpp event_log.cpp directories.cpp merge.cpp
  plan_record.cpp prune.cpp runs.cpp scores.cpp test_sets.cpp USES base SQLiteCpp)
