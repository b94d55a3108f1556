/* What watches a kernel's accesses: races.c under --check, and definedness.c under --skip-values too. */
#pragma once

#include "tracer/emulator/lanes.h"

typedef struct WsEmuAccess WsEmuAccess;

typedef enum { WS_READ, WS_WRITE, WS_UPDATE } WsUse;

/* What works beside a warp: cp.async and TMA stores, tcgen05, wgmma, and TMA loads. */
typedef enum { WS_COPY_ENGINE = 1, WS_TENSOR_ENGINE, WS_WARPGROUP_ENGINE, WS_TMA_ENGINE } WsEngine;

/* Who makes an access, and the vector clock of all that is known to have happened before it. */
typedef struct {
  uint32_t actor;
  uint32_t *clock;
} WsActing;

/* races.c. Those that take a warp or a cluster do nothing without --check. */
WsRaces *ws_races_new(const WsEmuRun *run);
void ws_races_reset(WsRaces *races);
void ws_races_free(WsRaces *races);

/* Hands the running operation to an engine. The caller frees the clock. */
WsActing ws_races_issue(WsEmuWarp *warp, WsEngine engine);
/* From now on accesses and releases are those of `acting`, or with NULL of the warp that is given with them.
 */
void ws_races_act(WsEmuCluster *cluster, const WsActing *acting);
/* The TMA load that is acting is only known to have ended through the mbarrier at this cluster address. */
void ws_races_act_for_mbarrier(WsEmuWarp *warp, uint32_t mbarrier);
/* What `other` knew is known to `acting` too. */
void ws_races_merge(WsEmuCluster *cluster, const WsActing *acting, const WsActing *other);
/* The warp has waited for this many groups of copies, or for this many wgmma. */
void ws_races_await(WsEmuWarp *warp, WsEngine engine, uint32_t count);

/* A barrier of any kind collects releases, publishes them when a phase ends, and is acquired by its waiters.
 */
void ws_races_release(WsEmuWarp *warp, const void *barrier);
void ws_races_publish(WsEmuCluster *cluster, const void *barrier);
void ws_races_acquire(WsEmuWarp *warp, const void *barrier);

/* `address` is a cluster address. */
void ws_races_shared(WsEmuWarp *warp, uint32_t address, uint32_t bytes, WsUse use);
void ws_races_tensor_memory(WsEmuWarp *warp, uint32_t rank, uint32_t address, uint32_t columns, WsUse use);
/* Before the access is made. A store is judged by ws_races_stored(), once its values are known. */
void ws_races_lanes(WsEmuWarp *warp, const WsEmuAccess *access, WsUse use);
void ws_races_stored(WsEmuWarp *warp);

/* definedness.c follows values that came from memory which was never written. */
WsDefinedness *ws_definedness_new(const WsEmuRun *run);
void ws_definedness_reset(WsDefinedness *state, const WsEmuRun *run);
void ws_definedness_free(WsDefinedness *state);

/* Sets `op->flow`. */
void ws_definedness_prepare(WsEmuOp *op, const WsInstruction *instruction);
/* Before an operation whose flow is simple, in place of the two below. */
void ws_definedness_pass_on(WsEmuWarp *warp, const WsEmuOp *op);
/* Around every other operation. */
void ws_definedness_before(WsEmuWarp *warp, const WsEmuOp *op);
/* Of the running operation, under --skip-values: the lanes whose operands were never computed. */
uint32_t ws_uncomputed_lanes(const WsEmuWarp *warp);
bool ws_products_are_uncomputed(const WsEmuWarp *warp);
void ws_definedness_after(WsEmuWarp *warp, const WsEmuOp *op);
void ws_definedness_lanes(WsEmuWarp *warp, const WsEmuAccess *access, WsUse use);
/* `address` is a global or a cluster address. A read returns whether its bytes are undefined. */
bool ws_definedness_read(WsEmuWarp *warp, WsSpace space, uint64_t address, uint64_t bytes);
void ws_definedness_write(WsEmuWarp *warp, WsSpace space, uint64_t address, uint64_t bytes, bool undefined);

/* Both together. This one comes before the access is made. */
static inline void ws_observe_lanes(WsEmuWarp *warp, const WsEmuAccess *access, WsUse use) {
  if (!warp->run->observes)
    return;
  ws_definedness_lanes(warp, access, use);
  ws_races_lanes(warp, access, use);
}

static inline bool ws_observe_global_read(WsEmuWarp *warp, uint64_t address, uint64_t bytes) {
  return warp->run->observes && ws_definedness_read(warp, WS_SPACE_GLOBAL, address, bytes);
}

static inline void ws_observe_global_write(WsEmuWarp *warp, uint64_t address, uint64_t bytes,
                                           bool undefined) {
  if (warp->run->observes)
    ws_definedness_write(warp, WS_SPACE_GLOBAL, address, bytes, undefined);
}

static inline bool ws_observe_shared_read(WsEmuWarp *warp, uint32_t address, uint32_t bytes) {
  if (!warp->run->observes)
    return false;
  ws_races_shared(warp, address, bytes, WS_READ);
  return ws_definedness_read(warp, WS_SPACE_CLUSTER, address, bytes);
}

static inline void ws_observe_shared_write(WsEmuWarp *warp, uint32_t address, uint32_t bytes,
                                           bool undefined) {
  if (!warp->run->observes)
    return;
  ws_races_shared(warp, address, bytes, WS_WRITE);
  ws_definedness_write(warp, WS_SPACE_CLUSTER, address, bytes, undefined);
}

static inline uint32_t ws_in_rank(uint32_t address, uint32_t rank) {
  return rank << WS_RANK_SHIFT | (address & WS_SHARED_OFFSET_MASK);
}
