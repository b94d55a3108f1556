# Each name is a libFuzzer target, tests/fuzz/fuzz_NAME.c, with its first inputs in seeds/NAME.
fuzz_targets = [
  'accelsim',
  'disassembly',
  'model',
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
