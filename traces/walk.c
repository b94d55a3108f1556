#include "traces/walk.h"

gboolean ws_walk_warp(const WsKernel *kernel, void *cta, uint32_t warp, WsRecordVisitor *visit, void *data,
                      GError **error) {
  for (WsChunk chunk; kernel->ops->next_chunk(kernel, cta, warp, &chunk, error);) {
    if (!chunk.count)
      return TRUE;
    for (const uint32_t *at = chunk.words; at < chunk.words + chunk.count;) {
      WsRecord record;
      at = ws_record_read(at, &record);
      visit(kernel, warp, &record, data);
    }
  }
  return FALSE;
}

gboolean ws_walk_cta(const WsKernel *kernel, uint64_t cta, WsRecordVisitor *visit, void *data,
                     GError **error) {
  void *state = kernel->ops->open_cta(kernel, cta, error);
  if (!state)
    return FALSE;
  gboolean done = TRUE;
  for (uint32_t warp = 0; done && warp < ws_launch_warps(&kernel->launch); warp++)
    done = ws_walk_warp(kernel, state, warp, visit, data, error);
  kernel->ops->close_cta(kernel, state);
  return done;
}
