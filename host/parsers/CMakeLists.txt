skelbench_add_library(parsers array.cpp csv.cpp csv_numbers.cpp frame_csv.cpp frame_header.cpp frame_rows.cpp
  manifest.cpp npy.cpp ntu_text.cpp ntu_tracks.cpp pickle.cpp pickle_object.cpp pku_text.cpp state_dict.cpp words.cpp USES base)
target_link_libraries(parsers PRIVATE "${UTF8PROC_LIBRARY}")
target_include_directories(parsers SYSTEM PRIVATE "${UTF8PROC_INCLUDE_DIR}")
