skelbench_add_library(base declaration.cpp files.cpp hash.cpp json.cpp process.cpp progress.cpp text.cpp
  USES Boost::headers fmt::fmt nlohmann_json::nlohmann_json reproc++ Threads::Threads)
target_include_directories(base SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
configure_file(version.hpp.in "${PROJECT_BINARY_DIR}/include/base/version.hpp" @ONLY)
