/* Finds the loops that may be waiting for another warp, before anything runs. polling.c watches those. */
#include "tracer/emulator/program.h"

/* Bounds, in instructions, on what is watched for polling. */
enum { MAX_POLLING_LOOP = 512, MAX_SHARED_POLLING_LOOP = 48, MAX_SHARED_POLLING_LOADS = 4, PEELED_PASS = 32 };

static bool any_of(const bool *set, const WsRegisterRange *ranges, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (memchr(set + ranges[i].first, true, ranges[i].count))
      return true;
  return false;
}

static void assign(bool *set, const WsInstruction *instruction, bool value) {
  for (unsigned i = 0; i < instruction->write_count; i++)
    memset(set + instruction->writes[i].first, value, instruction->writes[i].count);
}

/* Whether the address of `load` comes from a register that one pass of the loop leaves for the next. */
static bool address_moves(const WsInstruction *code, uint32_t first, uint32_t last, uint32_t load) {
  bool moves[WS_REGISTER_COUNT] = {0};
  for (uint32_t i = first; i <= last; i++)
    assign(moves, &code[i], true);
  /* Predicates only guard: a loop's own condition must not make its load count as moving. */
  for (uint32_t i = first;; i++) {
    memset(moves + WS_REGISTER_P0, false, WS_REGISTER_COUNT - WS_REGISTER_P0);
    bool reads = any_of(moves, code[i].reads, code[i].read_count);
    if (i == load)
      return reads;
    assign(moves, &code[i], reads);
  }
}

/* The compiler may peel off the first pass, whose load can be the only one that is executed. */
static void mark_shared_waits(WsEmuProgram *program, uint32_t first, WsEmuOp *load) {
  const WsEmuOperand *address = &load->sources[0];
  load->awaits = true;
  for (WsEmuOp *op = &program->operations[first - MIN(first, PEELED_PASS)]; op < &program->operations[first];
       op++)
    op->awaits |= op->run == load->run && op->variant == load->variant &&
                  op->sources[0].number == address->number && op->sources[0].uniform == address->uniform &&
                  op->sources[0].value == address->value;
}

/* Marks what could be polling in the loop from `first` to `last`. Nothing tells a volatile load of shared
 * memory from a plain one, so those count only in a loop that does little else. */
static void mark_loop(WsEmuProgram *program, const uint32_t *traits, uint32_t first, uint32_t last) {
  unsigned loads = 0, stores = 0;
  for (uint32_t i = first; i <= last; i++) {
    loads += (traits[i] & WS_MAY_POLL) && program->operations[i].destination.number != WS_SASS_ZERO;
    stores += (traits[i] & WS_STORES) != 0;
  }
  bool small = last - first < MAX_SHARED_POLLING_LOOP && loads <= MAX_SHARED_POLLING_LOADS && !stores;
  for (uint32_t i = first - MIN(first, PEELED_PASS); i <= last; i++) {
    WsEmuOp *op = &program->operations[i];
    if (!(traits[i] & WS_MAY_POLL) || op->destination.number == WS_SASS_ZERO)
      continue;
    bool shared = program->instructions[i].space == WS_SPACE_SHARED;
    bool atomic = program->instructions[i].op == WS_OP_ATOMIC,
         strong = WS_HAS(op, STRONG) || WS_HAS(op, MMIO);
    op->awaits |= !shared && !atomic && strong;
    if (i < first || op->loop ||
        !(atomic || strong || (shared && small && !address_moves(program->instructions, first, last, i))))
      continue;
    op->loop = last;
    op->contends = WS_HAS(op, CAS) || WS_HAS(op, CAST);
    op->takes_round = !shared && (op->contends || !atomic);
    if (shared && !atomic)
      mark_shared_waits(program, first, op);
    program->polls_global_memory |= !shared;
    program->contends_in_global_memory |= !shared && op->contends;
    program->waits_for_flags |= !shared && !atomic;
    program->polls_shared_memory |= program->instructions[i].space != WS_SPACE_GLOBAL;
  }
}

void ws_emu_program_link(WsEmuProgram *program, const uint32_t *traits) {
  for (uint32_t i = 0; i < program->count; i++) {
    WsEmuOp *op = &program->operations[i];
    if (program->instructions[i].op != WS_OP_BRANCH || !op->source_count)
      continue;
    op->target = ws_emu_program_find(program, op->sources[op->source_count - 1].value);
    if (strstr(op->text, "BRA") && op->target < i && i - op->target < MAX_POLLING_LOOP)
      mark_loop(program, traits, op->target, i);
  }
}
