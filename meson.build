project(
  'warpsim',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  cc.get_supported_arguments(
    '-Wshadow',
    '-Wmissing-prototypes',
    '-Wno-missing-field-initializers',
    # Results must not depend on whether the host fuses multiplies and adds.
    '-ffp-contract=off',
    '-fno-semantic-interposition',
    # Counting lanes is in the hot loop; every x86-64 processor since 2008 has the instruction.
    '-mpopcnt',
  ),
  '-DWS_VERSION="@0@"'.format(meson.project_version()),
  '-DWS_SOURCE_CONFIGS="@0@"'.format(meson.project_source_root() / 'configs'),
  '-DWS_INSTALLED_CONFIGS="@0@"'.format(get_option('prefix') / get_option('datadir') / 'warpsim/configs'),
  '-DWS_INSTALLED_RUNTIME="@0@"'.format(get_option('prefix') / get_option('libdir') / 'warpsim'),
  '-DWS_LIBDIR="@0@"'.format(get_option('libdir')),
  '-DWS_BUILT_IN',
  '-D_FILE_OFFSET_BITS=64',
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION', language: 'c')
endif

dependencies = [
  dependency('glib-2.0', version: '>=2.68'),
  dependency('zlib'),
  dependency('libconfig'),
  dependency('jansson', version: '>=2.11'),
  dependency('libarchive'),
  dependency('libxxhash', version: '>=0.8'),
  dependency('libzstd'),
  dependency('threads'),
  cc.find_library('m', required: false),
  cc.find_library('dl', required: false),
]
root_include = include_directories('.')

# From the bottom layer up: a folder may include only those listed before it.
core_sources = []
# Each of these files defines the mechanism of its own name (hardware/mechanism.h).
mechanism_sources = []
subdir('base')
subdir('isa')
subdir('hardware')
subdir('traces')
subdir('generators')
# The emulator takes longest to compile, and no fuzz target runs it.
if not get_option('fuzz')
  subdir('tracer')
endif
subdir('mem')
subdir('sm_models')
subdir('sim')
subdir('report')
subdir('library')
subdir('sweep')

mechanism_names = []
foreach source : mechanism_sources
  mechanism_names += 'X(@0@)'.format(import('fs').stem(source))
endforeach
core_sources += mechanism_sources
configure_file(
  input: 'hardware/mechanism_list.h.in',
  output: 'mechanism_list.h',
  configuration: {'MECHANISMS': ' '.join(mechanism_names)},
)

core = static_library('warpsim-core', core_sources, include_directories: root_include, dependencies: dependencies)
core_dep = declare_dependency(link_with: core, include_directories: root_include, dependencies: dependencies)

is_wheel = get_option('wheel')
wheel = is_wheel ? import('python').find_installation(pure: false).get_install_dir(subdir: 'warpsim') : ''

runtime_library = []
if host_machine.system() == 'linux' and not get_option('fuzz')
  stand_in_options = {
    'override_options': ['b_lundef=false'],
    'install': true,
    'install_dir': is_wheel ? wheel / 'bin' : get_option('libdir') / 'warpsim',
  }
  runtime_library += shared_library(
    'warpsim-cuda',
    stand_in_sources,
    c_args: '-DWS_TOOLS_LIBRARIES="@0@"'.format(meson.project_source_root() / '.tools/lib'),
    dependencies: [core_dep, dependency('liblz4')],
    link_args: ['-Wl,--version-script=' + stand_in_exports, '-Wl,-Bsymbolic-functions,-soname,libcuda.so.1'],
    kwargs: stand_in_options,
  )
  foreach name, library : named_libraries
    runtime_library += shared_library(
      'warpsim-' + name,
      library['source'],
      include_directories: root_include,
      dependencies: dependencies,
      link_with: runtime_library[0],
      # It needs the stand-in though it calls none of it, so that dlsym() on its handle finds the functions.
      link_args: [
        '-Wl,--version-script=' + library['exports'],
        '-Wl,--no-as-needed,' + runtime_library[0].full_path() + ',--as-needed',
        '-Wl,-soname,' + library['soname'],
      ],
      kwargs: stand_in_options,
    )
  endforeach
endif

subdir('cli')
warpsim = executable(
  'warpsim',
  cli_sources,
  dependencies: core_dep,
  install: true,
  install_dir: is_wheel ? wheel / 'bin' : get_option('bindir'),
)
subdir('include')
if is_wheel
  subdir('library/python')
  subdir_done()
endif
subdir('docs/examples')
subdir('packaging')

subdir('tests')
