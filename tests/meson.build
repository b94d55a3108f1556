test_environment = environment({
  'WS_SOURCE_DIR': meson.project_source_root(),
  'WS_SHARED_DIR': meson.project_source_root() / '..' / 'shared',
  'WS_PROGRAM': warpsim.full_path(),
})

# Each name is a GLib test program, tests/NAME.c.
unit_tests = [
  'base/test_wheel',
  'mem/test_memory',
  'sm_models/test_async',
  'sm_models/test_pipelines',
  'sim/test_launches',
  'sim/test_properties',
  'hardware/test_config',
  'sim/test_gemm',
  'sim/test_tcgen05_rates',
  'isa/test_decode',
  'traces/test_formats',
  'traces/test_storage',
  'traces/test_text',
]

foreach name : unit_tests
  program = executable(name.underscorify(), name + '.c', dependencies: core_dep, build_by_default: false)
  test(name, program, env: test_environment, depends: warpsim, protocol: 'tap', timeout: 600)
endforeach

# Each name is a Python unittest program, tests/NAME.py.
command_tests = [
  'test_layers',
  'cli/test_gemm',
  'cli/test_pictures',
  'cli/test_sweep',
  'cli/test_tracer',
  'cli/test_traces',
  'validation/test_correlate',
]

python = find_program('python3')
foreach name : command_tests
  test(name, python, args: files(name + '.py'), env: test_environment, depends: [warpsim, runtime_library], timeout: 900)
endforeach

test(
  'cli/test_slurm',
  find_program('sweep/with_slurm.sh'),
  args: [python.full_path(), files('cli/test_slurm.py')],
  env: test_environment,
  depends: warpsim,
  timeout: 600,
)

subdir('fuzz')

benchmark('trace_scale', python, args: [files('../benchmarks/trace_scale.py'), warpsim], timeout: 900)
benchmark(
  'speed',
  python,
  args: [files('../benchmarks/speed.py'), warpsim, meson.project_source_root() / '../shared/h100/traces'],
  timeout: 1800,
)
benchmark('sweep_speed', python, args: [files('../benchmarks/sweep_speed.py'), warpsim], timeout: 1800)
benchmark('sampling', python, args: [files('../benchmarks/sampling.py'), warpsim], timeout: 1800)
