dependencies += dependency('libelf')

core_sources += files(
  'cubin.c',
  'cuda_tools.c',
  'decode.c',
  'disassembly.c',
  'listed.c',
  'modifiers.c',
  'opcodes.c',
  'sass_line.c',
)
