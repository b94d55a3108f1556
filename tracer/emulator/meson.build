core_sources += files(
  'access.c',
  'async.c',
  'atomics.c',
  'barriers.c',
  'byte_set.c',
  'check/definedness.c',
  'check/races.c',
  'clusters.c',
  'constants.c',
  'control.c',
  'divergence.c',
  'faults.c',
  'formats.c',
  'grid.c',
  'launch.c',
  'loops.c',
  'matrix.c',
  'mbarrier.c',
  'memory.c',
  'mma.c',
  'module.c',
  'operation.c',
  'polling.c',
  'program.c',
  'scheduler.c',
  'special.c',
  'system_calls.c',
  'tcgen05.c',
  'tensor_map.c',
  'texture.c',
  'texture_unit.c',
  'tma.c',
  'tma_tensor.c',
  'tmem.c',
  'wgmma.c',
)

# The files of vector/ are compiled once for each of the host's vector instruction sets: see vector/sets.h.
core_sources += files('vector/sets.c')
vector_sources = files(
  'vector/async_copy.c',
  'vector/bits.c',
  'vector/collectives.c',
  'vector/conversions.c',
  'vector/float.c',
  'vector/half.c',
  'vector/integer.c',
  'vector/load_store.c',
  'vector/products.c',
  'vector/transcendental.c',
)
vector_sets = {'plain': ['-fno-tree-vectorize']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c', '-mbmi', '-mbmi2']
  avx512 = ['-mavx512f', '-mavx512vl', '-mavx512bw', '-mavx512dq', '-mprefer-vector-width=512']
  vector_sets += {'avx2': avx2, 'avx512': avx2 + avx512}
elif host_machine.cpu_family() == 'aarch64'
  vector_sets += {'neon': []}
endif
foreach name, flags : vector_sets
  dependencies += declare_dependency(
    link_with: static_library(
      'warpsim-' + name,
      vector_sources,
      c_args: flags + ['-DWS_VECTOR_SET=' + name, '-fno-math-errno', '-fno-trapping-math'],
      include_directories: root_include,
      dependencies: dependency('glib-2.0'),
    ),
  )
endforeach
