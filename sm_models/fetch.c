/* The instruction caches (one in each sub-core, one in the SM) and the constant cache. */
#include "sm_models/state.h"

enum { BANK_BYTES = 1 << 16, ALL_BANKS_BYTES = 1 << 24, ON_ITS_WAY = 1 };

/* An LDC that missed: unlike a constant operand, it lets its warp go on. */
typedef struct {
  uint64_t address;
  WsWarp *warp;
  const WsStep *step;
} ConstantLoad;

static uint64_t *tag_for(const WsCodeTags *tags, uint64_t address, unsigned line_bytes) {
  return &tags->lines[(uint32_t)(address / line_bytes) % tags->count];
}

/* Returns whether the line is there, and asks for it unless it is on its way. */
static bool want(WsSm *sm, const WsWarp *warp, uint64_t address, bool constant) {
  uint64_t *tag = constant ? tag_for(&sm->constants, address, WS_CONSTANT_LINE_BYTES)
                           : tag_for(&sm->code, address, WS_LINE_BYTES);
  if ((*tag & ~(uint64_t)ON_ITS_WAY) == address)
    return *tag == address;
  *tag = address | ON_ITS_WAY;
  WsCounters *counters = ws_counters_of(sm, warp);
  ++*(constant ? &counters->constant_misses : &counters->instruction_misses);
  ws_sm_send(sm, &(WsEvent){.time = sm->now,
                            .address = address,
                            .node = sm->index,
                            .owner = warp->owner,
                            .kind = WS_MESSAGE_CODE,
                            .flags = constant ? WS_MESSAGE_CONSTANT : 0});
  return false;
}

static bool wait_for_line(WsWarp *warp, uint64_t address) {
  warp->block = WS_BLOCK_FETCH;
  warp->awaited = address;
  warp->sub_core->fetching |= 1ULL << warp->position;
  return false;
}

bool ws_fetch_instruction(WsSm *sm, WsWarp *warp) {
  uint32_t line = warp->step->line;
  uint64_t address = warp->program->code_address + (uint64_t)line * WS_LINE_BYTES;
  uint64_t *near = &warp->sub_core->l0_lines[(uint32_t)(address / WS_LINE_BYTES) % sm->l0_count];
  if (*near != address) {
    bool present = want(sm, warp, address, false);
    uint32_t ahead = MIN(sm->gpu->fetch.prefetch, sm->code.count - 1);
    for (uint32_t i = 1; i <= ahead; i++)
      want(sm, warp, address + (uint64_t)i * WS_LINE_BYTES, false);
    if (!present)
      return wait_for_line(warp, address);
    *near = address;
    /* A stream buffer hides the SM's cache from straight-line code. */
    if (line != warp->line + 1)
      ws_warp_hold(sm, warp, warp->accounted + sm->gpu->fetch.l1_latency, WS_STALL_no_instruction);
  }
  warp->line = line;
  return true;
}

/* Bank 0 holds the launch's parameters; the other banks belong to the code. */
static uint64_t constant_address(const WsProgram *program, uint64_t offset) {
  offset -= offset % WS_CONSTANT_LINE_BYTES;
  return offset < BANK_BYTES ? program->constant_address + offset
                             : program->code_address - ALL_BANKS_BYTES + offset;
}

bool ws_fetch_constant(WsSm *sm, WsWarp *warp) {
  uint64_t address =
      constant_address(warp->program, (warp->step->constant_line - 1ULL) * WS_CONSTANT_LINE_BYTES);
  /* A line that it has waited for is its own, even if another has replaced it since. */
  return warp->awaited == address || want(sm, warp, address, true) || wait_for_line(warp, address);
}

void ws_load_constant(WsSm *sm, WsWarp *warp) {
  const WsAccess *access = ws_payload(warp, WsAccess);
  uint64_t offset = ws_instruction_of(warp)->constant;
  unsigned passes = 1;
  if (access) {
    uint64_t addresses[WS_LANES];
    ws_access_expand(access, warp->mask, warp->program->kernel->patterns, addresses);
    offset = addresses[__builtin_ctz(warp->mask)];
    /* Lanes that name different words are served one after another. */
    for (uint32_t rest = warp->mask & (warp->mask - 1), last = (uint32_t)offset; rest; rest &= rest - 1) {
      passes += (uint32_t)addresses[__builtin_ctz(rest)] != last;
      last = (uint32_t)addresses[__builtin_ctz(rest)];
    }
  }
  uint64_t address = constant_address(warp->program, offset % ALL_BANKS_BYTES);
  if (want(sm, warp, address, true)) {
    uint64_t interval = ws_ticks_of(sm->gpu->fetch.constant_interval);
    uint64_t last_pass =
        ws_port_reserve(&sm->constant_port, ws_ticks(sm->now), passes * interval) + (passes - 1) * interval;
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

static void finish_constant_loads(WsSm *sm, uint64_t address) {
  for (uint32_t left = ws_queue_length(&sm->constant_loads); left > 0; left--) {
    ConstantLoad load = *ws_queue_front(&sm->constant_loads, ConstantLoad);
    sm->constant_loads.head++;
    if (load.address != address) {
      *ws_queue_push(&sm->constant_loads, ConstantLoad) = load;
      continue;
    }
    uint64_t cycle = sm->now + sm->gpu->fetch.constant_latency;
    ws_settle_results(sm, load.warp, load.step, cycle, WS_STALL_short_scoreboard);
    ws_warp_operation_done(sm, load.warp, cycle);
  }
}

void ws_fetch_fill(WsSm *sm, const WsEvent *answer) {
  bool constant = answer->flags & WS_MESSAGE_CONSTANT;
  uint64_t *tag = constant ? tag_for(&sm->constants, answer->address, WS_CONSTANT_LINE_BYTES)
                           : tag_for(&sm->code, answer->address, WS_LINE_BYTES);
  if (*tag == (answer->address | ON_ITS_WAY))
    *tag = answer->address;
  if (constant)
    finish_constant_loads(sm, answer->address);
  for (unsigned i = 0; i < sm->sub_core_count; i++) {
    WsSubCore *sub_core = &sm->sub_cores[i];
    for (uint64_t rest = sub_core->fetching; rest; rest &= rest - 1) {
      WsWarp *warp = &sub_core->warps[__builtin_ctzll(rest)];
      if (warp->awaited != answer->address)
        continue;
      sub_core->fetching &= ~(1ULL << warp->position);
      if (!constant) {
        sub_core->l0_lines[(uint32_t)(answer->address / WS_LINE_BYTES) % sm->l0_count] = answer->address;
        warp->line = warp->step->line;
      }
      ws_warp_hold(sm, warp, sm->now, constant ? WS_STALL_imc_miss : WS_STALL_no_instruction);
      ws_warp_prepare(sm, warp);
    }
  }
}
