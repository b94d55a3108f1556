test_environment = environment({
  'WS_SOURCE_DIR': meson.project_source_root(),
  'WS_SHARED_DIR': meson.project_source_root() / '..' / 'shared',
  'WS_PROGRAM': warpsim.full_path(),
})

# Each name is a GLib test program, tests/NAME.c.
unit_tests = [
  'hardware/test_config',
]

foreach name : unit_tests
  program = executable(name.underscorify(), name + '.c', dependencies: core_dep, build_by_default: false)
  test(name, program, env: test_environment, depends: warpsim, protocol: 'tap', timeout: 600)
endforeach
