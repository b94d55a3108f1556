#include "sim/explain/limits.h"

#include "sim/explain/figures.h"
#include "sim/explain/resources.h"

#include <math.h>

/* A unit less busy than this, or a cost with a smaller share of the time than that, is not tried. */
#define NOTICEABLE_LOAD 0.2
#define NOTICEABLE_SHARE 0.02

#define UNIT(name) (1ULL << WS_UNIT_##name)
#define STALL(name) (1U << WS_STALL_##name)
G_STATIC_ASSERT(WS_UNIT_COUNT <= 64 && WS_STALL_COUNT <= 32);

static const struct {
  const char *name, *lifted;
  const char *doubled; /* for ws_resources_double() */
  const char *remedy;
  uint64_t units;
  uint32_t stalls, removed; /* WS_LIFT_* */
} limits[WS_LIMIT_COUNT] = {
    [WS_LIMIT_CONFLICTS] =
        {"bank_conflicts", "no bank conflicts", "",
         "Swizzle or pad the tiles in shared memory, so that a warp's lanes use different banks.",
         .removed = WS_LIFT_CONFLICTS},
    [WS_LIMIT_LATENCY] =
        {"latency", "a quarter of the memory latency",
         "memory latency,memory latency,/tma.latency,/tma.latency",
         "Pipeline the loads: ask for data earlier, with more stages or more loads in flight for each warp.",
         .stalls = STALL(long_scoreboard) | STALL(lg_throttle) | STALL(membar) | STALL(drain)},
    [WS_LIMIT_BARRIERS] = {"barriers", "no waiting at CTA barriers", "",
                           "Synchronise less: use fewer CTA barriers, even out the work between them, or "
                           "specialise the warps and let mbarriers order them.",
                           UNIT(barrier), STALL(barrier), WS_LIFT_BARRIERS},
    [WS_LIMIT_EPILOGUE] = {"epilogue", "an epilogue that moves no data", "",
                           "Overlap the epilogue with the next tile's main loop, in a persistent kernel with "
                           "two accumulators, and store whole lines, as TMA does.",
                           .removed = WS_LIFT_OUTPUT},
    [WS_LIMIT_OCCUPANCY] =
        {"occupancy", "twice the CTAs on an SM", "resident warps,TMEM size",
         "Give each SM more warps or more independent instructions, to hide each other's waits.",
         .stalls = STALL(wait) | STALL(short_scoreboard) | STALL(branch_resolving) | STALL(sleeping)},
    [WS_LIMIT_TAIL] = {"tail", "whole waves", "",
                       "Even out the last wave: choose a tile or a grid that makes whole waves, or split the "
                       "last tiles among all SMs (Stream-K)."},
    [WS_LIMIT_LAUNCH] = {"launch", "a quarter of the launch cost",
                         "launch cost,launch cost,/launch.warp_interval,/launch.warp_interval",
                         "Put more work into each launch and each CTA: fuse or batch kernels.",
                         UNIT(dispatch) | UNIT(warp_launch)},
    [WS_LIMIT_SHARED] = {"shared_memory", "twice the shared memory bandwidth", "shared memory banks",
                         "Read shared memory less: keep larger tiles in each warp's registers.",
                         UNIT(shared)},
    [WS_LIMIT_SHARED_LOADS] = {"shared_loads", "half the loads from shared memory", "",
                               "Load less from shared memory: give each thread a larger tile in registers, "
                               "and use wider loads (128 bits a lane, ldmatrix.x4).",
                               .removed = WS_LIFT_SHARED_LOADS},
    [WS_LIMIT_ACCESSES] = {"load_store", "twice the load/store rate", "load/store rate",
                           "Use fewer and wider loads and stores (128 bits a lane, ldmatrix.x4).",
                           UNIT(lsu) | UNIT(tags) | UNIT(mio_bus), STALL(mio_throttle)},
    [WS_LIMIT_TMA] = {"tma", "twice the TMA rate", "TMA rate",
                      "Give TMA fewer and wider boxes, with swizzled rows of 128 bytes.",
                      UNIT(tma) | UNIT(tma_start)},
    [WS_LIMIT_L2] = {"l2", "twice the bandwidth between L2 and the SMs",
                     "interconnect,L2 bandwidth,requests in flight",
                     "Move less between L2 and the SMs: use larger tiles, reuse data in shared memory, or "
                     "multicast within a cluster.",
                     UNIT(sm_read) | UNIT(sm_write) | UNIT(gpc_read) | UNIT(gpc_write) | UNIT(l2) |
                         UNIT(l2_write) | UNIT(fabric) | UNIT(l2_atomic) | UNIT(l1_misses) | UNIT(l1_writes) |
                         UNIT(tma_lines) | UNIT(l2_misses)},
    [WS_LIMIT_DRAM] = {"dram", "twice the DRAM bandwidth", "DRAM bandwidth",
                       "Move fewer bytes to and from DRAM: use a narrower type, fuse kernels, or order the "
                       "work so that L2 keeps what is reused.",
                       UNIT(dram) | UNIT(dram_activate) | UNIT(dram_bank) | UNIT(dram_bank_group)},
    [WS_LIMIT_ISSUE] = {"issue", "twice the schedulers and lanes", "sm.schedulers,arithmetic lanes",
                        "Issue fewer instructions: unroll loops, hoist address arithmetic, and give each "
                        "thread more elements.",
                        UNIT(issue) | UNIT(branch) | UNIT(uniform), STALL(not_selected)},
    [WS_LIMIT_ARITHMETIC] = {"arithmetic", "twice the arithmetic lanes", "arithmetic lanes",
                             "Do less in the busiest arithmetic pipe: use a narrower type, cheaper functions "
                             "or the tensor cores.",
                             UNIT(fp32) | UNIT(imad) | UNIT(fp16) | UNIT(alu) | UNIT(fp64) | UNIT(sfu),
                             STALL(math_pipe_throttle)},
    [WS_LIMIT_TENSOR] = {"tensor", "twice the tensor rate", "tensor rate",
                         "Only less work for the tensor cores helps: a narrower type, sparsity, or full-size "
                         "instruction shapes.",
                         UNIT(tensor) | UNIT(mma_issue), STALL(gmma)},
};

const char *ws_limit_name(WsLimit limit) {
  return limits[limit].name;
}

const char *ws_limit_lifted(WsLimit limit) {
  return limits[limit].lifted;
}

static WsUnit busiest_of(WsLimit limit, const WsGpu *gpu, const WsKernelResult *kernel) {
  WsUnit busiest = (WsUnit)__builtin_ctzll(limits[limit].units);
  for (WsUnit unit = busiest; unit < WS_UNIT_COUNT; unit++)
    if (limits[limit].units >> unit & 1 &&
        ws_unit_load(gpu, kernel, unit) > ws_unit_load(gpu, kernel, busiest))
      busiest = unit;
  return busiest;
}

bool ws_limit_may_matter(WsLimit limit, const WsGpu *gpu, const WsKernelResult *kernel) {
  const WsCounters *counters = &kernel->counters;
  WsWaves waves = ws_waves(gpu, kernel);
  switch (limit) {
  case WS_LIMIT_CONFLICTS:
    return (double)counters->shared_bank_conflicts > NOTICEABLE_SHARE * (double)counters->sm_active_cycles;
  case WS_LIMIT_LATENCY: return counters->l2_read_sectors || counters->l2_atomic_sectors;
  case WS_LIMIT_BARRIERS:
    return counters->busy_ticks[WS_UNIT_barrier] &&
           (double)counters->warp_stalls[WS_STALL_barrier] > NOTICEABLE_SHARE * (double)counters->warp_cycles;
  case WS_LIMIT_EPILOGUE: return counters->tensor_fmas && counters->l2_write_sectors;
  case WS_LIMIT_SHARED_LOADS:
    return (double)counters->shared_wavefronts > NOTICEABLE_LOAD / 2 * (double)counters->sm_active_cycles;
  case WS_LIMIT_OCCUPANCY: return waves.count > 1;
  case WS_LIMIT_TAIL: return waves.count > 1 && waves.count < (1 - NOTICEABLE_SHARE) * ceil(waves.count);
  case WS_LIMIT_LAUNCH:
    if ((double)kernel->launch_cycles > NOTICEABLE_LOAD * (double)kernel->cycles)
      return true;
    break;
  case WS_LIMIT_ISSUE:
    /* A warpgroup's MMAs need its warps on the four schedulers. */
    if (counters->tensor_operand_wavefronts)
      return false;
    break;
  default: break;
  }
  /* The share of the SMs that have work is what such a load can reach. */
  WsUnit unit = busiest_of(limit, gpu, kernel);
  return ws_unit_load(gpu, kernel, unit) > NOTICEABLE_LOAD * (ws_unit_is_in_sm(unit) ? 1 - waves.idle : 1);
}

/* Adds just enough SMs for the last wave's CTAs to join the earlier waves. The time counts as if the GPU's
 * own SMs had done the work of the added ones too. */
static double lift_tail(WsGpu *gpu, const WsKernelResult *kernel) {
  uint32_t own = gpu->sm.count;
  double whole = floor(ws_waves(gpu, kernel).count);
  while (ws_waves(gpu, kernel).count > whole && gpu->sm.count < 2 * own)
    gpu->sm.count++;
  return (double)gpu->sm.count / own;
}

double ws_limit_lift(WsLimit limit, WsGpu *gpu, const WsKernelResult *kernel) {
  gpu->lifted = limits[limit].removed;
  double factor = limit == WS_LIMIT_TAIL ? lift_tail(gpu, kernel) : 1;
  bool needs_room = limit == WS_LIMIT_OCCUPANCY && kernel->launch.shared_bytes;
  return ws_resources_double(limits[limit].doubled, gpu, NULL) &&
                 (!needs_room || ws_resources_double("L1 and shared", gpu, NULL)) && ws_gpu_check(gpu, NULL)
             ? factor
             : 0;
}

/* A request moves at most one row of a box. */
static bool has_narrow_boxes(const WsGpu *gpu, const WsCounters *counters) {
  double requests = (double)counters->busy_ticks[WS_UNIT_tma] / WS_TICKS_PER_CYCLE / gpu->tma.line_interval;
  return (double)(counters->tma_read_sectors + counters->tma_write_sectors) < 1.5 * requests;
}

static bool loads_and_multiplies_in_one_warp(const WsKernelResult *kernel) {
  const WsWaits *waits = kernel->detail ? kernel->detail->waits : NULL;
  for (uint32_t i = 0; waits && i < waits->warp_count; i++) {
    uint64_t ops = waits->warps[i].ops;
    if (ops >> WS_OP_TMA_LOAD & 1 && (ops >> WS_OP_TC_MMA | ops >> WS_OP_WGMMA) & 1)
      return true;
  }
  return false;
}

const char *ws_limit_remedy(WsLimit limit, const WsGpu *gpu, const WsKernelResult *kernel) {
  const WsCounters *counters = &kernel->counters;
  bool unpaired = gpu->tcgen05.enabled && counters->tensor_operand_wavefronts &&
                  ws_dim3_volume(kernel->launch.cluster) < 2;
  if ((limit == WS_LIMIT_LATENCY || limit == WS_LIMIT_L2) && has_narrow_boxes(gpu, counters))
    return limits[WS_LIMIT_TMA].remedy;
  if (limit == WS_LIMIT_LATENCY && loads_and_multiplies_in_one_warp(kernel))
    return "Pipeline the loads over more stages, and specialise the warps: one to issue TMA loads, another "
           "the MMAs.";
  if (unpaired && (limit == WS_LIMIT_SHARED || limit == WS_LIMIT_L2))
    return "Pair the CTAs (cta_group::2): each SM then takes in and reads from shared memory only half of B.";
  if (limit == WS_LIMIT_L2 && busiest_of(limit, gpu, kernel) == WS_UNIT_l2_atomic)
    return "Use fewer global atomics: reduce within each warp and CTA first.";
  if (limit == WS_LIMIT_ACCESSES && busiest_of(limit, gpu, kernel) == WS_UNIT_tags)
    return "Coalesce global accesses, so that a warp's lanes touch fewer lines.";
  bool mostly_l1 =
      counters->l1_read_sectors / 4 > counters->shared_wavefronts + counters->tensor_operand_wavefronts;
  if (limit == WS_LIMIT_LATENCY && mostly_l1 && 4 * counters->l1_read_hits > 3 * counters->l1_read_sectors)
    return "Most loads fetch what the SM has loaded before: stage each tile once in shared memory, ahead of "
           "its use.";
  if (limit == WS_LIMIT_SHARED && mostly_l1)
    return "Load less through L1: coalesce global accesses, and reuse values in registers and shared memory.";
  if (limit == WS_LIMIT_OCCUPANCY && g_strcmp0(kernel->occupancy.limit, "shared memory") == 0)
    return "Use less shared memory, so that more CTAs fit on an SM and hide each other's waits.";
  if (limit == WS_LIMIT_OCCUPANCY && g_strcmp0(kernel->occupancy.limit, "registers") == 0)
    return "Use fewer registers, so that more CTAs fit on an SM and hide each other's waits.";
  if (limit == WS_LIMIT_OCCUPANCY && g_strcmp0(kernel->occupancy.limit, "CTA slots") == 0)
    return "Use larger CTAs, so that an SM holds more warps to hide each other's waits.";
  return limits[limit].remedy;
}

WsLimit ws_limit_of_unit(WsUnit unit, const WsKernelResult *kernel) {
  WsLimit limit = 0;
  while (limit < WS_LIMIT_COUNT && !(limits[limit].units >> unit & 1))
    limit++;
  const WsCounters *counters = &kernel->counters;
  bool conflicts = 4 * ws_ticks(counters->shared_bank_conflicts) > counters->busy_ticks[WS_UNIT_shared];
  return conflicts && (unit == WS_UNIT_shared || unit == WS_UNIT_mio_bus) ? WS_LIMIT_CONFLICTS : limit;
}

WsLimit ws_limit_of_stall(WsStall stall) {
  WsLimit limit = 0;
  while (limit < WS_LIMIT_COUNT && !(limits[limit].stalls >> stall & 1))
    limit++;
  return limit;
}
