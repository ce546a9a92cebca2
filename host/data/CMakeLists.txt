file(GLOB readers CONFIGURE_DEPENDS readers/*.cpp)
skelbench_add_library(data
  archive.cpp class_names.cpp clip_files.cpp clip_names.cpp data_config.cpp dataset.cpp
  file_names.cpp formats.cpp geometry.cpp importer.cpp joint_names.cpp layout.cpp
  layout_inference.cpp leaks.cpp overlaps.cpp pixels.cpp preprocessor.cpp split.cpp summary.cpp
  truncation.cpp ${readers}
  USES base parsers yaml)
target_link_libraries(data PRIVATE "${LIBZIP_LIBRARY}")
target_include_directories(data SYSTEM PRIVATE "${LIBZIP_INCLUDE_DIR}")

skelbench_add_data_files(layouts "${PROJECT_SOURCE_DIR}/layouts/*.yaml")
