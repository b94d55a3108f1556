#include "sim/sampling/repeats.h"

#include "base/mix.h"

enum { HISTORY = 3, MOST_REMEMBERED = 20000 };

typedef struct {
  uint64_t key;
  WsKernelResult result; /* without a name */
} Remembered;

struct WsRepeats {
  bool history_matters;
  uint64_t l2_bytes;
  struct {
    uint64_t identity, bytes;
  } history[HISTORY]; /* the latest first */
  GHashTable *results;
  uint64_t running_key; /* 0 if the result of the kernel being simulated cannot be reused */
  WsKernel *skipped;
};

WsRepeats *ws_repeats_new(bool history_matters, uint64_t l2_bytes) {
  WsRepeats *repeats = g_new(WsRepeats, 1);
  *repeats = (WsRepeats){.history_matters = history_matters,
                         .l2_bytes = l2_bytes,
                         .results = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
  return repeats;
}

void ws_repeats_free(WsRepeats *repeats) {
  if (!repeats)
    return;
  ws_kernel_unref(repeats->skipped);
  g_hash_table_unref(repeats->results);
  g_free(repeats);
}

static uint64_t identity_of(const WsKernel *kernel) {
  const WsLaunch *launch = &kernel->launch;
  uint64_t facts[] = {ws_dim3_volume(launch->block), ws_dim3_volume(launch->cluster),    launch->registers,
                      launch->shared_bytes,          (uint64_t)launch->carveout_percent, kernel->cta_count};
  uint64_t identity = kernel->content_hash;
  for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
    identity = ws_mix(identity + facts[i]);
  return identity;
}

/* What came before the kernel's own last launch has no say in what it finds, and nor has what L2 has lost. */
static uint64_t key_of(const WsRepeats *repeats, const WsKernel *kernel) {
  uint64_t identity = identity_of(kernel);
  uint64_t key = identity;
  uint64_t bytes = 0;
  for (unsigned i = 0; repeats->history_matters && i < HISTORY && bytes < repeats->l2_bytes; i++) {
    key = ws_mix(key + repeats->history[i].identity);
    bytes += repeats->history[i].bytes;
    if (repeats->history[i].identity == identity)
      break;
  }
  return kernel->content_hash ? key | 1 : 0;
}

/* Like a line in the cache, what comes again moves to the front. */
static void add_history(WsRepeats *repeats, uint64_t identity, uint64_t bytes) {
  unsigned newer = 0;
  while (newer < HISTORY - 1 && repeats->history[newer].identity != identity)
    newer++;
  memmove(&repeats->history[1], &repeats->history[0], newer * sizeof repeats->history[0]);
  repeats->history[0].identity = identity;
  repeats->history[0].bytes = bytes;
}

static uint64_t fetched_bytes(const WsKernelResult *result) {
  return (result->counters.dram_read_sectors + result->counters.dram_write_sectors) * 32;
}

WsKernelResult *ws_repeats_reuse(WsRepeats *repeats, WsKernel *kernel) {
  uint64_t key = key_of(repeats, kernel);
  const Remembered *remembered = g_hash_table_lookup(repeats->results, &key);
  if (!remembered)
    return NULL;
  WsKernelResult *result = g_memdup2(&remembered->result, sizeof *result);
  result->launch = kernel->launch;
  result->launch.name = g_strdup(kernel->launch.name);
  result->launch.range = g_strdup(kernel->launch.range);
  result->launch.origin = NULL;
  result->sampled = true;
  add_history(repeats, identity_of(kernel), fetched_bytes(result));
  ws_kernel_unref(repeats->skipped);
  repeats->skipped = repeats->history_matters ? ws_kernel_ref(kernel) : NULL;
  return result;
}

WsKernel *ws_repeats_simulating(WsRepeats *repeats, const WsKernel *kernel, bool alone) {
  repeats->running_key = alone ? key_of(repeats, kernel) : 0;
  add_history(repeats, identity_of(kernel), 0);
  return g_steal_pointer(&repeats->skipped);
}

void ws_repeats_remember(WsRepeats *repeats, const WsKernelResult *result) {
  if (!repeats->running_key)
    return;
  repeats->history[0].bytes = fetched_bytes(result);
  /* A first run that fetched its data says nothing of later ones, which may find it in L2 however long ago it
   * was used. Such a result is kept only once a second run has fetched as much. */
  Remembered entry = {.key = repeats->running_key, .result = *result};
  uint64_t seen_key = entry.key ^ 1;
  if (repeats->history_matters && fetched_bytes(result) &&
      !g_hash_table_contains(repeats->results, &seen_key))
    entry.key = seen_key;
  if (g_hash_table_size(repeats->results) == MOST_REMEMBERED)
    g_hash_table_remove_all(repeats->results);
  g_hash_table_add(repeats->results, g_memdup2(&entry, sizeof entry));
}

void ws_repeats_note_copy(WsRepeats *repeats, uint64_t address, uint64_t bytes) {
  add_history(repeats, ws_mix(ws_mix(address) + bytes), bytes);
}
