/* The inside of a sampler: sampler.c follows the kernel as it runs, and extend.c works out the result. */
#pragma once

#include "sim/sampling/intervals.h"
#include "sim/sampling/loops.h"
#include "sim/sampling/pace.h"
#include "sim/sampling/sampler.h"
#include "sim/sampling/work.h"

/* Units that run, as the kernel numbers them, and the gap after them. */
typedef struct {
  uint64_t first, count, gap;
  uint64_t from, to;        /* the part that is measured, counted among the units that run */
  WsSampleInterval warming; /* of the gap of a persistent kernel, which comes before the interval has ended */
} KeptRange;

struct WsSampler {
  WsSampledWork work;
  const WsGpu *gpu;
  WsKernel *shortened;
  double effort, spare_seconds;
  GArray *ranges;                  /* KeptRange */
  GArray *intervals;               /* WsSampleInterval, one for each range that has ended and was measured */
  unsigned range;                  /* that is running */
  uint64_t before;                 /* the units of earlier ranges */
  uint64_t next_unit, next_warmed; /* among those that run: the first that has not been reached, and the first
                                      wave not warmed */
  WsSampleInterval totals;         /* where the present interval began */
  uint64_t warmed_lines;
  double warmed_dirty_sectors;
  bool settled, complete, warm_up; /* L2 no longer changes in kind; all that was left out passed through it */
  uint32_t rounds;                 /* that a unit keeps; 0 for all */
  WsLoopProgress progress;
  WsLoopCut cut;
  WsPace *pace;
};

static inline KeptRange *range_at(const WsSampler *sampler, unsigned index) {
  return &g_array_index(sampler->ranges, KeptRange, index);
}

static inline uint64_t kept_units(const WsSampler *sampler) {
  uint64_t units = 0;
  for (guint i = 0; i < sampler->ranges->len; i++)
    units += range_at(sampler, i)->count;
  return units;
}

/* The kernel's number of a unit that runs. */
static inline uint64_t unit_at(const WsSampler *sampler, uint64_t kept) {
  unsigned index = 0;
  for (; index + 1 < sampler->ranges->len && kept >= range_at(sampler, index)->count; index++)
    kept -= range_at(sampler, index)->count;
  return range_at(sampler, index)->first + kept;
}
