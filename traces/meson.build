core_sources += files(
  'recorder.c',
  'recording.c',
  'workload.c',
)
