# The tests start the program themselves, so a cross-build gives them a script that starts it in the emulator.
program_path = warpsim.full_path()
if meson.is_cross_build()
  program_path = meson.get_external_property('emulated_program', program_path)
endif

test_environment = environment({
  'WS_SOURCE_DIR': meson.project_source_root(),
  'WS_SHARED_DIR': meson.project_source_root() / '..' / 'shared',
  'WS_PROGRAM': program_path,
  'WS_CORE_LIBRARY': core.full_path(),
})

# Each name is a GLib test program, tests/NAME.c.
unit_tests = [
  'base/test_wheel',
  'mem/test_dram',
  'mem/test_memory',
  'mem/test_writes',
  'sm_models/test_async',
  'sm_models/test_fetch',
  'sm_models/test_pipelines',
  'sim/test_launches',
  'sim/test_properties',
  'hardware/test_config',
  'sim/test_breakdown',
  'sim/test_claims',
  'sim/test_gemm',
  'sim/test_sampling',
  'sim/test_sources',
  'sim/test_stand_ins',
  'sim/test_tcgen05_rates',
  'released/test_stored',
  'isa/test_decode',
  'tracer/test_execution',
  'tracer/test_formats',
  'tracer/test_instructions',
  'traces/test_storage',
  'traces/test_text',
  'traces/test_written',
]

foreach name : unit_tests
  program = executable(name.underscorify(), name + '.c', dependencies: core_dep, build_by_default: false)
  options = {'env': test_environment, 'depends': warpsim, 'protocol': 'tap', 'timeout': 600}
  if name == 'sim/test_gemm'
    test(name, program, args: ['-s', '/accuracy'], kwargs: options)
    test(name + '/accuracy', program, args: ['-p', '/accuracy'], suite: 'accuracy', priority: 1, kwargs: options)
  else
    test(name, program, kwargs: options)
  endif
endforeach

# Each name is a Python unittest program, tests/NAME.py.
command_tests = [
  'test_layers',
  'cli/test_accelsim',
  'cli/test_design_space',
  'cli/test_every_key',
  'cli/test_gemm',
  'cli/test_labs',
  'cli/test_limits',
  'cli/test_manual',
  'cli/test_mechanisms',
  'cli/test_nothing_lost',
  'cli/test_outputs',
  'cli/test_explain',
  'cli/test_pages',
  'cli/test_pictures',
  'cli/test_sweep',
  'tracer/test_cuda',
  'tracer/test_programs',
  'tracer/test_tracer',
  'cli/test_traces',
  'cli/test_user_reports',
  'library/test_python',
  'released/test_commands',
  'validation/test_correlate',
]

python = find_program('python3')
foreach name : command_tests
  test(
    name,
    python,
    args: files(name + '.py'),
    env: test_environment,
    depends: [warpsim, libwarpsim, runtime_library],
    timeout: 900,
    # The longest start first.
    priority: name in ['validation/test_correlate', 'cli/test_labs', 'tracer/test_tracer'] ? 1 : 0,
    # 'native' involves programs of the build machine, so a cross-build leaves it out. 'accuracy' is slow, and
    # its results are the same under a sanitizer.
    suite: {
      'cli/test_design_space': 'accuracy',
      'cli/test_every_key': 'accuracy',
      'cli/test_labs': ['native', 'accuracy'],
      'cli/test_limits': 'native',
      'cli/test_pages': 'native',
      'library/test_python': ['native', 'accuracy'],
      'tracer/test_cuda': 'native',
      'tracer/test_programs': 'native',
      'tracer/test_tracer': 'native',
      'validation/test_correlate': 'accuracy',
    }.get(name, []),
  )
endforeach

test(
  'cli/test_slurm',
  find_program('sweep/with_slurm.sh'),
  args: [python.full_path(), files('cli/test_slurm.py')],
  suite: 'native',
  env: test_environment,
  depends: warpsim,
  timeout: 600,
)

foreach name : ['library/test_library', 'released/test_api']
  program = executable(
    name.underscorify(),
    name + '.c',
    dependencies: [warpsim_dep, dependency('glib-2.0'), cc.find_library('dl', required: false)],
    include_directories: root_include,
    build_by_default: false,
  )
  test(name, program, env: test_environment, protocol: 'tap', timeout: 600)
endforeach
test('examples/gemm_l2_size', gemm_example, timeout: 600)
test('examples/own_policies', policy_example, args: ['toy', files('../docs/labs/phases.wsk')], timeout: 600)

subdir('fuzz')

benchmark('trace_scale', python, args: [files('../validation/benchmarks/trace_scale.py'), warpsim], timeout: 900)
benchmark('model_scale', python, args: [files('../validation/benchmarks/model_scale.py'), warpsim], timeout: 900)
benchmark(
  'speed',
  python,
  args: [files('../validation/benchmarks/speed.py'), warpsim, meson.project_source_root() / '../shared/h100/traces'],
  timeout: 1800,
)
benchmark('sweep_speed', python, args: [files('../validation/benchmarks/sweep_speed.py'), warpsim], timeout: 1800)
benchmark('sampling', python, args: [files('../validation/benchmarks/sampling.py'), warpsim], timeout: 1800)
benchmark('emulator', python, args: [files('../validation/benchmarks/emulator.py'), warpsim, 'emulator'], timeout: 1800)

executable('instruction_coverage', '../validation/coverage.c', dependencies: core_dep, build_by_default: false)
