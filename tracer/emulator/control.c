/* Branches, calls, reconvergence and exit. */
#include "tracer/emulator/polling.h"

static void jump(WsEmuWarp *warp, uint32_t lanes, uint32_t target) {
  if (target == WS_NO_TARGET) {
    ws_fault(warp, WS_ERROR_INPUT, "jump to an address that holds no code. Check the function pointer");
  } else if (lanes == warp->active) {
    warp->next = target;
  } else if (target < warp->next) {
    /* The lanes that are further back run first. */
    ws_park(warp, warp->active & ~lanes, warp->next, WS_READY, 0);
    warp->next = target;
  } else {
    ws_park(warp, lanes, target, WS_READY, 0);
  }
}

static void run_branch(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t lanes = ws_taking_part(warp, op);
  if (WS_HAS(op, DIV) || WS_HAS(op, CONV)) {
    WS_INTEGER(members, 0);
    uint32_t wanted = op->source_count > 1 ? members[0] : WS_ALL_LANES;
    bool diverged = (wanted & warp->live) != lanes;
    lanes = diverged == WS_HAS(op, DIV) ? warp->active : 0;
  } else if (WS_HAS(op, ANY)) {
    lanes = lanes ? warp->active : 0;
  } else if (lanes && op->target == warp->next - 1) {
    /* A branch to itself: these lanes never do anything again. */
    ws_park(warp, lanes, warp->next, WS_BLOCKED, 0)->watch = (WsWatch){&warp->live, 0, 0};
    return;
  }
  if (lanes)
    jump(warp, lanes, op->target);
}

enum { FROM_LABEL, FROM_NEXT };

/* BRX, JMX, CALL and RET go to the sum of their operands; some count it from the next instruction. */
static void run_indirect(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes targets, offsets;
  ws_read_wide(warp, &op->sources[0], targets);
  ws_read_wide(warp, &op->sources[1], offsets);
  uint32_t left = ws_taking_part(warp, op), mask = warp->mask;
  uint64_t base = offsets[0] + (op->variant == FROM_NEXT ? op->pc + 16 : 0);
  while (left && !warp->run->error) {
    uint64_t target = targets[__builtin_ctz(left)];
    WS_LANES_WHERE(lanes, targets[lane] == target);
    lanes &= left;
    left &= ~lanes;
    target += base;
    uint32_t index = ws_emu_program_find(warp->run->program, target);
    uint64_t routine = (target - WS_EXTERNALS_BASE) / WS_EXTERNAL_BYTES;
    if (index == WS_NO_TARGET && routine < warp->run->module->cubin->symbols->len) {
      warp->mask = lanes;
      ws_system_call(warp, (uint32_t)routine);
      warp->mask = mask;
    } else if (lanes == warp->active || index == WS_NO_TARGET) {
      jump(warp, lanes, index);
    } else {
      ws_park(warp, lanes, index, WS_READY, 0);
    }
  }
}

static void run_exit(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t lanes = ws_taking_part(warp, op);
  warp->live &= ~lanes;
  warp->active &= ~lanes;
  if (lanes)
    ws_note_progress(warp);
  if (!warp->live)
    ws_emu_warp_exited(warp);
}

static uint32_t *barrier_views(WsEmuWarp *warp, const WsEmuOperand *operand) {
  return warp->convergence[operand->value % WS_BARRIER_SLOTS];
}

static void run_bssy(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t *views = barrier_views(warp, &op->sources[0]), lanes = ws_taking_part(warp, op);
  WS_EACH_LANE(lane)
    views[lane] ^= (views[lane] ^ lanes) & -(uint32_t)ws_in(lanes, lane);
}

static void run_break(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t *views = barrier_views(warp, &op->sources[0]), lanes = ws_taking_part(warp, op), group = 0;
  WS_EACH_BIT(lane, lanes)
    group |= views[lane];
  WS_EACH_BIT(lane, group)
    views[lane] = ws_in(lanes, lane) ? 0 : views[lane] & ~lanes;
}

static void run_bsync(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t lanes = ws_taking_part(warp, op);
  if (lanes && (warp->split_count || lanes != warp->active))
    ws_park(warp, lanes, warp->next, WS_AT_BSYNC, op->sources[0].value % WS_BARRIER_SLOTS);
}

/* Each lane names the lanes that it waits for. Groups that name different ones go on together, unless the
 * code that follows is for one group at a time. */
static void run_warpsync(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_INTEGER(members, 0);
  bool all = WS_HAS(op, ALL), apart = !all && (WS_HAS(op, COLLECTIVE) || WS_HAS(op, EXCLUSIVE));
  for (uint32_t left = ws_taking_part(warp, op); left;) {
    uint32_t lanes = 0, wanted = all ? WS_ALL_LANES : members[__builtin_ctz(left)];
    WS_EACH_BIT(lane, left) {
      if (!apart || members[lane] == wanted) {
        lanes |= 1U << lane;
        wanted |= members[lane];
      }
    }
    left &= ~lanes;
    if (lanes != warp->active || wanted & warp->live & ~lanes)
      ws_park(warp, lanes, warp->next, WS_AT_WARPSYNC, wanted);
  }
}

enum { TO_BARRIER = 1, FROM_BARRIER = 2 };

static bool prepare_bmov(WsEmuOp *op, const WsSassLine *line) {
  for (unsigned i = 0; i < 2 && i < line->operand_count; i++) {
    const WsSassOperand *operand = &line->operands[i];
    if (operand->kind == WS_SASS_NAME &&
        (operand->name.start[0] != 'B' || !g_ascii_isdigit(operand->name.start[1])))
      return false;
    op->variant |= (uint32_t)(operand->kind == WS_SASS_NAME) << i;
  }
  return line->operand_count == 2;
}

static void run_bmov(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(source, 0);
  uint32_t *from = barrier_views(warp, &op->sources[0]), *to = barrier_views(warp, &op->destination);
  if (op->variant == FROM_BARRIER)
    ws_write(warp, op, from);
  WS_EACH_BIT(lane, warp->mask) {
    uint32_t value = op->variant & FROM_BARRIER ? from[lane] : source[lane];
    if (op->variant & FROM_BARRIER && WS_HAS(op, CLEAR))
      from[lane] = 0;
    if (op->variant & TO_BARRIER)
      to[lane] = value;
  }
}

static void run_lepc(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes values;
  WS_EACH_LANE(lane)
    values[lane] = op->source_count ? op->sources[0].value : op->pc;
  ws_write_wide(warp, op, values);
}

static void run_trap(WsEmuWarp *warp, const WsEmuOp *op G_GNUC_UNUSED) {
  ws_fault(warp, WS_ERROR_INPUT,
           "the kernel trapped, as it would on the GPU: look for __trap(), a failed check in a library, or a "
           "grid.sync() without a cooperative launch");
}

static void run_sleep(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t nanoseconds = MIN(ws_read_scalar(warp, &op->sources[0]), 1000000);
  warp->polling.slept = true;
  if (WS_HAS(op, SYNCS))
    return;
  warp->run->slept += nanoseconds;
  ws_add_payload(warp, &nanoseconds, sizeof nanoseconds);
}

#define RECONVERGENCE "RECONVERGENT RELIABLE"

const WsOpcodeSemantics ws_control_semantics[] = {
    {"BRA", run_branch, WS_NO_RESULT, "U ANY DIV CONV"},
    {"JMP", run_branch, WS_NO_RESULT, "U"},
    {"BRX", run_indirect, WS_NO_RESULT, NULL, FROM_NEXT},
    {"BRXU", run_indirect, WS_NO_RESULT, "U", FROM_NEXT},
    {"JMX", run_indirect, WS_NO_RESULT},
    {"JMXU", run_indirect, WS_NO_RESULT, "U"},
    {"CALL", run_indirect, WS_NO_RESULT, "REL ABS NOINC"},
    {"RET", run_indirect, WS_NO_RESULT, "REL ABS NODEC"},
    {"LEPC", run_lepc, WS_WRITES | WS_ALSO_UNIFORM},
    {"EXIT", run_exit, WS_NO_RESULT, "KEEPREFCOUNT NO_ATEXIT"},
    {"BSSY", run_bssy, WS_NO_RESULT, RECONVERGENCE},
    {"BREAK", run_break, WS_NO_RESULT, RECONVERGENCE},
    {"BSYNC", run_bsync, WS_NO_RESULT, RECONVERGENCE},
    {"WARPSYNC", run_warpsync, WS_NO_RESULT, "ALL COLLECTIVE EXCLUSIVE"},
    {"BMOV", run_bmov, WS_WRITES, "32 CLEAR PQUAD", 0, prepare_bmov},
    {"BPT", run_trap, WS_ANY_MODIFIER},
    {"NANOSLEEP", run_sleep, WS_NO_RESULT, "SYNCS WARP RAND"},
    {"ENDCOLLECTIVE", ws_run_nothing},
    {"YIELD", ws_run_nothing},
    {"NOP", ws_run_nothing},
    {0},
};
