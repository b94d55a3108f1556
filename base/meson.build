core_sources += files(
  'byte_source.c',
  'config_file.c',
  'config_schema.c',
  'error.c',
  'json.c',
  'line_reader.c',
  'nearest.c',
  'output_file.c',
  'sort.c',
  'spool.c',
  'text_file.c',
  'warnings.c',
)
