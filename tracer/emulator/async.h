/* Work that ends later than it is issued. It lands a few rounds of turns afterwards, or sooner if a warp
 * waits for it or no warp has anything else to do. */
#pragma once

#include "tracer/emulator/access.h"

typedef struct WsPending WsPending;

/* `warp` is the one that issued it, with `next` and `mask` as they were then. */
typedef void WsLanding(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending);

struct WsPending {
  GList link;
  WsLanding *land;
  WsEmuWarp *warp;
  uint32_t next, mask;
  uint32_t group;  /* how many groups of copies its warp had committed */
  uint64_t due;    /* a round */
  WsActing acting; /* for --check */
  uint64_t data[];
};

/* Queues the running operation, and returns `bytes` for it to keep its operands in. WS_COPY_ENGINE's queue is
 * the warp's `copies`, WS_WARPGROUP_ENGINE's its `products`, and the others' the cluster's `in_flight`. */
void *ws_async_issue(WsEmuWarp *warp, WsEngine engine, WsLanding *land, size_t bytes);
/* Lands and frees the first of a queue. */
void ws_async_land(GQueue *queue);
/* Lands what is due or, if the cluster is `idle`, what will be due first. True if there was any. */
bool ws_async_advance(WsEmuRun *run, WsEmuCluster *cluster, bool idle);
void ws_async_discard(GQueue *queue);

static inline WsPending *ws_async_first(const GQueue *queue) {
  return queue->head ? queue->head->data : NULL;
}
