core_sources += files(
  'caveats.c',
  'distributor.c',
  'launch.c',
  'machine.c',
  'policies.c',
  'repeats.c',
  'result.c',
  'simulate.c',
  'wave_sampler.c',
)
subdir('gemm')
