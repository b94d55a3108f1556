core_sources += files(
  'process.c',
  'trace_cubin.c',
  'trace_program.c',
)
subdir('emulator')
subdir('device')
subdir('values')
subdir('cuda')
