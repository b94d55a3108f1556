core_sources += files(
  'cache.c',
  'file.c',
  'flat.c',
  'measure.c',
  'point.c',
  'runner.c',
  'search.c',
  'slurm.c',
  'spec.c',
  'table.c',
  'values.c',
)
api_sources += files('api.c')
