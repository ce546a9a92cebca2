skelbench_add_library(training
  allocator.cpp weight_average.cpp batches.cpp fingerprint.cpp checkpoint.cpp device.cpp stage_context.cpp loop.cpp model.cpp
  optimizer.cpp cuda_graph.cpp safetensors.cpp trainer.cpp weights.cpp
  USES algorithms lineage loader store TORCH)
if(SKELBENCH_CUDA_VERSION)
  set_source_files_properties(cuda_graph.cpp PROPERTIES COMPILE_DEFINITIONS SKELBENCH_CUDA)
endif()
