/* What the modelled hardware counts, declared once: X(name, help). */
#pragma once

#include "base/port.h"

// clang-format off
/* Nsight Compute's warp states. */
#define WS_STALLS(X) \
  X(selected, "issuing an instruction") \
  X(barrier, "waiting for other warps at a barrier") \
  X(branch_resolving, "waiting for a branch target") \
  X(dispatch_stall, "waiting for a register bank") \
  X(drain, "exited, and waiting for its stores") \
  X(gmma, "waiting for the asynchronous tensor core") \
  X(imc_miss, "waiting for a constant cache miss") \
  X(lg_throttle, "waiting for room in the queue of global memory instructions") \
  X(long_scoreboard, "waiting for global memory or an mbarrier") \
  X(math_pipe_throttle, "waiting for its execution pipeline, which is busy") \
  X(membar, "waiting at a memory fence") \
  X(mio_throttle, "waiting for room in the queue of shared memory instructions") \
  X(no_instruction, "waiting for an instruction fetch") \
  X(not_selected, "ready, but another warp was chosen") \
  X(short_scoreboard, "waiting for shared memory or a special function") \
  X(sleeping, "asleep, or waiting for registers or TMEM") \
  X(wait, "waiting for a fixed-latency result")

/* X(name, how many there are, help). */
#define WS_UNITS(X) \
  X(issue, SUB_CORE, "instruction issue") \
  X(fp32, SUB_CORE, "FP32 pipe") \
  X(imad, SUB_CORE, "integer multiply pipe") \
  X(fp16, SUB_CORE, "FP16 pipe") \
  X(alu, SUB_CORE, "integer and logic pipe") \
  X(fp64, SUB_CORE, "FP64 pipe") \
  X(sfu, SUB_CORE, "special function unit") \
  X(uniform, SUB_CORE, "uniform pipe") \
  X(branch, SUB_CORE, "branch unit") \
  X(tensor, SUB_CORE, "tensor cores") \
  X(lsu, SM, "load/store unit") \
  X(tags, SM, "L1 tags") \
  X(shared, SM, "shared memory and L1 data port") \
  X(tma, SM, "TMA unit") \
  X(tmem, SM, "TMEM load and store port") \
  X(sm_read, SM, "links into the SMs") \
  X(sm_write, SM, "links out of the SMs") \
  X(gpc_read, GPC, "links into the GPCs") \
  X(gpc_write, GPC, "links out of the GPCs") \
  X(l2, SLICE, "L2 slices") \
  X(l2_write, SLICE, "L2 slices' write ports") \
  X(fabric, SLICE, "links between the L2 partitions") \
  X(dram, CHANNEL, "DRAM channels") \
  X(l2_atomic, SLICE, "L2 slices' atomic units") \
  X(dram_activate, CHANNEL, "DRAM channels' rate of opening rows") \
  X(dram_bank, CHANNEL, "DRAM banks' row cycles") \
  X(texture, SM, "texture unit") \
  X(host_read, GPU, "link from the host") \
  X(host_write, GPU, "link to the host") \
  X(dram_bank_group, CHANNEL, "DRAM bank groups") \
  X(mma_issue, SUB_CORE, "tensor cores, held for mma.min_interval by small shapes") \
  X(mio_bus, SUB_CORE, "sub-cores' buses to the load/store unit") \
  X(barrier, SM, "barrier unit") \
  X(constant, SM, "constant cache") \
  X(tma_start, SM, "TMA unit's rate of starting transfers") \
  X(warp_launch, SM, "setting up of warps") \
  X(dispatch, GPU, "work distributor") \
  /* These are busy while they are full and keep a request waiting. */ \
  X(l1_misses, SM, "L1's MSHRs (l1.misses)") \
  X(l1_writes, SM, "writes in flight from an SM (l1.writes)") \
  X(tma_lines, SM, "requests in flight from a TMA unit (tma.lines_in_flight)") \
  X(l2_misses, SLICE, "L2's MSHRs (l2.misses)")
#define WS_FIRST_QUEUE_UNIT WS_UNIT_l1_misses

/* A sector is 32 bytes. */
#define WS_COUNTERS(X) \
  X(warp_instructions, "warp instructions issued, those with no active lane included") \
  X(thread_instructions, "active lanes, summed over warp instructions") \
  X(ctas, "CTAs run") \
  X(sm_active_cycles, "cycles with a resident warp, summed over SMs") \
  X(active_slots, "cycles with a resident warp, summed over schedulers; slot_stalls add up to it") \
  X(warp_cycles, "resident cycles, summed over warps") \
  X(fp32_operations, "FP32 lane operations") \
  X(fp64_operations, "FP64 lane operations") \
  X(tensor_fmas, "tensor-core multiply-adds, dense-equivalent") \
  X(tensor_operand_wavefronts, "shared memory cycles spent on wgmma and tcgen05 operands") \
  X(shared_wavefronts, "shared memory cycles spent on loads, stores, atomics and shuffles") \
  X(shared_bank_conflicts, "those beyond what the accesses would take without conflicts") \
  X(l1_read_sectors, "sectors that loads asked of L1") \
  X(l1_read_hits, "those present or already on their way") \
  X(l1_read_pending_hits, "hits that were still on their way") \
  X(l1_write_sectors, "sectors that stores and atomics sent through L1") \
  X(l1_write_hits, "those that L1 held") \
  X(tma_read_sectors, "sectors that TMA units asked for") \
  X(tma_write_sectors, "sectors that TMA units stored or reduced") \
  X(multicast_sectors, "extra copies delivered by multicast") \
  X(cluster_sectors, "sectors moved between the shared memories of a cluster") \
  X(merged_sectors, "read sectors that joined another SM's request in their GPC") \
  X(l2_read_sectors, "sectors that SMs read from L2") \
  X(l2_read_sector_hits, "those present or on their way in the first slice asked") \
  X(l2_write_sectors, "sectors that SMs wrote to L2") \
  X(l2_write_sector_hits, "those whose line was present") \
  X(l2_atomic_sectors, "sectors updated by atomics in L2") \
  X(l2_code_sectors, "sectors read from L2 for instructions and constants") \
  X(l2_allocations, "lines taken into L2, copies in the other partition included") \
  X(l2_fabric_sectors, "sectors that crossed between the L2 partitions") \
  X(dram_read_sectors, "sectors read from DRAM") \
  X(dram_write_sectors, "sectors written to DRAM") \
  X(dram_row_hits, "DRAM accesses to an open row") \
  X(dram_row_misses, "DRAM accesses that opened a row") \
  X(dram_read_queue_cycles, "cycles that reads waited for a DRAM channel, summed over reads") \
  X(l2_misses_held, "L2 misses that had to wait for an MSHR") \
  X(l2_early_writebacks, "sectors written to DRAM while their line stayed in L2") \
  X(l2_partial_fills, "sectors read from DRAM to complete partly written ones") \
  X(l1_merged_writes, "written sectors that merged with an earlier store's in the write buffer") \
  X(host_read_sectors, "sectors that kernels read from the host's memory") \
  X(host_write_sectors, "sectors that kernels wrote to the host's memory") \
  X(l1_prefetched_sectors, "sectors that L1's prefetcher asked for") \
  X(l1_prefetch_hits, "those that a load then read") \
  X(l2_prefetched_sectors, "sectors that L2's prefetcher brought in") \
  X(l1_miss_cycles, "cycles that L1's MSHRs were in use, summed over them") \
  X(l2_miss_cycles, "the same for L2's") \
  X(tensor_fma_bits, "tensor-core multiply-adds times the width of their inputs, halved for sparse ones") \
  X(instruction_misses, "lines that missed an SM's instruction cache") \
  X(constant_misses, "lines that missed an SM's constant cache") \
  X(fp32_fmas, "those FP32 lane operations that are multiply-adds") \
  X(fp64_fmas, "the same for FP64") \
  X(fp16_flops, "half-precision additions and multiplications outside the tensor cores")
// clang-format on

#define WS_STALL_ENUM(name, help) WS_STALL_##name,
typedef enum { WS_STALLS(WS_STALL_ENUM) WS_STALL_COUNT } WsStall;

#define WS_UNIT_ENUM(name, scope, help) WS_UNIT_##name,
typedef enum { WS_UNITS(WS_UNIT_ENUM) WS_UNIT_COUNT } WsUnit;

#define WS_MAX_MECHANISM_COUNTERS 16

/* Latencies are counted in four bins for each doubling from 16 cycles up; the first and the last are open. */
#define WS_LATENCY_BINS 48

static inline unsigned ws_latency_bin(uint64_t cycles) {
  cycles = cycles < 16 ? 16 : cycles > UINT16_MAX ? UINT16_MAX : cycles;
  unsigned doublings = 59 - (unsigned)__builtin_clzll(cycles);
  return 4 * doublings + (unsigned)(cycles >> (doublings + 2) & 3);
}

static inline uint64_t ws_latency_bin_start(unsigned bin) {
  return (4ULL + bin % 4) << (bin / 4 + 2);
}

#define WS_COUNTER_FIELD(name, help) uint64_t name;

/* Nothing but uint64_t, so that sets of counters can be added as arrays. */
typedef struct {
  WS_COUNTERS(WS_COUNTER_FIELD)
  uint64_t busy_ticks[WS_UNIT_COUNT];       /* summed over the unit's instances */
  uint64_t warp_stalls[WS_STALL_COUNT];     /* warp-cycles in each state; they add up to `warp_cycles` */
  uint64_t slot_stalls[WS_STALL_COUNT];     /* issue slots, by what held up the warp that issued next */
  uint64_t l2_dirtied_sectors;              /* clean ones that were written; for sampling, and not reported */
  uint64_t load_latencies[WS_LATENCY_BINS]; /* of loads from global or local memory, from their issue */
  uint64_t mechanisms[WS_MAX_MECHANISM_COUNTERS]; /* see ws_mechanism_counter_names() */
} WsCounters;

/* A stored call may name a problem that no GPU could hold, and whose counts no integer does. */
static inline uint64_t ws_count_of(double count) {
  return count < 0x1p63 ? (uint64_t)count : 1ULL << 63;
}

/* An instruction counts for one unit, and those that count for mma_issue hold the tensor cores too. */
static inline uint64_t ws_unit_ticks(const uint64_t busy_ticks[WS_UNIT_COUNT], WsUnit unit) {
  return busy_ticks[unit] + (unit == WS_UNIT_tensor ? busy_ticks[WS_UNIT_mma_issue] : 0);
}

typedef struct {
  uint64_t warp_stalls[WS_STALL_COUNT]; /* before this instruction; `selected` counts its executions */
  uint64_t lost_slots;                  /* issue slots that went unused just before it */
} WsInstructionCounters;

typedef struct {
  uint64_t warps, lanes;
} WsIssueCount;

typedef struct WsWaits WsWaits;

/* One host thread's counts for one running kernel. Sums do not depend on which thread counted what. */
typedef struct {
  WsCounters counters;
  WsIssueCount *issues;                /* what `counters` lacks: see WsStepCost */
  WsInstructionCounters *instructions; /* NULL unless asked for */
  WsWaits *waits;                      /* likewise; see sm_models/waits.h */
} WsTally;
