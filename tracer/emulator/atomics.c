/* Atomics and reductions, lane after lane. A row's `variant` is its address space. */
#include "tracer/emulator/polling.h"

static uint64_t combine_floats(const WsEmuOp *op, WsFormat format, uint64_t old, uint64_t operand) {
  if (format == WS_F32 && WS_HAS(op, ADD) && !WS_HAS(op, FTZ))
    return ws_float_bits(ws_float((uint32_t)old) + ws_float((uint32_t)operand));
  double a = ws_format_value(format, old), b = ws_format_value(format, operand);
  if (format == WS_F32 && WS_HAS(op, FTZ) && WS_HAS(op, ADD))
    return ws_float_bits(ws_flush_subnormal(ws_flush_subnormal((float)a) + ws_flush_subnormal((float)b)));
  double result = WS_HAS(op, ADD) ? a + b : ws_extreme(a, b, WS_HAS(op, MIN), false);
  return format == WS_F64 ? ws_double_bits(result) : ws_format_round(format, result, WS_NEAREST, false);
}

static uint64_t combine(const WsEmuOp *op, WsFormat format, uint64_t old, uint64_t operand) {
  if (ws_format_is_float(format))
    return combine_floats(op, format, old, operand);
  if (WS_HAS(op, MIN) || WS_HAS(op, MAX)) {
    uint64_t sign = (uint64_t)ws_format_is_signed(format) << (ws_format_bits(format) - 1);
    return ((old ^ sign) < (operand ^ sign)) == WS_HAS(op, MIN) ? old : operand;
  }
  if (WS_HAS(op, INC))
    return old >= operand ? 0 : old + 1;
  if (WS_HAS(op, DEC))
    return !old || old > operand ? operand : old - 1;
  return WS_HAS(op, ADD)   ? old + operand
         : WS_HAS(op, AND) ? old & operand
         : WS_HAS(op, OR)  ? old | operand
         : WS_HAS(op, XOR) ? old ^ operand
                           : operand;
}

void ws_reduce(const WsEmuOp *op, WsFormat format, uint8_t *memory, const uint8_t *operand, size_t bytes) {
  unsigned size = (ws_format_bits(format) + 7) / 8;
  for (size_t at = 0; at + size <= bytes; at += size) {
    uint64_t result =
        combine(op, format, ws_little_endian(memory + at, size), ws_little_endian(operand + at, size));
    memcpy(memory + at, &result, size);
  }
}

/* Sets formats[1] to the elements' format and `k` to the bytes a lane, from a spelling such as .F16x4. */
static bool prepare_atomic(WsEmuOp *op, const WsSassLine *line) {
  static const struct {
    const char *name;
    uint8_t format, bytes;
  } vectors[] = {{"F16x2", WS_F16, 4},   {"F16x4", WS_F16, 8},   {"F16x8", WS_F16, 16},
                 {"BF16x2", WS_BF16, 4}, {"BF16x4", WS_BF16, 8}, {"BF16x8", WS_BF16, 16},
                 {"F32x2", WS_F32, 8},   {"F32x4", WS_F32, 16}};
  op->k = ws_operation_bytes(op);
  op->formats[1] = op->format_count ? op->formats[0] : op->k >= 8 ? WS_U64 : WS_U32;
  for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++) {
    if (ws_sass_has(line->modifiers, vectors[i].name)) {
      op->formats[1] = vectors[i].format;
      op->k = vectors[i].bytes;
    }
  }
  /* On later GPUs a compare-and-store writes only a predicate. */
  if (op->destination.kind == WS_OPERAND_ADDRESS) {
    memmove(op->sources + 1, op->sources, (WS_MAX_SOURCES - 1) * sizeof(WsEmuOperand));
    op->sources[0] = op->destination;
    op->destination = (WsEmuOperand){.kind = WS_OPERAND_REGISTER, .number = WS_SASS_ZERO};
  }
  return op->k > 0;
}

/* Updates one lane's place, leaves what the lane gets back in `old`, and says whether memory changed. */
static bool update(const WsEmuWarp *warp, const WsEmuOp *op, unsigned lane, uint8_t *memory,
                   uint8_t old[16]) {
  uint8_t operand[16] = {0};
  if (op->k == 4 && op->formats[1] != WS_F16 && op->formats[1] != WS_BF16 && !WS_HAS(op, CAS) &&
      !WS_HAS(op, CAST)) {
    uint32_t before, after;
    memcpy(&before, memory, 4);
    after = (uint32_t)combine(op, op->formats[1], before, warp->registers[op->sources[1].number][lane]);
    memcpy(memory, &after, 4);
    memcpy(old, &before, 4);
    return before != after;
  }
  memcpy(old, memory, op->k);
  ws_store_lane(warp, op->sources[1].number, lane, operand, op->k);
  if (!WS_HAS(op, CAS) && !WS_HAS(op, CAST))
    ws_reduce(op, op->formats[1], memory, operand, op->k);
  else if (!memcmp(old, operand, op->k))
    ws_store_lane(warp, op->sources[2].number, lane, memory, op->k);
  bool changed = memcmp(old, memory, op->k) != 0;
  /* Compare-and-store answers whether it stored. */
  if (WS_HAS(op, CAST))
    memcpy(old, (uint32_t[4]){!memcmp(old, operand, op->k)}, 16);
  return changed;
}

/* For integer reductions that other host threads may make at the same time. */
static bool update_atomically(const WsEmuWarp *warp, const WsEmuOp *op, unsigned lane, void *memory) {
  uint64_t operand = 0, old = 0;
  uint32_t word = 0;
  ws_store_lane(warp, op->sources[1].number, lane, &operand, op->k);
  if (op->k == 4)
    while (!__atomic_compare_exchange_n((uint32_t *)memory, &word,
                                        (uint32_t)combine(op, op->formats[1], word, operand), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      continue;
  else
    while (!__atomic_compare_exchange_n((uint64_t *)memory, &old, combine(op, op->formats[1], old, operand),
                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      continue;
  return true;
}

/* The usual atomic: an addition of 32-bit integers. Returns whether memory changed. */
static bool add_words(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access, bool unordered) {
  const uint32_t *operands = warp->registers[op->sources[1].number];
  uint32_t any = 0, one = WS_HAS(op, POPC);
  WsLanes old = {0};
  WS_EACH_BIT(lane, warp->mask) {
    uint32_t *word = (uint32_t *)(void *)access->pointers[lane], added = one ? 1 : operands[lane];
    any |= added;
    if (unordered) {
      __atomic_fetch_add(word, added, __ATOMIC_RELAXED);
    } else {
      old[lane] = *word;
      *word += added;
    }
  }
  ws_write(warp, op, old);
  return any != 0;
}

static void run_atomic(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  if (!ws_emu_access(warp, &op->sources[0], op->variant, op->k, WS_UPDATE, &access) ||
      ws_polling_defers(warp, &access) || (op->loop && ws_polling_read(warp, op, &access)))
    return;
  ws_observe_lanes(warp, &access, WS_UPDATE);
  bool changed = false, unordered = !op->ordered && access.space == WS_SPACE_GLOBAL;
  uint32_t succeeded = 0, banks = 0;
  bool counts = op->k == 4 && !ws_format_is_float(op->formats[1]) && (WS_HAS(op, ADD) || WS_HAS(op, POPC));
  if (counts) {
    changed = add_words(warp, op, &access, unordered);
    succeeded = warp->mask;
  }
  WS_EACH_BIT(lane, counts ? 0 : warp->mask) {
    uint8_t old[16] = {0};
    /* Measured on an H100: compare-and-store tries one lane of each bank, and fails the others. */
    uint32_t bank =
        WS_HAS(op, CAST) && access.space == WS_SPACE_SHARED ? 1U << access.addresses[lane] / 4 % 32 : 0;
    if (!(banks & bank))
      changed |= unordered ? update_atomically(warp, op, lane, access.pointers[lane])
                           : update(warp, op, lane, access.pointers[lane], old);
    banks |= bank;
    succeeded |= (uint32_t)(!WS_HAS(op, CAST) || old[0]) << lane;
    ws_load_lane(warp, op->destination.number, lane, old, MAX(op->k, 4));
  }
  ws_set_result(warp, op, 0, succeeded);
  ws_add_access(warp, &access);
  if (op->loop)
    ws_polling_await(warp, op, &access);
  /* One that changes nothing in a loop may be a poll, whose record will be dropped. */
  if (changed || !op->loop) {
    ws_note_progress(warp);
    ws_polling_release(warp, &access);
  }
}

#define OPERATIONS \
  WS_CACHE_HINTS "<type> ADD MIN MAX INC DEC AND OR XOR EXCH CAS CAST SPIN POPC FTZ RN 32 64 128 F16x2 " \
                 "F16x4 F16x8 BF16x2 BF16x4 BF16x8 F32x2 F32x4"
#define RETURNS (WS_WRITES | WS_MAY_POLL)

const WsOpcodeSemantics ws_atomic_semantics[] = {
    {"ATOMG", run_atomic, RETURNS, OPERATIONS, WS_SPACE_GLOBAL, prepare_atomic},
    {"ATOM", run_atomic, RETURNS, OPERATIONS, WS_SPACE_GENERIC, prepare_atomic},
    {"ATOMS", run_atomic, RETURNS, OPERATIONS, WS_SPACE_SHARED, prepare_atomic},
    {"REDG", run_atomic, WS_STORES, OPERATIONS, WS_SPACE_GLOBAL, prepare_atomic},
    {"RED", run_atomic, WS_STORES, OPERATIONS, WS_SPACE_GENERIC, prepare_atomic},
    {0},
};
