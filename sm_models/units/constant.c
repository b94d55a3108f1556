/* LDC: loads through the constant cache. */
#include "sm_models/core/fetch.h"
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

/* An LDC that missed: unlike a constant operand, it lets its warp go on. */
typedef struct {
  uint64_t address;
  WsWarp *warp;
  const WsStep *step;
} ConstantLoad;

static void load_constant(WsSm *sm, WsWarp *warp) {
  const WsAccess *access = ws_payload(warp, WsAccess);
  uint64_t offset = ws_instruction_of(warp)->constant;
  unsigned passes = 1;
  if (access && ws_access_form(access) == WS_FORM_STRIDE && !access->parameter) {
    offset = ws_address_get(access->base);
  } else if (access) {
    uint64_t addresses[WS_LANES];
    ws_access_expand(access, warp->mask, warp->program->kernel->patterns, addresses);
    offset = addresses[__builtin_ctz(warp->mask)];
    /* Lanes that name different words are served one after another. */
    for (uint32_t rest = warp->mask & (warp->mask - 1), last = (uint32_t)offset; rest; rest &= rest - 1) {
      passes += (uint32_t)addresses[__builtin_ctz(rest)] != last;
      last = (uint32_t)addresses[__builtin_ctz(rest)];
    }
  }
  uint64_t address = ws_constant_line(warp->program, offset);
  if (ws_fetch_line(sm, warp, address, true)) {
    uint64_t interval = ws_ticks_of(sm->gpu->fetch.constant_interval);
    uint64_t last_pass =
        ws_port_reserve(&sm->constant_port, ws_ticks(sm->now), passes * interval) + (passes - 1) * interval;
    ws_counters_of(sm, warp)->busy_ticks[WS_UNIT_constant] += passes * interval;
    ws_results_ready(warp, ws_cycle_of(last_pass) + sm->gpu->fetch.constant_latency,
                     WS_STALL_short_scoreboard);
    return;
  }
  if (!warp->step->results)
    return;
  *ws_queue_push(&sm->constant_loads, ConstantLoad) = (ConstantLoad){address, warp, warp->step};
  ws_defer_results(warp);
  warp->outstanding++;
}

static void finish_loads(WsSm *sm, const WsEvent *answer) {
  for (uint32_t left = ws_queue_length(&sm->constant_loads); left > 0; left--) {
    ConstantLoad load = *ws_queue_front(&sm->constant_loads, ConstantLoad);
    sm->constant_loads.head++;
    if (load.address != answer->address) {
      *ws_queue_push(&sm->constant_loads, ConstantLoad) = load;
      continue;
    }
    uint64_t cycle = sm->now + sm->gpu->fetch.constant_latency;
    ws_settle_results(sm, load.warp, load.step, cycle, WS_STALL_short_scoreboard);
    ws_warp_operation_done(sm, load.warp, cycle);
  }
}

const WsSmUnit ws_unit_constant = {.issue[WS_OP_CONSTANT] = load_constant,
                                   .hear[WS_MESSAGE_CODE] = finish_loads};
