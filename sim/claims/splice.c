/* Joins parts into streams as their tiles are handed out. Each ring of mbarriers is turned, so that a part
 * goes on from the stage and parity at which the one before it ended. */
#include "sim/claims/tiles.h"

typedef struct {
  WsKernel kernel;
  const WsTiles *tiles;
  const uint32_t *next_tiles;
  WsKernel *source; /* whose tables it shares */
} SplicedKernel;

typedef enum { BEFORE_TILE, IN_TILE, AFTER_LAST_TILE } SplicePlace;

typedef struct {
  SplicePlace place;
  uint32_t slot, tile;
  uint64_t part, offset;
  uint32_t *turns; /* by ring: from the part's positions to this cluster's */
  GArray *words;
} SplicedWarp;

typedef struct {
  uint32_t model; /* the traced cluster whose prologue and epilogue it has */
  SplicedWarp warps[];
} SplicedCta;

static void *open_cta(const WsKernel *kernel, uint64_t number, GError **error G_GNUC_UNUSED) {
  const WsTiles *tiles = ((const SplicedKernel *)kernel)->tiles;
  uint32_t tile = (uint32_t)(number / tiles->cluster_size);
  SplicedCta *cta = g_malloc(sizeof *cta + tiles->warps * sizeof *cta->warps);
  cta->model = tile % tiles->clusters;
  for (uint32_t i = 0; i < tiles->warps; i++) {
    uint32_t slot = (uint32_t)(number % tiles->cluster_size) * tiles->warps + i;
    uint64_t part = tiles->prologues[cta->model];
    cta->warps[i] = (SplicedWarp){.place = tiles->loops[slot].head == WS_NONE ? AFTER_LAST_TILE : BEFORE_TILE,
                                  .slot = slot,
                                  .tile = tile,
                                  .part = part,
                                  .offset = tiles->offsets[part * tiles->slots + slot],
                                  .turns = g_new0(uint32_t, tiles->rings->len),
                                  .words = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
  }
  return cta;
}

static void begin_part(const WsTiles *tiles, SplicedWarp *warp, uint64_t part, SplicePlace place) {
  uint32_t rings = tiles->rings->len;
  const uint32_t *ended = tiles->positions + (warp->part + 1) * rings,
                 *begins = tiles->positions + part * rings;
  for (uint32_t i = 0; i < rings; i++) {
    uint32_t period = 2 * ws_ring_at(tiles, i)->size;
    warp->turns[i] = (warp->turns[i] + ended[i] + period - begins[i]) % period;
  }
  warp->place = place;
  warp->part = part;
  warp->offset = tiles->offsets[part * tiles->slots + warp->slot];
}

/* Returns false if that has not been decided. */
static bool begin_next_part(const SplicedKernel *spliced, const SplicedCta *cta, SplicedWarp *warp) {
  const WsTiles *tiles = spliced->tiles;
  uint32_t next = spliced->next_tiles[warp->tile];
  if (warp->place == BEFORE_TILE) {
    begin_part(tiles, warp, tiles->part_of_tile[warp->tile], IN_TILE);
  } else if (next == WS_UNASKED) {
    return false;
  } else if (next == WS_NO_TILE) {
    begin_part(tiles, warp, tiles->prologues[cta->model + 1] - 1, AFTER_LAST_TILE);
  } else {
    /* A tile that came first in the trace has no link of its own. */
    begin_part(tiles, warp, tiles->part_of_tile[MAX(next, tiles->clusters)] - 1, BEFORE_TILE);
    warp->tile = next;
  }
  return true;
}

static void adapt_record(const WsTiles *tiles, const SplicedWarp *warp, const WsRecord *record) {
  uint32_t *payload = (uint32_t *)record->payload;
  WsOp op = tiles->kernel->instructions[record->index].op;
  if (op == WS_OP_CLAIM)
    payload[record->payload_words - 1] = warp->tile;
  const WsRingStage *stages = (const void *)tiles->stages->data;
  WsMbarrierUse use;
  for (uint32_t nth = 0; ws_mbarrier_use(tiles->kernel, record, nth, &use); nth++) {
    uint32_t stage = ws_ring_stage(tiles, use.offset);
    if (stage == WS_NONE)
      continue;
    const WsRing *ring = ws_ring_at(tiles, stages[stage].ring);
    uint32_t position = stage - ring->first + warp->turns[stages[stage].ring];
    payload[use.word] += stages[ring->first + position % ring->size].offset - use.offset;
    if (op == WS_OP_MBARRIER_WAIT)
      payload[use.word + 1] ^= position / ring->size % 2;
  }
}

/* A warp may have learnt of the answer in a way that the trace does not show. It then makes the claim itself,
 * and is held until the answer: the second record keeps it from reading on before that. */
static void ask_for_tile(const WsTiles *tiles, SplicedWarp *warp) {
  uint32_t words[2 * WS_MAX_RECORD_HEADER_WORDS + 1];
  uint32_t *end = ws_record_write(words, &(WsRecord){tiles->claim, 1, 1, 1, &warp->tile});
  end = ws_record_write(end, &(WsRecord){tiles->claim, 1, 0});
  g_array_append_vals(warp->words, words, (guint)(end - words));
}

static gboolean next_chunk(const WsKernel *kernel, void *state, uint32_t number, WsChunk *chunk,
                           GError **error) {
  const SplicedKernel *spliced = (const SplicedKernel *)kernel;
  SplicedCta *cta = state;
  SplicedWarp *warp = &cta->warps[number];
  do {
    if (!ws_part_read(spliced->tiles, &warp->offset, warp->words, error))
      return FALSE;
  } while (!warp->words->len && warp->place != AFTER_LAST_TILE && begin_next_part(spliced, cta, warp));
  for (guint at = 0; at < warp->words->len;) {
    const uint32_t *words = (const void *)warp->words->data;
    WsRecord record;
    at = (guint)(ws_record_read(words + at, &record) - words);
    if (record.payload)
      adapt_record(spliced->tiles, warp, &record);
  }
  if (!warp->words->len && warp->place == IN_TILE)
    ask_for_tile(spliced->tiles, warp);
  *chunk = (WsChunk){(const void *)warp->words->data, warp->words->len};
  return TRUE;
}

static void close_cta(const WsKernel *kernel, void *state) {
  SplicedCta *cta = state;
  for (uint32_t i = 0; i < ws_launch_warps(&kernel->launch); i++) {
    g_free(cta->warps[i].turns);
    g_array_unref(cta->warps[i].words);
  }
  g_free(cta);
}

static void free_kernel(WsKernel *kernel) {
  ws_kernel_unref(((SplicedKernel *)kernel)->source);
  g_free(kernel);
}

WsKernel *ws_tiles_splice(const WsTiles *tiles, uint32_t clusters, const uint32_t *next_tiles) {
  static const WsKernelOps ops = {open_cta, next_chunk, close_cta, free_kernel};
  SplicedKernel *spliced = g_new(SplicedKernel, 1);
  *spliced = (SplicedKernel){*tiles->kernel, tiles, next_tiles, ws_kernel_ref(tiles->kernel)};
  spliced->kernel.ops = &ops;
  spliced->kernel.cta_count = (uint64_t)clusters * tiles->cluster_size;
  g_atomic_ref_count_init(&spliced->kernel.references);
  return &spliced->kernel;
}
