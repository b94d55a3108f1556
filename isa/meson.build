core_sources += files(
  'cubin.c',
  'cuda_tools.c',
  'disassembly.c',
  'sass_line.c',
)
