# The stand-in CUDA runtime, which `warpsim trace` preloads into a program.
runtime_sources = files('copies.c', 'device.c', 'graphs.c', 'kernels.c', 'modules.c', 'redirect.c', 'runtime.c')
runtime_exports = meson.current_source_dir() / 'exports.map'
