/* From a load that may be polling, a warp's records are held back until it changes memory. If it comes to the
 * same load again and reads the same values, with its registers unchanged or after a sleep, it is spinning:
 * the held passes are dropped and the lanes wait for one of the words that they read to change. A loop whose
 * registers keep changing may just as well be real work, so it is parked only after many passes, which stay.
 */
#include "tracer/emulator/polling.h"

#include "base/hash.h"

enum { MAX_HELD_WORDS = 1 << 14, MAX_WATCHES = 1024, FIRST_PATIENCE = 64, MAX_PATIENCE_DOUBLINGS = 12 };
enum { SECTOR_BYTES = 32, SETTLING_PASSES = 8 };

typedef struct {
  uint64_t sector; /* the key */
  uint64_t time;
  uint32_t count;
} Releases;

static void write_held(WsEmuWarp *warp) {
  GArray *held = warp->polling.held;
  const uint32_t *words = (const uint32_t *)(void *)held->data;
  for (unsigned at = 0; at < held->len; at += 3 + words[at + 2])
    ws_record(warp->recorder, words[at], words[at + 1], words[at + 2] ? &words[at + 3] : NULL, words[at + 2]);
  g_array_set_size(held, 0);
}

void ws_polling_flush(WsEmuWarp *warp) {
  write_held(warp);
  warp->polling.first = NULL;
}

void ws_polling_hold(WsEmuWarp *warp, uint32_t index, uint32_t mask) {
  WsPolling *polling = &warp->polling;
  const WsEmuRun *run = warp->run;
  if (!warp->recorder)
    return;
  g_array_append_vals(polling->held, ((uint32_t[]){index, mask, run->payload_words}), 3);
  g_array_append_vals(polling->held, run->payload, run->payload_words);
  /* Other warps count on this one's barriers, so a pass with one in it stays. */
  if (warp->run->program->instructions[index].op == WS_OP_BARRIER)
    write_held(warp);
  else if (polling->held->len > MAX_HELD_WORDS)
    ws_polling_flush(warp);
}

static uint64_t hash_state(const WsEmuWarp *warp) {
  uint64_t hash =
      ws_hash_bytes(warp->active, warp->registers, warp->run->program->register_rows * sizeof(WsLanes));
  hash = ws_hash_bytes(hash, warp->uniforms, sizeof warp->uniforms);
  return ws_hash_bytes(hash, warp->predicates, WS_PREDICATE_SINK * sizeof *warp->predicates);
}

/* Appends a watch on each word that the access reads, and returns a hash of them. */
static uint64_t watch_reads(GArray *watches, const WsEmuAccess *access) {
  WsWatch found[WS_LANES * 8];
  found[0] = (WsWatch){0};
  unsigned count = 0;
  const uint8_t *previous = NULL;
  WS_EACH_BIT(lane, access->lanes) {
    const uint8_t *place = access->pointers[lane];
    const uint32_t *word = (const uint32_t *)(const void *)(place - (uintptr_t)place % 4);
    for (unsigned i = 0; place != previous && i < (access->bytes + 3) / 4; i++)
      found[count++] = (WsWatch){word + i, UINT32_MAX, word[i]};
    previous = place;
  }
  g_array_append_vals(watches, found, count);
  return ws_hash_bytes(access->lanes, found, count * sizeof *found);
}

static uint32_t *patience_of(const WsEmuWarp *warp, const WsEmuOp *op) {
  return &warp->run->patience[op - warp->run->program->operations];
}

/* At the load that opens a pass, which has read the same as in the last. */
static bool should_wait(WsEmuWarp *warp, const WsEmuOp *op) {
  WsPolling *polling = &warp->polling;
  /* Registers settle within a few passes or never. */
  uint64_t state = ++polling->repeats < SETTLING_PASSES ? hash_state(warp) : polling->state_hash + 1;
  bool spins = polling->slept || state == polling->state_hash;
  polling->state_hash = state;
  if (spins)
    g_array_set_size(polling->held, 0);
  return spins || polling->repeats >= (uint32_t)FIRST_PATIENCE << *patience_of(warp, op);
}

bool ws_polling_read(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access) {
  WsPolling *polling = &warp->polling;
  if (!polling->held)
    polling->held = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  if (!polling->watches)
    polling->watches = g_array_new(FALSE, FALSE, sizeof(WsWatch));
  bool same_loop = polling->first && polling->first->loop == op->loop && polling->watches->len < MAX_WATCHES;
  unsigned earlier = polling->watches->len;
  uint64_t hash = watch_reads(polling->watches, access);
  if (same_loop && polling->first != op)
    return false;
  bool repeated = same_loop && hash == polling->read_hash;
  if (repeated && should_wait(warp, op)) {
    bool kept_passes = polling->held->len > 0;
    ws_polling_flush(warp);
    WsSplit *split = ws_retry_later(warp, WS_POLLING, (WsWatch){0});
    split->watches = g_steal_pointer(&polling->watches);
    split->argument = kept_passes;
    return true;
  }
  g_array_remove_range(polling->watches, 0, earlier);
  if (repeated)
    return false;
  *patience_of(warp, op) += warp->timed_out && *patience_of(warp, op) < MAX_PATIENCE_DOUBLINGS;
  /* What it read may have changed before the lanes were parked. */
  polling->waited |= same_loop && polling->repeats;
  write_held(warp);
  polling->first = op;
  polling->read_hash = hash;
  polling->state_hash = polling->repeats = 0;
  polling->slept = false;
  return false;
}

/* The count of the 8 bytes of shared memory that a lane accesses; NULL if the CTA keeps none. */
static uint32_t *shared_releases(const WsEmuWarp *warp, const WsEmuAccess *access, unsigned lane) {
  uint32_t address = (uint32_t)access->addresses[lane];
  const WsEmuCta *cta =
      access->space == WS_SPACE_CLUSTER ? &warp->cta->cluster->ctas[address >> WS_RANK_SHIFT] : warp->cta;
  bool counted = cta->releases && (access->space == WS_SPACE_SHARED || access->space == WS_SPACE_CLUSTER);
  return counted ? &cta->releases[(address & WS_SHARED_OFFSET_MASK) / 8] : NULL;
}

/* A record has one await, so where lanes read different words it is for the one released most often. */
static void await_shared(WsEmuWarp *warp, const WsEmuAccess *access, bool waited) {
  WsAwait await = {0};
  WS_EACH_BIT(lane, access->lanes) {
    const uint32_t *releases = shared_releases(warp, access, lane);
    uint32_t address = (uint32_t)access->addresses[lane] & ~7U;
    if (releases && *releases > await.releases &&
        (access->space == WS_SPACE_SHARED || address >> WS_RANK_SHIFT == warp->cta->rank))
      await = (WsAwait){{access->space == WS_SPACE_SHARED ? ws_in_rank(address, warp->cta->rank) : address},
                        *releases};
  }
  if (await.releases)
    ws_add_payload(warp, &await, sizeof await);
  else if (waited)
    ws_approximate(warp->run, WS_SHARED_SPIN);
}

static void release_shared(WsEmuWarp *warp, const WsEmuAccess *access) {
  const uint32_t *counted[WS_LANES];
  unsigned count = 0;
  WS_EACH_BIT(lane, access->lanes) {
    uint32_t *releases = shared_releases(warp, access, lane);
    unsigned i = 0;
    while (i < count && counted[i] != releases)
      i++;
    for (unsigned part = 0; releases && i == count && part < (access->bytes + 7) / 8; part++)
      releases[part]++;
    counted[count] = releases;
    count += i == count;
  }
}

void ws_polling_await(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access) {
  WsEmuRun *run = warp->run;
  bool waited = op->loop && warp->polling.waited;
  warp->polling.waited &= !op->loop;
  /* A compare-and-swap that succeeds at once has waited for nothing. */
  if (access->space != WS_SPACE_GLOBAL && (waited || op->awaits))
    await_shared(warp, access, waited);
  if (!run->releases || access->space != WS_SPACE_GLOBAL || !(op->awaits || waited))
    return;
  const Releases *latest = NULL;
  WS_EACH_BIT(lane, access->lanes) {
    uint64_t sector = access->addresses[lane] / SECTOR_BYTES * SECTOR_BYTES;
    const Releases *releases = g_hash_table_lookup(run->releases, &sector);
    if (releases && (!latest || releases->time > latest->time))
      latest = releases;
  }
  if (!latest)
    return;
  warp->cta->cluster->has_polled = true;
  ws_add_payload(warp, &(WsAwait){ws_address_of(latest->sector), latest->count}, sizeof(WsAwait));
}

/* If a cluster that has passed a grid-wide barrier ran on to the next before the others had looked, they
 * would seem to have awaited that arrival too. */
bool ws_polling_defers(WsEmuWarp *warp, const WsEmuAccess *access) {
  WsEmuCluster *cluster = warp->cta->cluster;
  if (!cluster->has_polled || access->space != WS_SPACE_GLOBAL || warp->run->running->len < 2)
    return false;
  cluster->turn_is_over = warp->unrecorded = true;
  warp->next--;
  return true;
}

void ws_polling_release(WsEmuWarp *warp, const WsEmuAccess *access) {
  WsEmuRun *run = warp->run;
  if (access->space != WS_SPACE_GLOBAL && warp->cta->releases)
    release_shared(warp, access);
  if (!run->releases || access->space != WS_SPACE_GLOBAL)
    return;
  WS_EACH_BIT(lane, access->lanes) {
    uint64_t sector = access->addresses[lane] / SECTOR_BYTES * SECTOR_BYTES;
    Releases *releases = g_hash_table_lookup(run->releases, &sector);
    if (!releases) {
      releases = g_memdup2(&(Releases){.sector = sector}, sizeof *releases);
      g_hash_table_add(run->releases, releases);
    }
    releases->count += releases->time != run->executed;
    releases->time = run->executed;
  }
}
