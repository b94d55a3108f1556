core_sources += files(
  'trace_cubin.c',
  'trace_program.c',
)
subdir('emulator')
subdir('cuda')
