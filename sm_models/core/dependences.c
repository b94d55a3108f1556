/* What each step waits for: read from the compiler's control bits, or worked out from its registers. */
#include "sm_models/core/program.h"

#include "base/mix.h"

enum {
  COUNTERS = 6,
  OPERAND_SLOTS = 3,
  /* Cycles for which a fixed-latency instruction's sources stay in use. */
  READ_LATENCY = 4,
  /* Stall counts that the compiler gives control flow, whatever follows. */
  BRANCH_STALL = 5,
  /* Registers that a memory instruction has still to read are tracked in groups of this many. */
  SOURCE_GROUP = 4,
};

/* A register has several scoreboard entries, since its readers wait for different things. */
typedef enum {
  VIEW_VALUE,
  VIEW_DISTANT, /* a predicate as a guard, or a uniform register as seen by a vector instruction */
  VIEW_WGMMA,   /* an accumulator, as seen by anything but the next wgmma */
  VIEW_SOURCE,  /* still to be read by a memory instruction */
  VIEW_COUNT,
} View;

typedef struct {
  WsProgram *program;
  GArray *uses;
  /* A hash of the instructions that set each entry, 0 for none. Equal ones share a slot. */
  uint64_t setters[VIEW_COUNT][WS_REGISTER_COUNT];
  uint16_t slots[VIEW_COUNT][WS_REGISTER_COUNT];
  bool written_late[WS_REGISTER_COUNT], ever_read[WS_REGISTER_COUNT];
} Linker;

/* Adds to the list that began at `first`, unless it is there. */
static void add_use(GArray *uses, unsigned first, unsigned slot, unsigned latency) {
  for (unsigned i = first; i < uses->len; i++)
    if (g_array_index(uses, WsSlotUse, i).slot == slot)
      return;
  WsSlotUse use = {slot, latency};
  g_array_append_val(uses, use);
}

static void link_by_counters(Linker *linker, WsStep *step, const WsInstruction *instruction,
                             unsigned latency) {
  GArray *uses = linker->uses;
  WsControl control = instruction->control;
  for (unsigned counter = 0; counter < COUNTERS; counter++)
    if (control.wait_mask >> counter & 1)
      add_use(uses, uses->len, counter, 0);
  step->waits = __builtin_popcount(control.wait_mask & ((1U << COUNTERS) - 1));
  step->results = control.write_counter < COUNTERS;
  step->sources = control.read_counter < COUNTERS;
  if (step->results)
    add_use(uses, uses->len, control.write_counter, latency);
  if (step->sources)
    add_use(uses, uses->len, control.read_counter, step->fixed ? MIN(READ_LATENCY, latency) : 0);
  if (step->op == WS_OP_ASYNC_COMMIT)
    linker->program->group_counters |= 1U << control.write_counter | 1U << control.read_counter;
  if (step->result_stall == WS_STALL_wait)
    step->result_stall = WS_STALL_short_scoreboard;
  step->stall = MAX(control.stall, 1);
  step->yield = control.yield;
}

static bool reads_late(const WsStep *step) {
  return step->pipe == WS_PIPE_SHARED || step->pipe == WS_PIPE_GLOBAL || step->op == WS_OP_TMEM_STORE;
}

static unsigned range_end(WsRegisterRange range) {
  return MIN((unsigned)range.first + range.count, WS_REGISTER_COUNT);
}

static void note_setters(Linker *linker, uint32_t index) {
  const WsInstruction *instruction = &linker->program->kernel->instructions[index];
  const WsStep *step = &linker->program->steps[index];
  uint64_t mark = ws_mix(index + 1);
  for (unsigned i = 0; i < instruction->write_count; i++) {
    for (unsigned r = instruction->writes[i].first; r < range_end(instruction->writes[i]); r++) {
      linker->setters[step->op == WS_OP_WGMMA ? VIEW_WGMMA : VIEW_VALUE][r] += mark;
      if (r >= WS_REGISTER_UR0)
        linker->setters[VIEW_DISTANT][r] += ws_mix(mark + (r >= WS_REGISTER_P0));
      linker->written_late[r] |= !step->fixed || step->result_stall != WS_STALL_wait;
    }
  }
  for (unsigned i = 0; i < instruction->read_count; i++) {
    for (unsigned r = instruction->reads[i].first; r < range_end(instruction->reads[i]); r++) {
      linker->ever_read[r] = true;
      if (reads_late(step) && r < WS_REGISTER_UR0)
        linker->setters[VIEW_SOURCE][r] = ws_mix(~(uint64_t)(r / SOURCE_GROUP));
    }
  }
}

static void number_slots(Linker *linker) {
  for (unsigned view = 0; view < VIEW_COUNT; view++) {
    uint64_t *setters = linker->setters[view];
    for (unsigned r = 0, last = 0; r < WS_REGISTER_COUNT; r++) {
      setters[r] *= linker->ever_read[r];
      if (!setters[r])
        continue;
      bool as_last = last != r && setters[last] == setters[r];
      linker->slots[view][r] = as_last ? linker->slots[view][last] : linker->program->slots++;
      last = r;
    }
  }
}

static void use_entry(Linker *linker, unsigned first, View view, unsigned r, unsigned latency) {
  if (linker->setters[view][r])
    add_use(linker->uses, first, linker->slots[view][r], latency);
}

static View view_for_read(const WsStep *step, const WsInstruction *instruction, unsigned r) {
  if (r < WS_REGISTER_UR0)
    return VIEW_VALUE;
  if (r < WS_REGISTER_P0)
    return step->op == WS_OP_UNIFORM ? VIEW_VALUE : VIEW_DISTANT;
  bool guards = !step->fixed || step->pipe == WS_PIPE_BRANCH || instruction->text[0] == '@';
  return guards ? VIEW_DISTANT : VIEW_VALUE;
}

static unsigned list_waits(Linker *linker, const WsStep *step, const WsInstruction *instruction) {
  unsigned first = linker->uses->len;
  for (unsigned i = 0; i < instruction->read_count; i++) {
    for (unsigned r = instruction->reads[i].first; r < range_end(instruction->reads[i]); r++) {
      use_entry(linker, first, view_for_read(step, instruction, r), r, 0);
      if (step->op != WS_OP_WGMMA)
        use_entry(linker, first, VIEW_WGMMA, r, 0);
    }
  }
  for (unsigned i = 0; i < instruction->write_count; i++) {
    for (unsigned r = instruction->writes[i].first; r < range_end(instruction->writes[i]); r++) {
      if (linker->written_late[r])
        use_entry(linker, first, VIEW_VALUE, r, 0);
      use_entry(linker, first, VIEW_SOURCE, r, 0);
    }
  }
  return linker->uses->len - first;
}

static unsigned list_results(Linker *linker, const WsGpu *gpu, const WsStep *step,
                             const WsInstruction *instruction, unsigned latency) {
  unsigned first = linker->uses->len;
  for (unsigned i = 0; i < instruction->write_count; i++) {
    for (unsigned r = instruction->writes[i].first; r < range_end(instruction->writes[i]); r++) {
      use_entry(linker, first, step->op == WS_OP_WGMMA ? VIEW_WGMMA : VIEW_VALUE, r, latency);
      unsigned distant = r >= WS_REGISTER_P0 ? gpu->sm.predicate_latency : gpu->sm.uniform_latency;
      use_entry(linker, first, VIEW_DISTANT, r, step->fixed ? MAX(latency, distant) : 0);
    }
  }
  return linker->uses->len - first;
}

static void link_by_registers(Linker *linker, const WsGpu *gpu, WsStep *step,
                              const WsInstruction *instruction, unsigned latency) {
  step->waits = list_waits(linker, step, instruction);
  step->results = list_results(linker, gpu, step, instruction, latency);
  unsigned first = linker->uses->len;
  for (unsigned i = 0; reads_late(step) && i < instruction->read_count; i++)
    for (unsigned r = instruction->reads[i].first; r < range_end(instruction->reads[i]); r++)
      use_entry(linker, first, VIEW_SOURCE, r, 0);
  step->sources = linker->uses->len - first;
  bool redirects = step->op == WS_OP_BRANCH || step->op == WS_OP_EXIT || step->op == WS_OP_BARRIER;
  step->stall = redirects ? BRANCH_STALL : 1;
}

/* Repeats the last of the `count` uses that end at `end`, up to a multiple, and returns their new count. */
static unsigned pad(GArray *uses, unsigned end, unsigned count, unsigned multiple) {
  for (; count % multiple; count++) {
    WsSlotUse last = g_array_index(uses, WsSlotUse, end - 1);
    g_array_insert_val(uses, end, last);
  }
  return count;
}

static void pad_uses(GArray *uses, WsStep *step) {
  step->waits = pad(uses, uses->len - step->results - step->sources, step->waits, WS_WAITS_AT_ONCE);
  if (step->fixed) {
    step->results = pad(uses, uses->len, step->results + step->sources, WS_SETS_AT_ONCE);
    step->sources = 0;
  }
}

/* Without control bits, assume that the compiler marked every operand that it could. */
static bool is_reused(const WsInstruction *before, WsRegisterRange operand, bool has_control_bits) {
  if (!before || operand.slot >= OPERAND_SLOTS ||
      (has_control_bits && !(before->control.reuse_mask >> operand.slot & 1)))
    return false;
  for (unsigned i = 0; i < before->read_count; i++)
    if (before->reads[i].first == operand.first && before->reads[i].slot == operand.slot)
      return true;
  return false;
}

/* Memory and tensor instructions gather their operands over several cycles, in the gaps that others leave. */
static void count_bank_reads(WsProgram *program, const WsGpu *gpu, uint32_t index) {
  WsStep *step = &program->steps[index];
  const WsInstruction *instruction = &program->kernel->instructions[index];
  if (!step->fixed || step->pipe == WS_PIPE_TENSOR)
    return;
  for (unsigned i = 0; i < instruction->read_count; i++) {
    WsRegisterRange operand = instruction->reads[i];
    bool repeated = operand.first >= WS_REGISTER_UR0;
    for (unsigned j = 0; j < i; j++)
      repeated |= instruction->reads[j].first == operand.first;
    bool reused = is_reused(index ? instruction - 1 : NULL, operand, program->has_control_bits);
    for (unsigned r = operand.first; !repeated && r < range_end(operand); r++) {
      unsigned bank = r % gpu->sm.register_banks;
      step->may_conflict |= ++step->bank_reads[0][bank] > 1;
      step->bank_reads[1][bank] += !reused;
    }
  }
}

void ws_program_link(WsProgram *program, const WsGpu *gpu, const uint16_t *latencies) {
  const WsKernel *kernel = program->kernel;
  g_autofree Linker *linker = g_new0(Linker, 1);
  linker->program = program;
  linker->uses = g_array_sized_new(FALSE, FALSE, sizeof(WsSlotUse), 4 * kernel->instruction_count + 1);
  if (program->has_control_bits) {
    program->slots = COUNTERS;
  } else {
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
      note_setters(linker, i);
    number_slots(linker);
  }
  for (uint32_t i = 0; i < kernel->instruction_count; i++) {
    if (program->has_control_bits)
      link_by_counters(linker, &program->steps[i], &kernel->instructions[i], latencies[i]);
    else
      link_by_registers(linker, gpu, &program->steps[i], &kernel->instructions[i], latencies[i]);
    pad_uses(linker->uses, &program->steps[i]);
    count_bank_reads(program, gpu, i);
  }
  program->uses = (WsSlotUse *)g_array_free(linker->uses, FALSE);
  const WsSlotUse *next = program->uses;
  for (uint32_t i = 0; i < kernel->instruction_count; i++) {
    WsStep *step = &program->steps[i];
    step->uses = next;
    next += step->waits + step->results + step->sources;
  }
}
