/* Checks that any tile can follow any other. Seen from where each ring stands, every tile has to find and
 * leave the barriers in the same state, and each warp's waits have to begin and end at the same places. */
#include "base/hash.h"
#include "sim/claims/tiles.h"
#include "traces/check.h"

/* A named barrier's full count. Any number of warps up to 32 divides it. */
#define WHOLE_BARRIER 144403552893600ULL

typedef enum { PROLOGUE, FIRST_TILE, LINK, LATER_TILE, EPILOGUE } PartKind;

/* The edges of parts. Those of one kind have to be alike. */
typedef enum {
  PROLOGUE_END,
  FIRST_TILE_START,
  LINK_END,
  LATER_TILE_START,
  TILE_END,
  LINK_START,
  PART_EDGES
} PartEdge;

static const PartEdge starts[] = {
    [FIRST_TILE] = FIRST_TILE_START, [LINK] = LINK_START, [LATER_TILE] = LATER_TILE_START};
static const PartEdge ends[] = {
    [PROLOGUE] = PROLOGUE_END, [FIRST_TILE] = TILE_END, [LINK] = LINK_END, [LATER_TILE] = TILE_END};

typedef struct {
  uint64_t arrivals, bytes;
} StageTotals;

/* Positions + 1, or 0 without a wait. */
typedef struct {
  uint32_t first, last;
} RingWaits;

typedef struct {
  WsTiles *tiles;
  uint32_t looping[WS_MAX_CLUSTER_CTAS], all_looping; /* warps */
  /* What each edge was first seen with, or 0: the state of the barriers, then each slot's wait on each ring.
   */
  uint64_t *usual[PART_EDGES];
  size_t usual_count;
  const char *bar;

  /* Of the cluster so far. */
  StageTotals *stages;
  uint64_t barriers[WS_MAX_CLUSTER_CTAS][WS_NAMED_BARRIERS], cluster_arrivals;

  /* Of the part. */
  PartKind kind;
  RingWaits *waits; /* by slot and ring */
  uint32_t claims, claimed;
} Balance;

/* Whether it is some tile's own, as far as one can tell. An atomic may well only count tiles. */
static bool is_work(const WsInstruction *instruction, const WsRecord *record) {
  WsOp op = instruction->op;
  if (op == WS_OP_STORE)
    return record->payload && ws_access_space((const WsAccess *)record->payload) == WS_SPACE_GLOBAL;
  return op == WS_OP_ASYNC_COPY || (op >= WS_OP_TMA_LOAD && op <= WS_OP_TMA_REDUCE) || op == WS_OP_MMA ||
         op == WS_OP_WGMMA || op == WS_OP_TC_MMA;
}

static void note_instruction(Balance *balance, uint32_t slot, const WsInstruction *instruction,
                             const WsRecord *record) {
  WsTiles *tiles = balance->tiles;
  bool in_loop = balance->kind != PROLOGUE && balance->kind != EPILOGUE;
  if (instruction->op == WS_OP_CLAIM && record->payload) {
    balance->claims++;
    balance->claimed = record->payload[record->payload_words - 1];
  } else if (instruction->op == WS_OP_BARRIER && in_loop) {
    WsBarrier barrier = record->payload ? *(const WsBarrier *)record->payload : (WsBarrier){0};
    uint32_t rank = slot / tiles->warps;
    uint32_t warps = barrier.threads ? (barrier.threads + WS_LANES - 1) / WS_LANES : balance->looping[rank];
    uint64_t *count = &balance->barriers[rank][barrier.id];
    *count = (*count + WHOLE_BARRIER / warps) % WHOLE_BARRIER;
  } else if (instruction->op == WS_OP_CLUSTER_ARRIVE && in_loop) {
    balance->cluster_arrivals = (balance->cluster_arrivals + 1) % balance->all_looping;
  } else if (is_work(instruction, record)) {
    /* Links would be copied or dropped if other tiles came first. */
    tiles->later_stay_later |= balance->kind == LINK;
    if (tiles->loops[slot].head == WS_NONE)
      balance->bar = "a warp works without going round a loop for each tile";
  }
}

static void note_record(const WsKernel *kernel, uint32_t slot, const WsRecord *record, void *data) {
  Balance *balance = data;
  const WsTiles *tiles = balance->tiles;
  const WsInstruction *instruction = &kernel->instructions[record->index];
  for (uint32_t i = 0; record->mask && i < record->count; i++)
    note_instruction(balance, slot, instruction + i, i ? &(WsRecord){0} : record);
  WsMbarrierUse use;
  for (uint32_t nth = 0; instruction->op != WS_OP_MBARRIER_INIT && ws_mbarrier_use(kernel, record, nth, &use);
       nth++) {
    uint32_t stage = ws_ring_stage(tiles, use.offset);
    if (stage == WS_NONE)
      continue;
    balance->stages[stage].arrivals += use.arrivals;
    balance->stages[stage].bytes += (uint64_t)use.bytes;
    if (instruction->op != WS_OP_MBARRIER_WAIT)
      continue;
    if (tiles->loops[slot].head == WS_NONE)
      balance->bar = "a warp waits for tiles without going round a loop for each";
    uint32_t number = g_array_index(tiles->stages, WsRingStage, stage).ring;
    const WsRing *ring = ws_ring_at(tiles, number);
    RingWaits *waits = &balance->waits[(size_t)slot * tiles->rings->len + number];
    waits->last = stage - ring->first + ring->size * record->payload[use.word + 1] + 1;
    waits->first = waits->first ? waits->first : waits->last;
  }
}

/* Sets where the rings stand, and returns a hash of what is left over. */
static uint64_t measure_barriers(const Balance *balance, uint32_t *positions) {
  const WsTiles *tiles = balance->tiles;
  uint64_t hash = ws_hash_bytes(balance->cluster_arrivals, balance->barriers,
                                tiles->cluster_size * sizeof *balance->barriers);
  for (uint32_t i = 0; i < tiles->rings->len; i++) {
    const WsRing *ring = ws_ring_at(tiles, i);
    const StageTotals *stages = balance->stages + ring->first;
    uint64_t arrivals = 0;
    for (uint32_t stage = 0; stage < ring->size; stage++)
      arrivals += stages[stage].arrivals;
    uint64_t ended = ring->arrivals ? arrivals / ring->arrivals : 0;
    positions[i] = (uint32_t)(ended % (2 * ring->size));
    for (uint64_t phase = ended; phase - ended < ring->size; phase++) {
      StageTotals left = stages[phase % ring->size];
      left.arrivals -= phase / ring->size * ring->arrivals;
      hash = ws_hash_bytes(hash, &left, sizeof left);
    }
  }
  return hash | 1;
}

static bool is_usual(uint64_t *usual, uint64_t value) {
  *usual = *usual ? *usual : value;
  return *usual == value;
}

static uint32_t seen_from(const WsRing *ring, uint32_t position, uint32_t wait) {
  return (wait - 1 + 2 * ring->size - position) % (2 * ring->size) + 1;
}

static void compare_edges(Balance *balance, uint64_t part) {
  const WsTiles *tiles = balance->tiles;
  uint32_t rings = tiles->rings->len, *before = tiles->positions + part * rings, *after = before + rings;
  uint64_t *start = balance->usual[starts[balance->kind]], *end = balance->usual[ends[balance->kind]];
  if (!is_usual(end, measure_barriers(balance, after)))
    balance->bar = "its tiles leave its barriers in different states";
  for (size_t i = 0; i < (size_t)tiles->slots * rings; i++) {
    RingWaits waits = balance->waits[i];
    const WsRing *ring = ws_ring_at(tiles, i % rings);
    if (waits.first && (!is_usual(end + 1 + i, seen_from(ring, after[i % rings], waits.last)) ||
                        (balance->kind != PROLOGUE &&
                         !is_usual(start + 1 + i, seen_from(ring, before[i % rings], waits.first)))))
      balance->bar = "what a tile waits for depends on the tiles before it";
  }
}

static gboolean check_part(Balance *balance, uint64_t part, PartKind kind, GError **error) {
  const WsTiles *tiles = balance->tiles;
  balance->kind = kind;
  memset(balance->waits, 0, balance->usual_count * sizeof *balance->waits);
  for (uint32_t slot = 0; slot < tiles->slots; slot++)
    if (!ws_part_walk(tiles, part, slot, note_record, balance, error))
      return FALSE;
  if (kind != EPILOGUE && !balance->bar)
    compare_edges(balance, part);
  return !balance->bar || ws_fail(error, WS_ERROR_UNSUPPORTED, "%s", balance->bar);
}

/* `early_claims` is 1 + how many claims come before a tile rather than in it, once that is known. */
static gboolean check_cluster(Balance *balance, uint32_t cluster, uint64_t *early_claims, GError **error) {
  WsTiles *tiles = balance->tiles;
  memset(balance->stages, 0, (tiles->stages->len + 1) * sizeof *balance->stages);
  memset(balance->barriers, 0, sizeof balance->barriers);
  balance->cluster_arrivals = 0;
  uint64_t first = tiles->prologues[cluster], epilogue = tiles->prologues[cluster + 1] - 1;
  uint32_t tile = cluster;
  for (uint64_t part = first; part < epilogue; part += 2, tile = balance->claimed) {
    if (tile >= tiles->count || tiles->part_of_tile[tile] || (part > first && tile < tiles->clusters))
      return ws_fail(error, WS_ERROR_UNSUPPORTED, "its clusters do not run the tiles that they claim");
    tiles->part_of_tile[tile] = part + 1;
    balance->claims = 0;
    if (!check_part(balance, part, part == first ? PROLOGUE : LINK, error))
      return FALSE;
    uint64_t early = balance->claims;
    if (!check_part(balance, part + 1, part == first ? FIRST_TILE : LATER_TILE, error))
      return FALSE;
    if (balance->claims != 1 || !is_usual(early_claims, early + 1))
      return ws_fail(error, WS_ERROR_UNSUPPORTED, "it does not claim once for each tile, at the same place");
  }
  return check_part(balance, epilogue, EPILOGUE, error);
}

static bool differ(const Balance *balance, PartEdge a, PartEdge b) {
  for (size_t i = 0; i < balance->usual_count; i++)
    if (balance->usual[a][i] && balance->usual[b][i] && balance->usual[a][i] != balance->usual[b][i])
      return true;
  return false;
}

gboolean ws_tiles_check_balance(WsTiles *tiles, GError **error) {
  size_t count = (size_t)tiles->slots * tiles->rings->len + 1;
  g_autofree uint64_t *usual = g_new0(uint64_t, PART_EDGES * count);
  g_autofree RingWaits *waits = g_new(RingWaits, count);
  g_autofree StageTotals *stages = g_new(StageTotals, tiles->stages->len + 1);
  Balance balance = {tiles, .usual_count = count, .stages = stages, .waits = waits};
  for (size_t edge = 0; edge < PART_EDGES; edge++)
    balance.usual[edge] = usual + edge * count;
  for (uint32_t slot = 0; slot < tiles->slots; slot++) {
    balance.looping[slot / tiles->warps] += tiles->loops[slot].head != WS_NONE;
    balance.all_looping += tiles->loops[slot].head != WS_NONE;
  }
  tiles->positions = g_new0(uint32_t, tiles->prologues[tiles->clusters] * tiles->rings->len + 1);
  tiles->part_of_tile = g_new0(uint64_t, tiles->count);
  uint64_t early_claims = 0;
  for (uint32_t cluster = 0; cluster < tiles->clusters; cluster++)
    if (!check_cluster(&balance, cluster, &early_claims, error))
      return FALSE;
  tiles->later_stay_later |= differ(&balance, PROLOGUE_END, LINK_END);
  /* A tile may release the last stages of the one before it. That does no harm in a cluster's first, but one
   * that does not do so can follow no other. */
  tiles->first_stay_first = tiles->later_stay_later || differ(&balance, FIRST_TILE_START, LATER_TILE_START);
  return TRUE;
}
