core_sources += files(
  'accelsim.c',
  'detail.c',
  'format.c',
  'gemm.c',
  'gpus.c',
  'journal.c',
  'json.c',
  'page.c',
  'perfetto.c',
  'pipeline.c',
  'saved.c',
  'text.c',
  'trace_info.c',
)

core_sources += custom_target(
  'page_text',
  input: [
    'page/embed.py',
    'page/page.html',
    'page/page.css',
    'page/dom.js',
    'page/charts.js',
    'page/kernel.js',
    'page/timeline.js',
    'page/run.js',
    'page/compare.js',
    'page/sweep.js',
    'page/main.js',
  ],
  output: 'page_text.h',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@'],
)
