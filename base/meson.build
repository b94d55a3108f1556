core_sources += files(
  'arena.c',
  'byte_source.c',
  'config_file.c',
  'config_schema.c',
  'config_tree.c',
  'csv.c',
  'csv_table.c',
  'demangle.c',
  'error.c',
  'json.c',
  'line_reader.c',
  'nearest.c',
  'output_file.c',
  'pool.c',
  'producer.c',
  'sort.c',
  'spool.c',
  'text_file.c',
  'thread_pool.c',
  'warnings.c',
  'wheel.c',
)

# The C++ runtime demangles kernels' names.
dependencies += cc.find_library(host_machine.system() == 'darwin' ? 'c++' : 'stdc++')
