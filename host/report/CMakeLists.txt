skelbench_add_library(report
  baseline.cpp comparison.cpp drawing.cpp figures.cpp markup.cpp page.cpp redaction.cpp render.cpp
  selection.cpp statistics.cpp table.cpp tsne.cpp
  USES base store)
# Clang, which only lints, rejects the precompiled header with this option.
target_compile_options(report PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fopenmp-simd>)
skelbench_add_data_files(report "${CMAKE_CURRENT_SOURCE_DIR}/assets/*")
