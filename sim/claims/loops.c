/* Finds each warp's loop over tiles. A cluster runs as many tiles as it makes claims, since the last fails.
 * The loop shows as the instructions that are executed so many times, in every cluster. */
#include "sim/claims/tiles.h"

/* The executions of one instruction by one warp. */
typedef struct {
  uint32_t index;
  uint32_t lanes;       /* that were in all of them */
  uint64_t count;       /* in a candidate, beyond one for each tile: 1 in the test of a `while` loop */
  uint64_t first, last; /* by the warp's count of instructions */
} Executions;

typedef struct {
  Executions *by_index;
  GArray *seen; /* uint32_t: the indices that have any */
  uint64_t instructions;
  uint32_t lanes;
} ExecutionCount;

typedef struct {
  uint64_t all, named, failed;
} ClaimCount;

static void count_claims(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                         void *data) {
  ClaimCount *claims = data;
  if (!record->payload || kernel->instructions[record->index].op != WS_OP_CLAIM)
    return;
  claims->all++;
  claims->named += ws_claim_names_tile(record->payload_words);
  claims->failed += record->payload[record->payload_words - 1] == WS_NO_TILE;
}

static gboolean count_tiles(WsTiles *tiles, GError **error) {
  /* It grows as clusters are read, as a damaged trace may state any number of them. */
  g_autoptr(GArray) prologues = g_array_new(FALSE, FALSE, sizeof(uint64_t));
  uint64_t parts = 0;
  for (uint64_t cluster = 0; cluster < tiles->clusters; cluster++) {
    ClaimCount claims = {0};
    for (uint32_t rank = 0; rank < tiles->cluster_size; rank++)
      if (!ws_walk_cta(tiles->kernel, cluster * tiles->cluster_size + rank, count_claims, &claims, error))
        return FALSE;
    if (claims.named != claims.all)
      return ws_fail(error, WS_ERROR_UNSUPPORTED,
                     "the trace does not say what each claim got; trace it again");
    if (claims.failed != 1)
      return ws_fail(error, WS_ERROR_UNSUPPORTED, "a cluster does not end with its first claim that fails");
    g_array_append_val(prologues, parts);
    parts += 2 * claims.all + 1;
  }
  g_array_append_val(prologues, parts);
  tiles->prologues = g_array_steal(prologues, NULL);
  return parts == 2 * (uint64_t)tiles->count + tiles->clusters ||
         ws_fail(error, WS_ERROR_UNSUPPORTED, "its claims do not add up to its grid");
}

static void count_executions(const WsKernel *kernel G_GNUC_UNUSED, uint32_t warp G_GNUC_UNUSED,
                             const WsRecord *record, void *data) {
  ExecutionCount *count = data;
  count->lanes = record->mask ? record->mask : count->lanes;
  for (uint32_t index = record->index; index < record->index + record->count; index++) {
    Executions *executions = &count->by_index[index];
    if (!executions->count) {
      *executions = (Executions){index, WS_ALL_LANES, 0, count->instructions};
      g_array_append_val(count->seen, index);
    }
    executions->count++;
    executions->lanes &= count->lanes;
    executions->last = count->instructions++;
  }
}

/* Lanes that pass an instruction one group after another make no loop. */
static GArray *list_candidates(const ExecutionCount *count, uint64_t rounds) {
  GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Executions));
  for (guint i = 0; i < count->seen->len; i++) {
    Executions executions = count->by_index[g_array_index(count->seen, uint32_t, i)];
    executions.count -= rounds;
    if (executions.count <= 1 && executions.lanes)
      g_array_append_val(candidates, executions);
  }
  return candidates;
}

static void strike_out(GArray *candidates, const ExecutionCount *count, uint64_t rounds) {
  Executions *all = (void *)candidates->data;
  guint kept = 0;
  for (guint i = 0; i < candidates->len; i++)
    if (count->by_index[all[i].index].count == rounds + all[i].count)
      all[kept++] = all[i];
  g_array_set_size(candidates, kept);
}

/* `candidates` has a list for each slot, from the first cluster on. */
static gboolean survey_cta(const WsTiles *tiles, uint32_t cluster, uint32_t rank, ExecutionCount *count,
                           GPtrArray *candidates, GError **error) {
  const WsKernel *kernel = tiles->kernel;
  void *cta = kernel->ops->open_cta(kernel, (uint64_t)cluster * tiles->cluster_size + rank, error);
  if (!cta)
    return FALSE;
  gboolean ok = TRUE;
  for (uint32_t warp = 0; ok && warp < tiles->warps; warp++) {
    uint32_t slot = rank * tiles->warps + warp;
    count->lanes = WS_ALL_LANES;
    ok = ws_walk_warp(kernel, cta, warp, count_executions, count, error);
    if (slot == candidates->len)
      g_ptr_array_add(candidates, list_candidates(count, ws_tiles_of_cluster(tiles, cluster)));
    else
      strike_out(candidates->pdata[slot], count, ws_tiles_of_cluster(tiles, cluster));
    for (guint i = 0; i < count->seen->len; i++)
      count->by_index[g_array_index(count->seen, uint32_t, i)].count = 0;
    g_array_set_size(count->seen, 0);
  }
  kernel->ops->close_cta(kernel, cta);
  return ok;
}

/* Another loop may go round as often by chance. That over tiles spans the most. */
static WsTileLoop choose_loop(const GArray *candidates) {
  const Executions *all = (const void *)candidates->data, *widest = NULL;
  for (guint i = 0; i < candidates->len; i++)
    if (!all[i].count && (!widest || all[i].last - all[i].first > widest->last - widest->first))
      widest = &all[i];
  if (!widest)
    return (WsTileLoop){WS_NONE, WS_NONE};
  /* They are in the order of their first executions. */
  const Executions *head = all, *last = widest;
  while (head < widest && (head->count || head->last < widest->first))
    head++;
  for (const Executions *other = all; other < all + candidates->len; other++)
    if (other->last > last->last && other->first < (other->count ? head->first : widest->last))
      last = other;
  return (WsTileLoop){head->index, last->index};
}

gboolean ws_tiles_find_loops(WsTiles *tiles, GError **error) {
  if (!count_tiles(tiles, error))
    return FALSE;
  uint32_t busiest = 0;
  for (uint32_t cluster = 1; cluster < tiles->clusters; cluster++)
    busiest = ws_tiles_of_cluster(tiles, cluster) > ws_tiles_of_cluster(tiles, busiest) ? cluster : busiest;
  g_autofree Executions *by_index = g_new0(Executions, tiles->kernel->instruction_count);
  g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  ExecutionCount count = {by_index, seen};
  for (uint64_t i = 0; i < tiles->clusters; i++)
    for (uint32_t rank = 0; rank < tiles->cluster_size; rank++)
      if (!survey_cta(tiles, (uint32_t)((busiest + i) % tiles->clusters), rank, &count, candidates, error))
        return FALSE;
  tiles->loops = g_new(WsTileLoop, tiles->slots);
  for (uint32_t slot = 0; slot < tiles->slots; slot++)
    tiles->loops[slot] = choose_loop(candidates->pdata[slot]);
  return TRUE;
}
