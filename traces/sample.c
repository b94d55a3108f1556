#include "traces/sample.h"

#include "base/hash.h"
#include "hardware/occupancy.h"

/* Warp instructions that a kernel's sample aims for, which take about a second to simulate. */
#define SAMPLE_INSTRUCTIONS 6e6
/* It may take so many for AMPLE_WAVES: the first waves run in step, and L2 is not yet full in them. */
#define MOST_SAMPLE_INSTRUCTIONS 18e6
/* The first two waves fill the GPU and settle its queues, and the last shows how the kernel ends. */
enum {
  LEAD_WAVES = 2,
  AMPLE_WAVES = 7,
  SHORTEST_INTERVAL_WAVES = 2,
  USUAL_INTERVAL_WAVES = 4,
  MOST_SAMPLED_WAVES = 72
};
/* The first launch of a kind meets cold caches, so it is the second that stands for the rest. */
enum { RECORDED_LAUNCHES = 2 };

uint64_t ws_sample_wave(const WsGpu *gpu, const WsLaunch *launch) {
  WsCtaNeeds needs = {(uint32_t)ws_dim3_volume(launch->block), launch->registers, launch->shared_bytes,
                      launch->carveout_percent, launch->barriers};
  WsOccupancy occupancy;
  uint32_t cluster = (uint32_t)ws_dim3_volume(launch->cluster);
  if (!ws_occupancy(gpu, &needs, &occupancy, NULL))
    return 0;
  return (uint64_t)ws_resident_clusters(gpu, occupancy.ctas, cluster) * cluster;
}

unsigned ws_sample_waves(uint64_t cta_count, uint64_t wave, uint64_t affordable, uint64_t settling,
                         WsCtaRange ranges[WS_MAX_CTA_RANGES]) {
  /* Whole waves are left out, so that the last is as full as in the whole kernel. */
  uint64_t waves = (cta_count + wave - 1) / wave,
           least = MAX(2 * settling, LEAD_WAVES + (affordable >= AMPLE_WAVES));
  uint64_t kept = CLAMP(affordable, least + 1, MOST_SAMPLED_WAVES);
  uint64_t tail = kept > least + 1 ? 2 : 1, spare = kept - least - tail;
  /* Each jump upsets the balance of the DRAM channels for about a wave, so a few long intervals do better
   * than many short ones. */
  uint64_t intervals =
      MIN(MAX(spare / USUAL_INTERVAL_WAVES, MIN(spare / SHORTEST_INTERVAL_WAVES, 2)), WS_MAX_CTA_RANGES - 2);
  uint64_t length = intervals ? spare / intervals : 0, lead = kept - tail - intervals * length;
  ranges[0] = (WsCtaRange){0, cta_count};
  if (waves <= kept + intervals)
    return 1;
  ranges[0].count = lead * wave;
  for (uint64_t i = 1; i <= intervals + 1; i++) {
    uint64_t first = (lead + (i - 1) * length + (waves - kept) * i / (intervals + 1)) * wave;
    ranges[i] = (WsCtaRange){first, i <= intervals ? length * wave : cta_count - first};
  }
  return (unsigned)intervals + 2;
}

unsigned ws_sample_ctas(const WsGpu *gpu, const WsLaunch *launch, uint64_t cta_count, double cta_instructions,
                        WsCtaRange ranges[WS_MAX_CTA_RANGES]) {
  uint64_t wave = ws_sample_wave(gpu, launch);
  ranges[0] = (WsCtaRange){0, cta_count};
  double each = MAX(cta_instructions * (double)wave, 1),
         affordable = MAX(SAMPLE_INSTRUCTIONS / each, MIN(MOST_SAMPLE_INSTRUCTIONS / each, AMPLE_WAVES));
  return wave ? ws_sample_waves(cta_count, wave, (uint64_t)affordable, 1, ranges) : 1;
}

typedef struct {
  uint64_t key;
  uint32_t seen, last_recorded;
} LaunchKind;

struct WsLaunchHistory {
  GHashTable *kinds;
};

WsLaunchHistory *ws_launch_history_new(void) {
  WsLaunchHistory *history = g_new(WsLaunchHistory, 1);
  history->kinds = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  return history;
}

void ws_launch_history_free(WsLaunchHistory *history) {
  g_hash_table_unref(history->kinds);
  g_free(history);
}

uint32_t ws_launch_history_add(WsLaunchHistory *history, const WsLaunch *launch, uint64_t signature) {
  const WsDim3 shape[] = {launch->grid, launch->block, launch->cluster, {launch->shared_bytes}};
  uint64_t key =
      ws_hash_bytes(ws_hash_bytes(signature, launch->name, strlen(launch->name)), shape, sizeof shape);
  LaunchKind *kind = g_hash_table_lookup(history->kinds, &key);
  if (!kind) {
    kind = g_memdup2(&(LaunchKind){key}, sizeof *kind);
    g_hash_table_add(history->kinds, kind);
  }
  if (kind->seen == RECORDED_LAUNCHES)
    return kind->last_recorded;
  kind->seen++;
  kind->last_recorded = launch->id;
  return 0;
}
