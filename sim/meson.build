core_sources += files(
  'cache_mode.c',
  'caveats.c',
  'distributor.c',
  'launch.c',
  'machine.c',
  'policies.c',
  'repeats.c',
  'result.c',
  'simulate.c',
  'stretches.c',
  'warming.c',
  'wave_sampler.c',
)
subdir('gemm')
