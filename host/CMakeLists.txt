set(default_precompiled_header host_headers)
foreach(directory base yaml parsers data lineage registry config algorithms experiment store report runner
    cli loader training evaluation validation worker)
  add_subdirectory(${directory})
endforeach()

# These libraries have no hot loops. -O0 would be too low: the linker may select their copy of a
# template instantiation for the other libraries too.
foreach(library cli runner validation)
  skelbench_reduce_optimization(${library} -O1)
endforeach()
