#include "sm_models/core/fetch.h"

#include "sm_models/core/observe.h"

enum { BANK_BYTES = 1 << 16, ALL_BANKS_BYTES = 1 << 24, ON_ITS_WAY = 1 };

static uint64_t *tag_for(const WsCodeTags *tags, uint64_t address, unsigned line_bytes) {
  return &tags->lines[(uint32_t)(address / line_bytes) % tags->count];
}

bool ws_fetch_line(WsSm *sm, const WsWarp *warp, uint64_t address, bool constant) {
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
    bool present = ws_fetch_line(sm, warp, address, false);
    uint32_t ahead = MIN(sm->gpu->fetch.prefetch, sm->code.count - 1);
    for (uint32_t i = 1; i <= ahead; i++)
      ws_fetch_line(sm, warp, address + (uint64_t)i * WS_LINE_BYTES, false);
    if (!present)
      return wait_for_line(warp, address);
    *near = address;
    /* A stream buffer hides the SM's cache from straight-line code. */
    if (line != warp->line + 1)
      ws_hold(sm, ws_counters_of(sm, warp), warp, warp->accounted + sm->gpu->fetch.l1_latency,
              WS_STALL_no_instruction);
  }
  warp->line = line;
  return true;
}

/* Bank 0 holds the launch's parameters; the other banks belong to the code. */
uint64_t ws_constant_line(const WsProgram *program, uint64_t offset) {
  offset %= ALL_BANKS_BYTES;
  offset -= offset % WS_CONSTANT_LINE_BYTES;
  return offset < BANK_BYTES ? program->constant_address + offset
                             : program->code_address - ALL_BANKS_BYTES + offset;
}

bool ws_fetch_constant(WsSm *sm, WsWarp *warp) {
  uint64_t address =
      ws_constant_line(warp->program, (warp->step->constant_line - 1ULL) * WS_CONSTANT_LINE_BYTES);
  /* A line that it has waited for is its own, even if another has replaced it since. */
  return warp->awaited == address || ws_fetch_line(sm, warp, address, true) || wait_for_line(warp, address);
}

void ws_fetch_fill(WsSm *sm, const WsEvent *answer) {
  bool constant = answer->flags & WS_MESSAGE_CONSTANT;
  uint64_t *tag = constant ? tag_for(&sm->constants, answer->address, WS_CONSTANT_LINE_BYTES)
                           : tag_for(&sm->code, answer->address, WS_LINE_BYTES);
  if (*tag == (answer->address | ON_ITS_WAY))
    *tag = answer->address;
}
