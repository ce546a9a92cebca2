# build.yaml for a GPU. Its LibTorch is also the oldest that is supported.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.10.0=cuda130*
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
  - onednn
  - gxx_linux-64=14
  - cmake=4
  - ninja=1
  - ccache=4
  - libboost-devel=1.91
  - yaml-cpp=0.8
  - libsqlite>=3.51.3,<4 # earlier versions are reported to corrupt a WAL database, rarely
  - sqlitecpp=3.3
  - nlohmann_json=3.12
  - fmt
  - xxhash=0.8
  - libzip=1
  - reproc-cpp=14.2
  - dlpack=1
  - libhwy=1.4
  - gtest=1.17
  - rapidcheck
