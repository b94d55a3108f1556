/* Brings L2's tags to where copies, and work that is not simulated, would have left them. No time passes.
 *
 * L1 filters nothing, and local memory is left out. Call between steps; the next one fails if the trace could
 * not be read. L2's traffic is added to `counters`. */
#pragma once

#include "generators/gemm/generator.h"
#include "sim/machine.h"
#include "sim/sampling/loops.h"

/* Tells of each line of global memory that a record accesses. */
typedef void WsLineVisitor(uint64_t line, unsigned sectors, void *data);
void ws_record_lines(const WsKernel *kernel, const WsRecord *record, WsLineVisitor *visit, void *data);

/* `count` CTAs from `first`. */
void ws_warm_l2(WsMachine *machine, const WsKernel *kernel, uint64_t first, uint64_t count,
                WsCounters *counters);
/* The same for the `gap` CTAs after the one that `lines` (WsMovingLine) are of, or the last of them that L2
 * could keep. */
void ws_warm_l2_by_lines(WsMachine *machine, const GArray *lines, uint64_t gap, WsCounters *counters);
/* Writes so many sectors at addresses that nothing else uses. */
void ws_warm_l2_by_writes(WsMachine *machine, uint64_t sectors, WsCounters *counters);
/* The rounds that are left out of one CTA. */
void ws_warm_l2_by_cut(WsMachine *machine, const WsKernel *kernel, const WsLoopCut *cut, uint64_t cta,
                       WsCounters *counters);
/* Leaves the range of a WS_COMMAND_COPY in L2, or its end if it is too long. */
void ws_warm_l2_by_copy(WsMachine *machine, const WsCommand *copy);

/* A generated GEMM's CTAs go along k together, and each panel that they share is read once by each partition.
 * Of work that is many times L2's size, only the end passes.
 *
 * Whole tiles, counted in CTAs from the start of a wave, given that `steps_after` steps of the next wave will
 * follow. All pass if that takes no more than `seconds`; returns whether they did. */
bool ws_warm_l2_by_tiles(WsMachine *machine, const WsGemmPlan *plan, uint64_t first, uint64_t count,
                         uint32_t steps_after, double seconds, WsCounters *counters);
/* The first `steps` steps of one wave. */
void ws_warm_l2_by_steps(WsMachine *machine, const WsGemmPlan *plan, uint64_t first, uint64_t count,
                         uint32_t steps, WsCounters *counters);

#define WS_MOST_UNWARMED 4

/* The last kernels that did not run in full. Their ends pass through L2 only once something could notice.
 * Start from zero. */
typedef struct {
  WsKernel *kernels[WS_MOST_UNWARMED]; /* the latest first */
  double lines[WS_MOST_UNWARMED];      /* that each brings into L2 */
} WsUnwarmed;

/* `runs_next`: the same kernel follows, and will miss its data however little that is. */
void ws_unwarmed_add(WsUnwarmed *unwarmed, const WsGpu *gpu, WsKernel *kernel, double lines, bool runs_next);
void ws_unwarmed_finish(WsUnwarmed *unwarmed, WsMachine *machine);
void ws_unwarmed_clear(WsUnwarmed *unwarmed);
