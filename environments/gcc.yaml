# The C and C++ compilers of the CUDA build. They conflict with nvcc in a single environment.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=16
