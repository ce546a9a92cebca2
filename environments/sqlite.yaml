# SQLite for `tests/gpu pack`. This build does not link ICU, which would add 10 MB to the archive.
channels: [conda-forge, nodefaults]
dependencies:
  - libsqlite=3.54.*=*_100
