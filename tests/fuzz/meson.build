# Each name is a libFuzzer target, tests/fuzz/fuzz_NAME.c, with its first inputs in seeds/NAME, and perhaps the
# words of its format in NAME.dict.
fuzz_targets = [
  'accelsim',
  'config',
  'cubin',
  'disassembly',
  'journal',
  'kernel_list',
  'kernel_name',
  'model',
  'printout',
  'report',
  'sass',
  'sweep',
  'text_trace',
  'written',
  'wst',
]

foreach name : fuzz_targets
  executable(
    'fuzz_' + name,
    'fuzz_' + name + '.c',
    dependencies: core_dep,
    link_args: get_option('fuzz') ? ['-fsanitize=fuzzer'] : [],
    build_by_default: false,
  )
endforeach
