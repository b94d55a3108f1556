/* Finds the rings of mbarriers. Those that one instruction of a warp names from time to time are the stages
 * of a pipeline, in the order of their addresses. balance.c checks that they behave so. */
#include "sim/claims/tiles.h"
#include "traces/check.h"

#define UPDATE_WORDS (sizeof(WsMbarrierUpdate) / sizeof(uint32_t))

enum { MOST_MBARRIERS = 1024 };

typedef struct SeenMbarrier SeenMbarrier;
struct SeenMbarrier {
  uint32_t offset;
  uint32_t expected[WS_MAX_CLUSTER_CTAS];
  bool used, in_loop;
  bool odd_wait;        /* for its second phase, or for the one before its first */
  uint32_t ranks;       /* that get arrivals there */
  SeenMbarrier *joined; /* a lower one of its ring, or NULL */
};

typedef struct {
  GHashTable *by_offset;      /* SeenMbarrier */
  GHashTable *by_instruction; /* of the warp that is being read: one that it has named in its loop */
  bool in_prologue, in_loop;
  const char *bar;
} RingSearch;

static bool update_use(const WsRecord *record, uint64_t word, WsMbarrierUse *use) {
  if (word + UPDATE_WORDS > record->payload_words)
    return false;
  const WsMbarrierUpdate *update = (const WsMbarrierUpdate *)(record->payload + word);
  *use = (WsMbarrierUse){(uint32_t)word, update->mbarrier & WS_OFFSET_MASK,
                         update->arrivals ? 1U << (update->mbarrier >> WS_RANK_SHIFT) : 0, update->arrivals,
                         update->bytes};
  return true;
}

bool ws_mbarrier_use(const WsKernel *kernel, const WsRecord *record, uint32_t nth, WsMbarrierUse *use) {
  if (!record->payload)
    return false;
  const WsTransfer *transfer = (const WsTransfer *)record->payload;
  const WsTcCommit *commit = (const WsTcCommit *)record->payload;
  *use = (WsMbarrierUse){.offset = record->payload[0] & WS_OFFSET_MASK};
  switch (kernel->instructions[record->index].op) {
  case WS_OP_ASYNC_ARRIVE:
  case WS_OP_CLAIM:
  case WS_OP_MBARRIER_ARRIVE:
  case WS_OP_MBARRIER_INIT: return update_use(record, nth * UPDATE_WORDS, use);
  case WS_OP_STORE:
    return update_use(
        record, ws_access_words((const WsAccess *)record->payload, record->mask) + nth * UPDATE_WORDS, use);
  case WS_OP_MBARRIER_WAIT: return !nth;
  case WS_OP_TMA_LOAD:
    use->bytes = -(int64_t)transfer->bytes * MAX(__builtin_popcount(transfer->receivers), 1);
    return !nth && transfer->mbarrier != WS_NO_MBARRIER;
  case WS_OP_TC_COMMIT:
    use->ranks = commit->receivers ? commit->receivers : 1U << (commit->mbarrier >> WS_RANK_SHIFT);
    use->arrivals = (uint64_t)__builtin_popcount(use->ranks);
    return !nth;
  default: return false;
  }
}

uint32_t ws_ring_stage(const WsTiles *tiles, uint32_t offset) {
  return GPOINTER_TO_UINT(g_hash_table_lookup(tiles->stage_of_offset, GUINT_TO_POINTER(offset))) - 1;
}

static SeenMbarrier *lowest_of(SeenMbarrier *mbarrier) {
  while (mbarrier->joined)
    mbarrier = mbarrier->joined;
  return mbarrier;
}

static void join(SeenMbarrier *a, SeenMbarrier *b) {
  a = lowest_of(a);
  b = lowest_of(b);
  if (a->offset < b->offset)
    b->joined = a;
  else if (a != b)
    a->joined = b;
}

static SeenMbarrier *find_or_add(RingSearch *search, uint32_t offset) {
  SeenMbarrier *mbarrier = g_hash_table_lookup(search->by_offset, GUINT_TO_POINTER(offset));
  if (mbarrier || g_hash_table_size(search->by_offset) == MOST_MBARRIERS)
    return mbarrier;
  mbarrier = g_new(SeenMbarrier, 1);
  *mbarrier = (SeenMbarrier){offset};
  g_hash_table_insert(search->by_offset, GUINT_TO_POINTER(offset), mbarrier);
  return mbarrier;
}

static void note_use_in_loop(RingSearch *search, const WsInstruction *instruction, SeenMbarrier *mbarrier,
                             uint32_t ranks) {
  mbarrier->in_loop = true;
  mbarrier->ranks |= ranks;
  SeenMbarrier *earlier = g_hash_table_lookup(search->by_instruction, instruction);
  if (earlier)
    join(earlier, mbarrier);
  else
    g_hash_table_insert(search->by_instruction, (void *)instruction, mbarrier);
}

static void note_uses(const WsKernel *kernel, uint32_t slot, const WsRecord *record, void *data) {
  RingSearch *search = data;
  const WsInstruction *instruction = &kernel->instructions[record->index];
  WsMbarrierUse use;
  for (uint32_t nth = 0; ws_mbarrier_use(kernel, record, nth, &use); nth++) {
    SeenMbarrier *mbarrier = find_or_add(search, use.offset);
    bool initialises = instruction->op == WS_OP_MBARRIER_INIT;
    if (!mbarrier) {
      search->bar = "it has too many mbarriers";
    } else if ((initialises && !search->in_prologue) || instruction->flags & WS_FLAG_DROP) {
      search->bar = "it changes what its mbarriers expect as it goes";
    } else if (initialises) {
      mbarrier->expected[slot / ws_launch_warps(&kernel->launch)] = (uint32_t)use.arrivals;
    } else {
      mbarrier->used = true;
      mbarrier->odd_wait |= instruction->op == WS_OP_MBARRIER_WAIT && record->payload[use.word + 1];
      if (search->in_loop)
        note_use_in_loop(search, instruction, mbarrier, use.ranks);
    }
  }
}

static bool expect_the_same(const SeenMbarrier *a, const SeenMbarrier *b) {
  return memcmp(a->expected, b->expected, sizeof a->expected) == 0;
}

/* In an unrolled loop each instruction names only some of a ring's stages. */
static void join_interleaved(const GList *all) {
  for (const GList *high = all; high; high = high->next) {
    SeenMbarrier *last = high->data;
    uint32_t first = lowest_of(last)->offset;
    for (const GList *item = all; item; item = item->next) {
      SeenMbarrier *other = item->data;
      if (other->in_loop && other->offset > first && other->offset < last->offset &&
          expect_the_same(other, last))
        join(other, last);
    }
  }
}

/* No traced cluster may have gone all round a ring of full stages. It gets the unused mbarriers that follow
 * it, so that it is no shorter than its ring of empty stages, which says how far the producer may run ahead.
 */
static void extend_ring(GHashTable *by_offset, const GList *all, SeenMbarrier *lowest) {
  const SeenMbarrier *last = lowest;
  uint32_t size = 0;
  for (const GList *item = all; item; item = item->next) {
    SeenMbarrier *other = item->data;
    if (lowest_of(other) != lowest)
      continue;
    if (other->odd_wait)
      return;
    last = other->offset > last->offset ? other : last;
    size++;
  }
  for (uint32_t stride = size > 1 ? (last->offset - lowest->offset) / (size - 1) : 0;;) {
    SeenMbarrier *next = g_hash_table_lookup(by_offset, GUINT_TO_POINTER(last->offset + stride));
    if (!next || next->used || !expect_the_same(next, last))
      return;
    next->used = next->in_loop = true;
    next->joined = lowest;
    last = next;
  }
}

static gint by_ring_and_offset(gconstpointer left, gconstpointer right) {
  SeenMbarrier *a = (SeenMbarrier *)left, *b = (SeenMbarrier *)right;
  int rings = (int)lowest_of(a)->offset - (int)lowest_of(b)->offset;
  return rings ? rings : (int)a->offset - (int)b->offset;
}

static void list_rings(WsTiles *tiles, GHashTable *by_offset) {
  tiles->rings = g_array_new(FALSE, FALSE, sizeof(WsRing));
  tiles->stages = g_array_new(FALSE, FALSE, sizeof(WsRingStage));
  tiles->stage_of_offset = g_hash_table_new(NULL, NULL);
  g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(by_offset), by_ring_and_offset);
  join_interleaved(all);
  for (const GList *item = all; item; item = item->next)
    if (((SeenMbarrier *)item->data)->in_loop && !((SeenMbarrier *)item->data)->joined)
      extend_ring(by_offset, all, item->data);
  all = g_list_sort(all, by_ring_and_offset);
  for (const GList *item = all; item; item = item->next) {
    const SeenMbarrier *mbarrier = item->data;
    if (!mbarrier->in_loop)
      continue;
    if (!mbarrier->joined)
      g_array_append_val(tiles->rings, ((WsRing){tiles->stages->len}));
    WsRing *ring = &g_array_index(tiles->rings, WsRing, tiles->rings->len - 1);
    ring->size++;
    uint64_t arrivals = 0;
    for (uint32_t ranks = mbarrier->ranks; ranks; ranks &= ranks - 1)
      arrivals += mbarrier->expected[__builtin_ctz(ranks)];
    ring->arrivals = MAX(ring->arrivals, arrivals);
    g_array_append_val(tiles->stages, ((WsRingStage){mbarrier->offset, tiles->rings->len - 1}));
    g_hash_table_insert(tiles->stage_of_offset, GUINT_TO_POINTER(mbarrier->offset),
                        GUINT_TO_POINTER(tiles->stages->len));
  }
}

gboolean ws_tiles_find_rings(WsTiles *tiles, GError **error) {
  g_autoptr(GHashTable) by_offset = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(GHashTable) by_instruction = g_hash_table_new(NULL, NULL);
  RingSearch search = {by_offset, by_instruction};
  for (const uint64_t *parts = tiles->prologues; parts < tiles->prologues + tiles->clusters; parts++) {
    for (uint32_t slot = 0; slot < tiles->slots; slot++) {
      g_hash_table_remove_all(by_instruction);
      for (uint64_t part = parts[0]; part < parts[1]; part++) {
        search.in_prologue = part == parts[0];
        search.in_loop = part > parts[0] && part + 1 < parts[1];
        if (!ws_part_walk(tiles, part, slot, note_uses, &search, error))
          return FALSE;
      }
    }
    if (search.bar)
      return ws_fail(error, WS_ERROR_UNSUPPORTED, "%s", search.bar);
  }
  list_rings(tiles, by_offset);
  return ws_tiles_have_room(tiles, tiles->rings->len, error);
}
