/* A traced kernel that claims its tiles, cut into parts that can be joined in another order.
 *
 * Every warp that takes part goes once round a loop for each tile of its cluster. Its stream is cut where it
 * enters the loop and where it would leave, so a cluster with n tiles has 2n + 1 parts:
 *
 *   prologue, tile, link, tile, ... link, tile, epilogue
 *
 * A tile has the number of its cluster in the grid. A warp's `slot` counts through the CTAs of its cluster.
 * Functions fail with WS_ERROR_UNSUPPORTED, and the reason, for a kernel that cannot be cut. */
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "base/spool.h"
#include "traces/walk.h"

/* Table indices: the first and the last instruction of a tile. */
typedef struct {
  uint32_t head, last; /* `head` is WS_NONE in a warp that takes no part, and is all prologue */
} WsTileLoop;

/* The mbarriers of a pipeline's stages, whose phases end in turn. A position in it is stage + size * parity.
 */
typedef struct {
  uint32_t first, size; /* among the tiles' `stages` */
  uint64_t arrivals;    /* that end a phase, in all the CTAs of a cluster */
} WsRing;

typedef struct {
  uint32_t offset, ring;
} WsRingStage;

typedef struct {
  WsKernel *kernel;
  uint32_t cluster_size, warps, slots;
  uint32_t clusters, count; /* that the trace launched, which began with the first tiles; and all tiles */
  uint32_t claim;           /* the table index of a claim */
  uint64_t *prologues;      /* the first part of each traced cluster, then the number of parts */
  WsTileLoop *loops;        /* by slot */
  WsSpool *spool;
  uint64_t *offsets; /* in the spool, by part and slot */

  GArray *rings, *stages;      /* WsRing; WsRingStage, ring after ring */
  GHashTable *stage_of_offset; /* its index + 1 */
  uint32_t *positions;         /* by part and ring: where the ring stands when the part begins */
  uint64_t *part_of_tile;
  bool first_stay_first; /* the traced clusters' first tiles cannot follow another */
  bool later_stay_later; /* nor can the others come first */
} WsTiles;

static inline uint64_t ws_tiles_of_cluster(const WsTiles *tiles, uint32_t cluster) {
  return (tiles->prologues[cluster + 1] - tiles->prologues[cluster]) / 2;
}

/* Whether there may be a table with so many entries for each part. */
static inline gboolean ws_tiles_have_room(const WsTiles *tiles, uint32_t entries, GError **error) {
  enum { MOST_ENTRIES = 1 << 27 };
  return tiles->prologues[tiles->clusters] * entries <= MOST_ENTRIES ||
         ws_fail(error, WS_ERROR_UNSUPPORTED, "there are too many of them to keep track of");
}

static inline const WsRing *ws_ring_at(const WsTiles *tiles, uint32_t ring) {
  return &g_array_index(tiles->rings, WsRing, ring);
}

/* The steps, in their order. Each fills in its members. */
gboolean ws_tiles_find_loops(WsTiles *tiles, GError **error);    /* loops.c: `prologues`, `loops` */
gboolean ws_tiles_cut(WsTiles *tiles, GError **error);           /* parts.c: `spool`, `offsets` */
gboolean ws_tiles_find_rings(WsTiles *tiles, GError **error);    /* rings.c */
gboolean ws_tiles_check_balance(WsTiles *tiles, GError **error); /* balance.c: from `positions` on */

/* parts.c: reads the chunk at `*offset` into `words` (uint32_t) and moves on. An empty one ends a part. */
gboolean ws_part_read(const WsTiles *tiles, uint64_t *offset, GArray *words, GError **error);
gboolean ws_part_walk(const WsTiles *tiles, uint64_t part, uint32_t slot, WsRecordVisitor *visit, void *data,
                      GError **error);

/* An mbarrier that a record names. */
typedef struct {
  uint32_t word;   /* of the payload; a wait's parity follows it */
  uint32_t offset; /* in shared memory */
  uint32_t ranks;  /* that get arrivals */
  uint64_t arrivals;
  int64_t bytes; /* both for all ranks together */
} WsMbarrierUse;

/* rings.c: the record's `nth`, if it has so many. */
bool ws_mbarrier_use(const WsKernel *kernel, const WsRecord *record, uint32_t nth, WsMbarrierUse *use);
/* Its index among `stages`, or WS_NONE if no tile uses that mbarrier. */
uint32_t ws_ring_stage(const WsTiles *tiles, uint32_t offset);

/* In a list of the tile that follows each: nobody has asked yet. No grid that claims has so many. */
#define WS_UNASKED (WS_NO_TILE - 1)

/* splice.c: a kernel whose cluster n begins with tile n and goes on as `next_tiles` says. It uses both only
 * while CTAs are open. */
WsKernel *ws_tiles_splice(const WsTiles *tiles, uint32_t clusters, const uint32_t *next_tiles);
