core_sources += files(
  'address_map.c',
  'banks.c',
  'bulk.c',
  'cache.c',
  'coalescer.c',
  'code_cache.c',
  'dram.c',
  'hub.c',
  'l2.c',
  'merger.c',
  'releases.c',
  'replacement.c',
)
