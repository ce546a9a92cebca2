# Everything that builds, tests and runs skelbench on a CPU.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.14.1=cpu_mkl*
  - onednn=3.13
  - gxx_linux-64=16
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - patchelf=0.19
  - libboost-devel=1.91
  - yaml-cpp=0.8
  - libsqlite=3.54
  - sqlitecpp=3.3
  - nlohmann_json=3.12
  - fmt=12.1 # libtorch requires this version
  - xxhash=0.8
  - libzip=1.12
  - libutf8proc=2.11
  - reproc-cpp=14.2
  - dlpack=1.3
  - libhwy=1.4
  - gtest=1.17 # rapidcheck and sqlitecpp require this version
  - rapidcheck
