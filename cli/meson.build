cli_sources = files(
  'gpus.c',
  'main.c',
  'run_flags.c',
)
