core_sources += files(
  'cache.c',
  'file.c',
  'measure.c',
  'point.c',
  'runner.c',
  'sensitivity.c',
  'slurm.c',
  'spec.c',
  'table.c',
  'values.c',
)
