core_sources += files(
  'cache_mode.c',
  'caveats.c',
  'dispatch/distributor.c',
  'dispatch/streams.c',
  'explain/gemm.c',
  'gemm/gemm.c',
  'gemm/launches.c',
  'gemm/reuse.c',
  'gemm/sample.c',
  'gemm/sample_plan.c',
  'gemm/scale_model.c',
  'gemm/strata.c',
  'launch.c',
  'machine.c',
  'result.c',
  'sampling/intervals.c',
  'sampling/repeats.c',
  'sampling/warming.c',
  'sampling/wave_sampler.c',
  'simulate.c',
)

mechanism_sources += files(
  'dispatch/by_gpc.c',
)
