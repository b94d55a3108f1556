# Each name is a libFuzzer target, tests/fuzz/fuzz_NAME.c, with its first inputs in seeds/NAME, and perhaps the
# words of its format in NAME.dict.
fuzz_targets = [
  'accelsim',
  'call',
  'commands',
  'config',
  'cubin',
  'disassembly',
  'fatbin',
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
    # The reader of fatbins is part of the stand-in for CUDA, not of the core.
    name == 'fatbin' ? files('../../tracer/device/code.c') : [],
    dependencies: [core_dep, name == 'fatbin' ? dependency('liblz4') : []],
    link_args: get_option('fuzz') ? ['-fsanitize=fuzzer'] : [],
    build_by_default: false,
  )
endforeach
