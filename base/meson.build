core_sources += files(
  'error.c',
  'warnings.c',
)
