core_sources += files(
  'cache_mode.c',
  'caveats.c',
  'dispatch/distributor.c',
  'dispatch/streams.c',
  'explain/changes.c',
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
  'sustained.c',
)

mechanism_sources += files(
  'dispatch/by_gpc.c',
  'dispatch/contiguous.c',
  'dispatch/round_robin.c',
)
