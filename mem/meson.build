core_sources += files(
  'banks.c',
  'cache/cache.c',
  'coalescer.c',
  'dram/dram.c',
  'l2/access.c',
  'l2/l2.c',
  'l2/layout.c',
  'l2/policy.c',
  'l2/releases.c',
  'noc/code_cache.c',
  'noc/gpc_port.c',
  'noc/links.c',
  'noc/merger.c',
  'noc/tlb.c',
  'noc/tma_engine.c',
)

mechanism_sources += files(
  'cache/replacement/fifo.c',
  'cache/replacement/lru.c',
  'cache/replacement/random.c',
  'cache/replacement/srrip.c',
  'l2/maps/mix.c',
  'l2/maps/modulo.c',
)
