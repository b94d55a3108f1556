core_sources += files(
  'workload.c',
)
