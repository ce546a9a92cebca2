# The JavaScript linter.
channels: [conda-forge, nodefaults]
dependencies:
  - biome=2.4
