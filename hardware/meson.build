core_sources += files(
  'catalog.c',
  'gpu.c',
  'gpu_rules.c',
  'occupancy.c',
  'peak.c',
  'power.c',
)
