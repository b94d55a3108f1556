# The GPU as a program sees it. Only the stand-in for CUDA has these.
stand_in_sources = files(
  'buffers.c',
  'channel.c',
  'code.c',
  'context.c',
  'copies.c',
  'graphs.c',
  'images.c',
  'launches.c',
  'signature.c',
  'streams.c',
)
