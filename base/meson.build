core_sources += files(
  'byte_source.c',
  'error.c',
  'json.c',
  'output_file.c',
  'spool.c',
  'text_file.c',
  'config_file.c',
  'config_schema.c',
  'error.c',
  'nearest.c',
  'warnings.c',
)
