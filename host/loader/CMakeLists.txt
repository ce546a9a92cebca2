skelbench_add_library(loader call.cpp component.cpp crash_context.cpp function.cpp invoke.cpp library.cpp
  USES base registry data plugin_api Boost::filesystem ${CMAKE_DL_LIBS} TORCH)
