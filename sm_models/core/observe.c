#include "sm_models/core/observe.h"

#include "base/error.h"

void ws_sm_fail(WsSm *sm, const WsWarp *warp, const char *format, ...) {
  if (sm->error)
    return;
  va_list arguments;
  va_start(arguments, format);
  sm->error = g_error_new_valist(WS_ERROR, WS_ERROR_INPUT, format, arguments);
  va_end(arguments);
  if (warp == sm->issuing)
    g_prefix_error(&sm->error, "warp %u at 0x%x, \"%s\": ", warp->number, ws_instruction_of(warp)->pc,
                   ws_instruction_of(warp)->text);
  const WsLaunch *launch = &warp->program->kernel->launch;
  g_prefix_error(&sm->error, "%s%skernel %.200s, CTA %" G_GUINT64_FORMAT ": ",
                 launch->origin ? launch->origin : "", launch->origin ? ": " : "", launch->name,
                 warp->cta->number);
}

void ws_sm_mark(const WsSm *sm, const WsProgram *program, WsSpan span) {
  if (program->timeline && program->timeline_sm == sm->index &&
      program->timeline->len < program->timeline_limit)
    g_array_append_val(program->timeline, span);
}

void ws_warp_mark(const WsSm *sm, const WsWarp *warp, WsSpanKind kind, uint64_t start, uint64_t end) {
  if (G_UNLIKELY(warp->observed) && warp->step)
    ws_sm_mark(sm, warp->program,
               (WsSpan){start, end, ws_step_index(warp->program, warp->step), warp->index, kind, 0});
}

void ws_observe_wait(WsSm *sm, const WsWarp *warp, const WsStep *step, WsBarrierWait wait, uint64_t start,
                     uint64_t end) {
  WsWaits *waits = sm->tallies[warp->owner].waits;
  if (!waits || end <= start)
    return;
  wait.instruction = ws_step_index(warp->program, step);
  wait.warp = (uint16_t)warp->number;
  wait.cycles = end - start;
  ws_waits_add(waits, &wait);
}

static void time_warp(WsWarpTime *time, const WsWarp *warp, uint64_t until, WsStall stall) {
  time->stalls[stall] += until - warp->accounted;
  if (stall == WS_STALL_selected && warp->mask && warp->step->pipe != WS_PIPE_SHARED)
    time->ops |= 1ULL << warp->step->op;
}

void ws_observe_stall(WsSm *sm, const WsWarp *warp, uint64_t until, WsStall stall) {
  if (sm->tallies[warp->owner].waits)
    time_warp(&sm->tallies[warp->owner].waits->warps[warp->number], warp, until, stall);
  if (!warp->step)
    return;
  sm->tallies[warp->owner].instructions[ws_step_index(warp->program, warp->step)].warp_stalls[stall] +=
      until - warp->accounted;
  ws_sm_mark(sm, warp->program,
             (WsSpan){.start = warp->accounted,
                      .end = until,
                      .instruction = ws_step_index(warp->program, warp->step),
                      .warp = warp->index,
                      .kind = stall == WS_STALL_selected ? WS_SPAN_ISSUE : WS_SPAN_STALL,
                      .stall = stall});
}

void ws_announce_warp(WsSm *sm, const WsWarp *warp, bool running) {
  const WsSchedulerOps *ops = sm->scheduler.ops;
  if (ops->hear_warp)
    ops->hear_warp(ws_instance_for(&sm->scheduler, ws_counters_of(sm, warp)), (uint8_t)warp->index, running);
}
