/* Finds accesses to shared and tensor memory that nothing orders, with vector clocks. The actors are the
 * warps of a cluster, their engines, and one for each mbarrier that TMA loads signal. Each word remembers its
 * last write and last two readers, so a race can be missed, but none is reported that the kernel does not
 * have. */
#include "tracer/emulator/access.h"

enum { ACTORS_A_WARP = 3, MBARRIER_ACTORS = 128, QUARTERS = WS_TMEM_LANES / WS_LANES };

typedef struct {
  uint32_t time;  /* of its actor; 0 for none */
  uint32_t index; /* of the operation */
  uint16_t actor;
  uint8_t bytes; /* a mask of those of the word */
  bool is_atomic;
} Touch;

typedef struct {
  Touch write, reads[2];
} WordHistory;

/* A store that follows another with no order between them. It is harmless if it stores the same value. */
typedef struct {
  const uint8_t *place;
  uint8_t before[32];
  uint32_t other;
} Overwrite;

struct WsRaces {
  uint32_t warps, actors, shared_words, cta_words, cta_count;
  uint32_t *clocks;       /* of each warp */
  uint32_t *engine_times; /* by actor */
  GHashTable *barriers;   /* from a barrier to two clocks: released so far, and published */
  GHashTable *tma_actors; /* from an mbarrier's address to its actor */
  WordHistory *words;     /* of each CTA: shared memory, then each quarter of tensor memory by column */
  WsActing acting;        /* its clock is NULL while warps act */
  Overwrite overwrites[WS_LANES];
  unsigned overwrite_count, overwrite_bytes;
};

WsRaces *ws_races_new(const WsEmuRun *run) {
  WsRaces *races = g_new0(WsRaces, 1);
  races->cta_count = run->cluster_size;
  races->warps = run->cluster_size * run->warps_per_cta;
  races->actors = ACTORS_A_WARP * races->warps + MBARRIER_ACTORS;
  races->shared_words = run->shared_limit / 4;
  races->cta_words = races->shared_words + (run->launch.arch >= 100 ? QUARTERS * WS_TMEM_COLUMNS : 0);
  races->clocks = g_new(uint32_t, (size_t)races->warps * races->actors);
  races->engine_times = g_new(uint32_t, races->actors);
  races->barriers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  races->tma_actors = g_hash_table_new(NULL, NULL);
  races->words = g_new(WordHistory, (size_t)races->cta_count * races->cta_words + 1);
  return races;
}

void ws_races_reset(WsRaces *races) {
  memset(races->clocks, 0, sizeof(uint32_t) * races->warps * races->actors);
  memset(races->engine_times, 0, sizeof(uint32_t) * races->actors);
  memset(races->words, 0, sizeof(WordHistory) * races->cta_count * races->cta_words);
  for (size_t warp = 0; warp < races->warps; warp++)
    races->clocks[warp * races->actors + warp] = 1;
  g_hash_table_remove_all(races->barriers);
  g_hash_table_remove_all(races->tma_actors);
}

void ws_races_free(WsRaces *races) {
  if (!races)
    return;
  g_hash_table_unref(races->barriers);
  g_hash_table_unref(races->tma_actors);
  g_free(races->clocks);
  g_free(races->engine_times);
  g_free(races->words);
  g_free(races);
}

static WsRaces *races_of(const WsEmuWarp *warp) {
  return warp->cta->cluster->races;
}

static WsActing own(const WsRaces *races, const WsEmuWarp *warp) {
  uint32_t actor = (uint32_t)(warp - warp->cta->cluster->warps);
  return (WsActing){actor, races->clocks + (size_t)actor * races->actors};
}

static WsActing current(const WsRaces *races, const WsEmuWarp *warp) {
  return races->acting.clock ? races->acting : own(races, warp);
}

static void join(const WsRaces *races, uint32_t *clock, const uint32_t *other) {
  for (uint32_t i = 0; i < races->actors; i++)
    clock[i] = MAX(clock[i], other[i]);
}

/* A warpgroup's engine is the tensor engine of its first warp. */
static uint32_t engine_actor(const WsRaces *races, const WsEmuWarp *warp, WsEngine engine) {
  uint32_t actor = own(races, warp).actor;
  return engine == WS_WARPGROUP_ENGINE ? 2 * races->warps + actor - warp->number % 4
                                       : (engine == WS_TENSOR_ENGINE ? 2 : 1) * races->warps + actor;
}

WsActing ws_races_issue(WsEmuWarp *warp, WsEngine engine) {
  WsRaces *races = races_of(warp);
  WsActing issuer = own(races, warp);
  WsActing acting = {engine_actor(races, warp, engine),
                     g_memdup2(issuer.clock, races->actors * sizeof(uint32_t))};
  if (engine != WS_TMA_ENGINE)
    acting.clock[acting.actor] = engine == WS_COPY_ENGINE        ? warp->copy_groups + 1
                                 : engine == WS_WARPGROUP_ENGINE ? warp->issued_products + 1
                                                                 : ++races->engine_times[acting.actor];
  issuer.clock[issuer.actor]++;
  return acting;
}

void ws_races_act(WsEmuCluster *cluster, const WsActing *acting) {
  if (cluster->races)
    cluster->races->acting = acting ? *acting : (WsActing){0};
}

void ws_races_act_for_mbarrier(WsEmuWarp *warp, uint32_t mbarrier) {
  WsRaces *races = races_of(warp);
  if (!races)
    return;
  uint32_t actor = GPOINTER_TO_UINT(g_hash_table_lookup(races->tma_actors, GUINT_TO_POINTER(mbarrier)));
  if (!actor) {
    actor = ACTORS_A_WARP * races->warps + g_hash_table_size(races->tma_actors) % MBARRIER_ACTORS;
    g_hash_table_insert(races->tma_actors, GUINT_TO_POINTER(mbarrier), GUINT_TO_POINTER(actor));
  }
  races->acting.actor = actor;
  races->acting.clock[actor] = ++races->engine_times[actor];
}

void ws_races_merge(WsEmuCluster *cluster, const WsActing *acting, const WsActing *other) {
  if (cluster->races)
    join(cluster->races, acting->clock, other->clock);
}

void ws_races_await(WsEmuWarp *warp, WsEngine engine, uint32_t count) {
  WsRaces *races = races_of(warp);
  if (!races)
    return;
  uint32_t *known = &own(races, warp).clock[engine_actor(races, warp, engine)];
  *known = MAX(*known, count);
}

static uint32_t *clocks_of(WsRaces *races, const void *barrier) {
  uint32_t *clocks = g_hash_table_lookup(races->barriers, barrier);
  if (!clocks) {
    clocks = g_new0(uint32_t, 2 * (size_t)races->actors);
    g_hash_table_insert(races->barriers, (void *)barrier, clocks);
  }
  return clocks;
}

void ws_races_release(WsEmuWarp *warp, const void *barrier) {
  WsRaces *races = races_of(warp);
  if (!races)
    return;
  WsActing acting = current(races, warp);
  join(races, clocks_of(races, barrier), acting.clock);
  acting.clock[acting.actor] += !races->acting.clock;
}

void ws_races_publish(WsEmuCluster *cluster, const void *barrier) {
  if (!cluster->races)
    return;
  uint32_t *clocks = clocks_of(cluster->races, barrier);
  memcpy(clocks + cluster->races->actors, clocks, cluster->races->actors * sizeof *clocks);
}

void ws_races_acquire(WsEmuWarp *warp, const void *barrier) {
  WsRaces *races = races_of(warp);
  if (races)
    join(races, own(races, warp).clock, clocks_of(races, barrier) + races->actors);
}

static bool conflicts(WsActing acting, Touch earlier, uint8_t bytes) {
  return earlier.bytes & bytes && earlier.actor != acting.actor && earlier.time > acting.clock[earlier.actor];
}

static void report(WsEmuWarp *warp, const char *memory, Touch earlier, bool earlier_wrote, WsUse use) {
  const WsRaces *races = races_of(warp);
  uint32_t actor = current(races, warp).actor;
  uint32_t writer = use == WS_READ ? earlier.actor : actor, reader = use == WS_READ ? actor : earlier.actor;
  bool has_reader = use == WS_READ || !earlier_wrote;
  const char *what =
      has_reader && writer >= races->warps && reader < races->warps
          ? "is read while an asynchronous copy or MMA may write it. Wait for that to end before reading, "
            "and "
            "finish reading before the next one starts"
      : has_reader && reader >= races->warps ? "is written while an asynchronous MMA or copy may read it. "
                                               "Let the write end before that starts, and "
                                               "wait for it before writing again"
      : has_reader
          ? "is read by one warp and written by another with no barrier between them"
          : "is written twice, by different warps or asynchronous operations, with no barrier between them";
  g_autofree char *message = g_strconcat(memory, " memory ", what, NULL);
  ws_hazard(warp, earlier.index, message);
}

/* A load that polls, or an atomic, may be how a kernel synchronises. What the word's last writer has done
 * since counts as known too, which can hide a race but not invent one. */
static void synchronise(WsEmuWarp *warp, const WordHistory *word) {
  WsRaces *races = races_of(warp);
  WsActing acting = current(races, warp);
  Touch write = word->write;
  if (write.is_atomic)
    join(races, acting.clock, clocks_of(races, word));
  else if (write.time && write.actor < races->warps)
    join(races, acting.clock, races->clocks + (size_t)write.actor * races->actors);
}

/* With `may_judge`, a store over another warp's is not reported: the index of that one is returned. */
static uint32_t touch(WsEmuWarp *warp, const char *memory, WordHistory *word, uint8_t bytes, WsUse use,
                      bool may_judge) {
  WsRaces *races = races_of(warp);
  WsActing acting = current(races, warp);
  const WsEmuOp *op = &warp->run->program->operations[warp->next - 1];
  bool polls = use == WS_READ && op->loop;
  if (use == WS_UPDATE ? word->write.is_atomic : polls)
    synchronise(warp, word);
  Touch now = {acting.clock[acting.actor], warp->next - 1, (uint16_t)acting.actor, bytes, use == WS_UPDATE};
  uint32_t overwritten = WS_NO_TARGET;
  if (conflicts(acting, word->write, bytes)) {
    if (may_judge && use == WS_WRITE && word->write.actor < races->warps)
      overwritten = word->write.index;
    else if (use != WS_READ || !word->write.is_atomic)
      report(warp, memory, word->write, true, use);
  }
  if (use == WS_READ) {
    if (word->reads[0].actor != now.actor)
      word->reads[1] = word->reads[0];
    word->reads[0] = polls ? (Touch){0} : now;
    return WS_NO_TARGET;
  }
  for (unsigned i = 0; i < 2 && use == WS_WRITE; i++)
    if (conflicts(acting, word->reads[i], bytes))
      report(warp, memory, word->reads[i], false, use);
  if (word->write.actor == now.actor && word->write.time == now.time)
    now.bytes |= word->write.bytes;
  word->write = now;
  if (use == WS_UPDATE)
    join(races, clocks_of(races, word), acting.clock);
  return overwritten;
}

static uint32_t touch_shared(WsEmuWarp *warp, uint32_t address, uint32_t bytes, WsUse use, bool may_judge) {
  WsRaces *races = races_of(warp);
  uint32_t offset = address & WS_SHARED_OFFSET_MASK, end = offset + bytes, overwritten = WS_NO_TARGET;
  /* The compiler's own code uses the reserved part, in ways of its own. */
  if (offset < WS_RESERVED_SHARED / 2 && warp->run->launch.arch >= 90)
    return WS_NO_TARGET;
  WordHistory *words = races->words + (size_t)(address >> WS_RANK_SHIFT) * races->cta_words;
  for (uint32_t at = offset, next; at < end; at = next) {
    next = MIN(end, (at | 3) + 1);
    uint32_t other =
        touch(warp, "shared", &words[at / 4], (uint8_t)(((1U << (next - at)) - 1) << at % 4), use, may_judge);
    overwritten = MIN(overwritten, other);
  }
  return overwritten;
}

void ws_races_shared(WsEmuWarp *warp, uint32_t address, uint32_t bytes, WsUse use) {
  if (races_of(warp))
    touch_shared(warp, address, bytes, use, false);
}

/* The lanes of a quarter are tracked in two halves, in place of a word's bytes. */
void ws_races_tensor_memory(WsEmuWarp *warp, uint32_t rank, uint32_t address, uint32_t columns, WsUse use) {
  WsRaces *races = races_of(warp);
  uint32_t lane = address >> 16, first = lane / WS_LANES * WS_TMEM_COLUMNS + (address & 0xffff);
  for (uint32_t i = 0; races && i < columns; i++)
    touch(warp, "tensor", &races->words[(size_t)rank * races->cta_words + races->shared_words + first + i],
          1U << lane / 16 % 2, use, false);
}

void ws_races_lanes(WsEmuWarp *warp, const WsEmuAccess *access, WsUse use) {
  WsRaces *races = races_of(warp);
  if (!races || (access->space != WS_SPACE_SHARED && access->space != WS_SPACE_CLUSTER))
    return;
  races->overwrite_bytes = access->bytes;
  WS_EACH_BIT(lane, access->lanes) {
    uint32_t address = (uint32_t)access->addresses[lane];
    address = access->space == WS_SPACE_SHARED ? ws_in_rank(address, warp->cta->rank) : address;
    uint32_t other = touch_shared(warp, address, access->bytes, use, true);
    if (other == WS_NO_TARGET)
      continue;
    Overwrite *overwrite = &races->overwrites[races->overwrite_count++];
    *overwrite = (Overwrite){.place = access->pointers[lane], .other = other};
    memcpy(overwrite->before, overwrite->place, access->bytes);
  }
}

void ws_races_stored(WsEmuWarp *warp) {
  WsRaces *races = races_of(warp);
  while (races && races->overwrite_count) {
    const Overwrite *overwrite = &races->overwrites[--races->overwrite_count];
    if (memcmp(overwrite->before, overwrite->place, races->overwrite_bytes) != 0)
      report(warp, "shared", (Touch){.index = overwrite->other}, true, WS_WRITE);
  }
}
