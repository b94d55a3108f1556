cli_sources = files(
  'convert.c',
  'gemm.c',
  'gemm_flags.c',
  'gpus.c',
  'info.c',
  'main.c',
  'progress.c',
  'run.c',
  'run_flags.c',
  'sweep.c',
  'trace_flags.c',
)
