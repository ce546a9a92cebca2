# The linters, and the compiler for fuzzing.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22
  - clangxx=22
  - compiler-rt=22
  - libstdcxx-devel_linux-64=16
  - libgcc-devel_linux-64=16
  - shellcheck
  - ruff
