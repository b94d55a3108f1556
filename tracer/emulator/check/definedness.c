/* Follows values that came from memory which was never written, lane by lane, through registers, shared
 * memory and the stack. With --skip-values that is memory which was never computed, and what matters is
 * whether a path or an address depends on it. With --check, reading such global memory is a hazard. Libraries
 * read unwritten shared memory on purpose and ignore the value, so that is a hazard only once the value is
 * used. */
#include "tracer/emulator/access.h"

enum { NEVER_WRITTEN = WS_REGISTER_COUNT, NEVER_READ, FOLLOWED_REGISTERS };

typedef struct {
  uint32_t registers[FOLLOWED_REGISTERS]; /* the lanes in which each is undefined */
  uint32_t *local;                        /* the same for each word of the stack; NULL until one is */
  uint32_t source;                        /* the index of the last load of something undefined */
} WarpDefinedness;

struct WsDefinedness {
  uint32_t warp_count;
  uint8_t *shared; /* for each byte of each CTA: 1 if it is undefined */
  bool has_read;   /* the cluster has read undefined global memory, so its products may be undefined */
  /* Of the running operation: its lanes, and those whose stored value and whose result are undefined. */
  uint32_t mask, stored, result;
  WarpDefinedness warps[];
};

WsDefinedness *ws_definedness_new(const WsEmuRun *run) {
  uint32_t warps = run->cluster_size * run->warps_per_cta;
  WsDefinedness *state = g_malloc0(sizeof *state + warps * sizeof(WarpDefinedness));
  state->warp_count = warps;
  state->shared = g_malloc((size_t)run->cluster_size * run->shared_limit + 1);
  return state;
}

static void clear_warps(WsDefinedness *state) {
  for (uint32_t i = 0; i < state->warp_count; i++) {
    g_free(state->warps[i].local);
    state->warps[i] = (WarpDefinedness){.source = WS_NO_TARGET};
  }
}

void ws_definedness_reset(WsDefinedness *state, const WsEmuRun *run) {
  clear_warps(state);
  state->has_read = false;
  for (size_t rank = 0; rank < run->cluster_size; rank++) {
    memset(state->shared + rank * run->shared_limit, run->checks, run->shared_limit);
    if (run->launch.arch >= 90)
      memset(state->shared + rank * run->shared_limit, 0, WS_RESERVED_SHARED);
  }
}

void ws_definedness_free(WsDefinedness *state) {
  if (!state)
    return;
  clear_warps(state);
  g_free(state->shared);
  g_free(state);
}

static WsDefinedness *state_of(const WsEmuWarp *warp) {
  return warp->cta->cluster->definedness;
}

static WarpDefinedness *warp_state(const WsEmuWarp *warp) {
  return &state_of(warp)->warps[warp - warp->cta->cluster->warps];
}

static void report_use(WsEmuWarp *warp, bool as_address) {
  if (warp->run->device->options.skip_values)
    ws_notice(warp, WS_USED_UNCOMPUTED,
              as_address ? "takes an address from memory that was never computed (--skip-values), so its "
                           "accesses may not be the real ones"
                         : "takes a path that depends on memory that was never computed (--skip-values), so "
                           "its instructions may not be the real ones");
  else
    ws_hazard(warp, warp_state(warp)->source,
              as_address ? "an address comes from uninitialised shared memory"
                         : "a branch depends on uninitialised shared memory");
}

static bool accesses_memory(WsOp op) {
  return (op >= WS_OP_CONSTANT && op <= WS_OP_ATOMIC) || op == WS_OP_ASYNC_COPY ||
         (op >= WS_OP_TMA_LOAD && op <= WS_OP_TMA_PREFETCH);
}

static bool mixes_lanes(const WsEmuOp *op, WsOp kind) {
  return kind == WS_OP_SHUFFLE || kind == WS_OP_MMA || kind == WS_OP_WGMMA || kind == WS_OP_TMEM_LOAD ||
         WS_HAS(op, ANY) || WS_HAS(op, ALL);
}

static bool is_uniform(unsigned number) {
  return number >= WS_REGISTER_UP0 || (number >= WS_REGISTER_UR0 && number < WS_REGISTER_P0);
}

static bool is_selection(const WsEmuOp *op) {
  return op->condition_count == 1 && strstr(op->text, "SEL");
}

/* False if they do not fit. */
static bool list_registers(const WsRegisterRange *ranges, unsigned count, uint16_t *list, size_t room,
                           uint16_t unused) {
  size_t length = 0;
  for (const WsRegisterRange *range = ranges; range < ranges + count; range++)
    for (unsigned i = 0; i < range->count; i++, length++)
      list[MIN(length, room - 1)] = range->first + i;
  for (size_t i = length; i < room; i++)
    list[i] = unused;
  return length <= room;
}

void ws_definedness_prepare(WsEmuOp *op, const WsInstruction *instruction) {
  WsValueFlow *flow = &op->flow;
  flow->simple = op->computes && !mixes_lanes(op, instruction->op) && !is_selection(op) &&
                 !accesses_memory(instruction->op) &&
                 list_registers(instruction->reads, instruction->read_count, flow->reads,
                                G_N_ELEMENTS(flow->reads), NEVER_WRITTEN) &&
                 list_registers(instruction->writes, instruction->write_count, flow->writes,
                                G_N_ELEMENTS(flow->writes), NEVER_READ);
  for (unsigned i = 0; i < instruction->write_count; i++)
    flow->simple &= !is_uniform(instruction->writes[i].first);
}

void ws_definedness_pass_on(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t *registers = warp_state(warp)->registers, undefined = 0, mask = warp->mask;
  for (size_t i = 0; i < G_N_ELEMENTS(op->flow.reads); i++)
    undefined |= registers[op->flow.reads[i]];
  state_of(warp)->result = undefined;
  for (size_t i = 0; i < G_N_ELEMENTS(op->flow.writes); i++)
    registers[op->flow.writes[i]] = (registers[op->flow.writes[i]] & ~mask) | (undefined & mask);
}

void ws_definedness_before(WsEmuWarp *warp, const WsEmuOp *op) {
  WsDefinedness *state = state_of(warp);
  const uint32_t *registers = warp_state(warp)->registers;
  const WsInstruction *instruction = ws_instruction_of(warp, op);
  bool stores = instruction->op == WS_OP_STORE || instruction->op == WS_OP_ATOMIC;
  uint32_t by_slot[4] = {0}, predicates = 0;
  for (const WsRegisterRange *range = instruction->reads;
       range < instruction->reads + instruction->read_count; range++)
    for (unsigned i = 0; i < range->count; i++)
      *(range->first >= WS_REGISTER_P0 ? &predicates : &by_slot[range->slot]) |= registers[range->first + i];
  uint32_t data = stores ? by_slot[1] | by_slot[2] : 0;
  uint32_t others = by_slot[0] | by_slot[3] | (stores ? 0 : by_slot[1] | by_slot[2]);
  /* A selection is as defined as what it selects. */
  if (others && is_selection(op)) {
    uint32_t first = ws_condition(warp, op, 0);
    others = (by_slot[0] & first) | (by_slot[1] & ~first) | by_slot[3];
  }
  state->mask = warp->mask;
  state->stored = data;
  state->result = op->computes || !accesses_memory(instruction->op) ? others | predicates : 0;
  /* Where lanes are mixed, --skip-values must miss nothing and --check must invent nothing. */
  if (mixes_lanes(op, instruction->op)) {
    bool is_product = instruction->op >= WS_OP_MMA;
    bool undefined = state->result & warp->mask || (is_product && state->has_read);
    state->result = undefined && !warp->run->checks ? WS_ALL_LANES : 0;
  }
  bool branches = instruction->op == WS_OP_BRANCH || instruction->op == WS_OP_EXIT;
  if ((branches || accesses_memory(instruction->op)) && (predicates & warp->active || others & warp->mask))
    report_use(warp, !branches && others & warp->mask);
}

uint32_t ws_uncomputed_lanes(const WsEmuWarp *warp) {
  return warp->run->device->options.skip_values ? state_of(warp)->result : 0;
}

bool ws_products_are_uncomputed(const WsEmuWarp *warp) {
  return warp->run->device->options.skip_values && state_of(warp)->has_read;
}

void ws_definedness_after(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsDefinedness *state = state_of(warp);
  uint32_t *registers = warp_state(warp)->registers, mask = state->mask;
  const WsInstruction *instruction = ws_instruction_of(warp, op);
  ws_races_stored(warp);
  for (const WsRegisterRange *range = instruction->writes;
       mask && !warp->unrecorded && range < instruction->writes + instruction->write_count; range++) {
    bool uniform = is_uniform(range->first);
    for (uint32_t *lanes = &registers[range->first]; lanes < &registers[range->first + range->count]; lanes++)
      *lanes =
          uniform ? -(state->result >> __builtin_ctz(mask) & 1) : (*lanes & ~mask) | (state->result & mask);
  }
}

static uint8_t *shared_bytes(const WsEmuWarp *warp, uint64_t address) {
  return state_of(warp)->shared + (address >> WS_RANK_SHIFT) * warp->run->shared_limit +
         (address & WS_SHARED_OFFSET_MASK);
}

/* Under --check a value that is defined at either end counts as defined, as structures have padding. */
bool ws_definedness_read(WsEmuWarp *warp, WsSpace space, uint64_t address, uint64_t bytes) {
  bool checks = !warp->run->device->options.skip_values;
  if (space != WS_SPACE_GLOBAL) {
    const uint8_t *flags = shared_bytes(warp, address);
    return checks ? flags[0] && flags[bytes - 1] : flags[0] || memchr(flags, 1, bytes) != NULL;
  }
  const WsDeviceMemory *memory = warp->run->device->memory;
  if (ws_device_is_written(memory, address, bytes))
    return false;
  if (checks && !ws_device_is_written(memory, address, 1) &&
      !ws_device_is_written(memory, address + bytes - 1, 1))
    ws_hazard(warp, WS_NO_TARGET,
              "uninitialised global memory is read. Write it, or copy to it, before this kernel");
  state_of(warp)->has_read = !checks;
  return !checks;
}

void ws_definedness_write(WsEmuWarp *warp, WsSpace space, uint64_t address, uint64_t bytes, bool undefined) {
  WsDeviceMemory *memory = warp->run->device->memory;
  bool skips = warp->run->device->options.skip_values;
  if (space != WS_SPACE_GLOBAL)
    memset(shared_bytes(warp, address), undefined, bytes);
  else if (undefined && skips)
    ws_device_mark_unwritten(memory, address, bytes);
  else
    ws_device_mark_written(memory, address, bytes);
  if (space == WS_SPACE_GLOBAL && undefined && !skips)
    ws_hazard(warp, warp_state(warp)->source,
              "a value from uninitialised shared memory is stored to global memory");
}

static void follow_local(WsEmuWarp *warp, const WsEmuAccess *access, WsUse use) {
  WsDefinedness *state = state_of(warp);
  WarpDefinedness *own = warp_state(warp);
  if (!own->local && use != WS_READ && state->stored & access->lanes)
    own->local = g_new0(uint32_t, warp->run->stack_bytes / 4);
  WS_EACH_BIT(lane, own->local ? access->lanes : 0) {
    for (unsigned i = 0; i < (access->bytes + 3) / 4; i++) {
      uint32_t *lanes = &own->local[access->addresses[lane] / 4 + i], bit = 1U << lane;
      if (use == WS_READ)
        state->result |= *lanes & bit;
      else
        *lanes = (*lanes & ~bit) | (state->stored & bit);
    }
  }
}

void ws_definedness_lanes(WsEmuWarp *warp, const WsEmuAccess *access, WsUse use) {
  WsDefinedness *state = state_of(warp);
  if (access->space == WS_SPACE_LOCAL) {
    follow_local(warp, access, use);
    return;
  }
  /* The lanes of a matrix access name rows, which all lanes share. */
  bool is_matrix = warp->run->program->instructions[warp->next - 1].flags & WS_FLAG_MATRIX;
  uint32_t shared_lanes = warp->run->checks ? 0 : WS_ALL_LANES, read = 0;
  uint32_t stored = is_matrix && state->stored ? shared_lanes : state->stored;
  WS_EACH_BIT(lane, access->lanes) {
    uint64_t address = access->addresses[lane];
    address = access->space == WS_SPACE_SHARED ? ws_in_rank((uint32_t)address, warp->cta->rank) : address;
    /* An atomic lacks what the CTAs that are skipped would have added. */
    bool undefined = (use != WS_WRITE && ws_definedness_read(warp, access->space, address, access->bytes)) ||
                     (use == WS_UPDATE && access->space == WS_SPACE_GLOBAL && warp->run->skips_ctas);
    read |= (uint32_t)undefined << lane;
    if (use != WS_READ)
      ws_definedness_write(warp, access->space, address, access->bytes, undefined || ws_in(stored, lane));
  }
  state->result |= is_matrix && read ? shared_lanes : read;
  if (read)
    warp_state(warp)->source = warp->next - 1;
}
