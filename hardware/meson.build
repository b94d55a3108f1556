core_sources += files(
  'accelsim/import.c',
  'accelsim/mapping.c',
  'accelsim/options.c',
  'area.c',
  'catalog.c',
  'choices.c',
  'gpu.c',
  'gpu_rules.c',
  'occupancy.c',
  'peak.c',
  'power.c',
  'registry.c',
)
