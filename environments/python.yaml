# For the benchmarks' PyTorch baselines and for cross-checks; skelbench itself needs no Python.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu_mkl*
  - numpy=2
  - mypy
