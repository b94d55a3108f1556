core_sources += files(
  'cache_mode.c',
  'caveats.c',
  'dispatch/distributor.c',
  'dispatch/streams.c',
  'explain/gemm.c',
  'gemm/gemm.c',
  'gemm/launches.c',
  'launch.c',
  'machine.c',
  'result.c',
  'sampling/extend.c',
  'sampling/intervals.c',
  'sampling/loops.c',
  'sampling/pace.c',
  'sampling/repeats.c',
  'sampling/sampler.c',
  'sampling/warming.c',
  'sampling/work.c',
  'simulate.c',
)

mechanism_sources += files(
  'dispatch/by_gpc.c',
)
