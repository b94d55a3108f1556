core_sources += files(
  'choose.c',
  'estimate.c',
  'excerpts.c',
  'explain.c',
  'gemm.c',
  'launches.c',
  'reuse.c',
  'sample.c',
  'scale_model.c',
  'strata.c',
)
