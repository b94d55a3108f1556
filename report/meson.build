core_sources += files(
  'format.c',
  'gpus.c',
  'journal.c',
  'json.c',
  'text.c',
  'trace_info.c',
)
