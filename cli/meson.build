cli_sources = files(
  'main.c',
  'run_flags.c',
)
