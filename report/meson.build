core_sources += files(
  'format.c',
  'gemm.c',
  'gpus.c',
  'journal.c',
  'json.c',
  'text.c',
  'trace_info.c',
)
