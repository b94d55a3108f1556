# The stand-in for CUDA's driver, runtime and libraries, which is preloaded into a program.
stand_in_sources += files(
  'contexts.c',
  'copies.c',
  'entry_points.c',
  'errors.c',
  'functions.c',
  'graphs.c',
  'launch.c',
  'libraries/cublas.c',
  'libraries/cublas_vectors.c',
  'libraries/cublaslt.c',
  'libraries/cudnn.c',
  'libraries/cudnn_graph.c',
  'libraries/cudnn_layers.c',
  'memory.c',
  'missing.c',
  'modules.c',
  'nodes.c',
  'nvtx.c',
  'process.c',
  'properties.c',
  'redirect.c',
  'streams.c',
  'tensor_maps.c',
  'textures.c',
)
stand_in_exports = meson.current_source_dir() / 'exports.map'

# The stand-in itself is libcuda.so.1. Each of these gives it another of the names that programs ask for.
named_libraries = {}
foreach library : [
  ['cudart', '12'],
  ['cudart', '13'],
  ['cublas', '12'],
  ['cublas', '13'],
  ['cublasLt', '12'],
  ['cublasLt', '13'],
  ['cudnn', '9'],
]
  name = ''.join(library)
  soname = 'lib' + '.so.'.join(library)
  configure_file(input: 'soname.map.in', output: name + '.map', configuration: {'NAME': soname})
  named_libraries += {
    name: {
      'soname': soname,
      'source': files(name == 'cudart12' ? 'runtime_12.c' : 'soname.c'),
      'exports': meson.current_build_dir() / name + '.map',
    },
  }
endforeach
