core_sources += files(
  'gpus.c',
)
