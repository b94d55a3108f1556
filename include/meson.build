# libwarpsim holds its own copy of the core, and exports nothing but include/warpsim/warpsim.h.
libwarpsim = shared_library(
  'warpsim',
  api_sources,
  dependencies: core_dep,
  include_directories: '.',
  link_args: host_machine.system() == 'darwin' ? '-Wl,-exported_symbol,_warpsim_*'
  : '-Wl,--version-script=' + meson.project_source_root() / 'library/exports.map',
  link_depends: '../library/exports.map',
  install: true,
  kwargs: is_wheel ? {'install_dir': wheel / 'lib'} : {'version': meson.project_version(), 'soversion': 0},
)
warpsim_dep = declare_dependency(link_with: libwarpsim, include_directories: include_directories('.'))
meson.override_dependency('warpsim', warpsim_dep)

headers = is_wheel ? wheel / 'include' : get_option('includedir') / 'warpsim'
install_data('warpsim/warpsim.h', install_dir: headers)
# What a plug-in is built against.
foreach header : [
  'hardware/mechanism.h',
  'mem/cache/bypass/bypass.h',
  'mem/cache/prefetch/prefetcher.h',
  'mem/cache/replacement/replacement.h',
  'mem/dram/controller.h',
  'mem/dram/placement/placement.h',
  'mem/maps/address_map.h',
  'mem/requester.h',
  'mem/noc/topologies/topology.h',
  'sim/dispatch/dispatcher.h',
  'sm_models/schedulers/scheduler.h',
]
  install_data('..' / header, install_dir: headers / import('fs').parent(header))
endforeach
if is_wheel
  subdir_done()
endif
# Named by hand, so that a user needs none of the development files of our own dependencies.
import('pkgconfig').generate(
  name: 'warpsim',
  description: 'A cycle-level simulator of NVIDIA GPUs',
  subdirs: ['.', 'warpsim'],
  libraries: ['-L${libdir}', '-lwarpsim'],
)
