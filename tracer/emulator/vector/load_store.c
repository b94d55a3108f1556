/* Loads, stores and their matrix forms. A row's `variant` is its address space. */
#include "tracer/emulator/polling.h"

/* Each lane's `count` words from `offset` on, into the registers from `destination` on. */
WS_INLINE void load_words(WsEmuWarp *warp, const WsEmuOperand *destination, const WsEmuAccess *access,
                          size_t offset, unsigned count) {
  uint32_t words[WS_LANES * 4];
#pragma GCC unroll 32
  for (unsigned lane = 0; lane < WS_LANES; lane++)
    memcpy(&words[(size_t)lane * count], access->pointers[lane] + offset, 4 * (size_t)count);
  WsLanes rows[4];
  WS_EACH_LANE(lane)
    for (unsigned i = 0; i < count; i++)
      rows[i][lane] = words[lane * count + i];
  for (unsigned i = 0; i < count; i++)
    ws_write_at(warp, destination, i, rows[i]);
}

WS_INLINE void store_words(const WsEmuWarp *warp, unsigned first, const WsEmuAccess *access, size_t offset,
                           unsigned count) {
  uint32_t words[WS_LANES * 4];
  const WsLanes *rows = &warp->registers[first];
  WS_EACH_LANE(lane)
    for (unsigned i = 0; i < count; i++)
      words[lane * count + i] = rows[i][lane];
  uint8_t *const *pointers = access->pointers;
  WS_EACH_BIT(lane, access->lanes)
    memcpy(pointers[lane] + offset, &words[(size_t)lane * count], 4 * (size_t)count);
}

WS_INLINE bool has_stride(const WsEmuAccess *access, uintptr_t stride) {
  uintptr_t differs = 0, first = (uintptr_t)access->pointers[0];
  WS_EACH_LANE(lane)
    differs |= (uintptr_t)access->pointers[lane] ^ (first + stride * lane);
  return !differs;
}

WS_INLINE uint32_t sign_bit(const WsEmuOp *op, unsigned bytes) {
  return (uint32_t)ws_format_is_signed(op->formats[0]) << (8 * bytes - 1);
}

static void load_narrow(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access) {
  uint32_t sign = sign_bit(op, access->bytes);
  WsLanes values;
  WS_EACH_LANE(lane) {
    const uint8_t *place = access->pointers[lane];
    values[lane] = access->bytes == 1 ? *place : (uint32_t)(place[0] | place[1] << 8);
  }
  WS_COMPUTE((values[lane] ^ sign) - sign);
}

/* A 256-bit load names two runs of four registers, the upper one first. */
WS_INLINE void fill_registers(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access) {
  if (access->bytes == 4 && has_stride(access, 0)) {
    uint32_t value;
    memcpy(&value, access->pointers[0], sizeof value);
    WS_COMPUTE(value);
  } else if (access->bytes == 4 && has_stride(access, 4)) {
    WsLanes values;
    memcpy(values, access->pointers[0], sizeof values);
    ws_write(warp, op, values);
  } else if (access->bytes == 4) {
    load_words(warp, &op->destination, access, 0, 1);
  } else if (access->bytes == 8) {
    load_words(warp, &op->destination, access, 0, 2);
  } else if (access->bytes >= 16) {
    for (size_t part = 0; part < access->bytes / 16; part++)
      load_words(warp, part ? &op->sources[0] : &op->destination, access, access->bytes - 16 * (part + 1), 4);
  } else {
    load_narrow(warp, op, access);
  }
}

WS_INLINE void load(WsEmuWarp *warp, const WsEmuOp *op, WsSpace space) {
  WsEmuAccess access;
  access.lanes = ws_taking_part(warp, op);
  access.bytes = op->n;
  ws_addresses(warp, &op->sources[access.bytes == 32], space, access.addresses);
  if (access.lanes &&
      (!ws_locate(warp, space, WS_READ, &access) || (op->loop && ws_polling_read(warp, op, &access))))
    return;
  WS_EACH_BIT(lane, warp->mask & ~access.lanes)
    ws_load_lane(warp, op->destination.number, lane, (uint32_t[4]){0}, CLAMP(access.bytes, 4, 16));
  warp->mask = access.lanes;
  if (!access.lanes)
    return;
  ws_observe_lanes(warp, &access, WS_READ);
  fill_registers(warp, op, &access);
  ws_add_access(warp, &access);
  if (op->loop || op->awaits)
    ws_polling_await(warp, op, &access);
}

/* Compiled apart, as most loads are of shared memory. */
static void run_load_shared(WsEmuWarp *warp, const WsEmuOp *op) {
  load(warp, op, WS_SPACE_SHARED);
}

static void run_load(WsEmuWarp *warp, const WsEmuOp *op) {
  load(warp, op, op->variant);
}

/* Leaves the bytes a lane in `n`. */
static bool prepare_size(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  op->n = ws_operation_bytes(op);
  return true;
}

WS_INLINE void store_registers(const WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access) {
  unsigned first = op->sources[1].number;
  if (access->bytes == 4 && access->lanes == WS_ALL_LANES && has_stride(access, 4))
    memcpy(access->pointers[0], warp->registers[first], sizeof(WsLanes));
  else if (access->bytes == 4)
    store_words(warp, first, access, 0, 1);
  else if (access->bytes == 8)
    store_words(warp, first, access, 0, 2);
  else if (access->bytes >= 16)
    for (size_t part = 0; part < access->bytes / 16; part++)
      store_words(warp, op->sources[1 + part].number, access, 16 * part, 4);
  else if (access->bytes == 2)
    WS_EACH_BIT(lane, access->lanes)
      memcpy(access->pointers[lane], &warp->registers[first][lane], 2);
  else
    WS_EACH_BIT(lane, access->lanes)
      *access->pointers[lane] = (uint8_t)warp->registers[first][lane];
}

static void run_store(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  bool releases = WS_HAS(op, STRONG) && (WS_HAS(op, GPU) || WS_HAS(op, SYS));
  if (!ws_emu_access(warp, &op->sources[0], op->variant, op->n, WS_WRITE, &access) ||
      (releases && ws_polling_defers(warp, &access)))
    return;
  ws_observe_lanes(warp, &access, WS_WRITE);
  store_registers(warp, op, &access);
  ws_note_progress(warp);
  ws_add_access(warp, &access);
  if (access.space == WS_SPACE_GLOBAL ? releases : warp->cta->releases != NULL)
    ws_polling_release(warp, &access);
}

/* st.async to global memory, whose address and value are in uniform registers. */
static void run_uniform_store(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  if (!ws_emu_access(warp, &op->sources[0], WS_SPACE_GLOBAL, ws_operation_bytes(op), WS_WRITE, &access))
    return;
  ws_observe_lanes(warp, &access, WS_WRITE);
  memcpy(access.pointers[ws_first_lane(warp)], &warp->uniforms[op->sources[1].number], access.bytes);
  ws_note_progress(warp);
  ws_add_access(warp, &access);
  ws_polling_release(warp, &access);
}

static void run_load_constant(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsEmuOperand *source = &op->sources[0];
  unsigned bytes = ws_operation_bytes(op), count = MIN((bytes + 3) / 4, 4);
  uint32_t sign = bytes < 4 ? sign_bit(op, bytes) : 0, ones = bytes < 4 ? (1U << 8 * bytes) - 1 : UINT32_MAX;
  const uint32_t *indices = warp->registers[source->number];
  uint32_t first = indices[ws_first_lane(warp)];
  WS_LANES_WHERE(others, indices[lane] != first);
  WsEmuAccess access;
  /* The instruction table already says where a fixed address is, and ULDC is timed as if it had one. */
  bool recorded = warp->recorder && (source->number != WS_SASS_ZERO || source->uniform != WS_SASS_ZERO) &&
                  ws_instruction_of(warp, op)->op == WS_OP_CONSTANT;
  WsLanes words[4];
  for (unsigned i = 0; i < count; i++) {
    WsEmuOperand word = *source;
    word.value = source->value + first + 4ULL * i;
    uint32_t value = (uint32_t)ws_read_uniform(warp, &word, 4);
    WS_EACH_LANE(lane)
      words[i][lane] = value;
    WS_EACH_BIT(lane, others & warp->mask) {
      word.value = source->value + indices[lane] + 4ULL * i;
      words[i][lane] = (uint32_t)ws_read_uniform(warp, &word, 4);
    }
  }
  if (recorded) {
    access.lanes = warp->mask;
    access.space = WS_SPACE_CONSTANT;
    ws_addresses(warp, source, WS_SPACE_CONSTANT, access.addresses);
    WS_EACH_LANE(lane)
      access.addresses[lane] = (access.addresses[lane] + ((uint64_t)source->bank << 16)) & 0x1fffff;
    ws_add_access(warp, &access);
  }
  WS_EACH_LANE(lane)
    words[0][lane] = ((words[0][lane] & ones) ^ sign) - sign;
  for (unsigned i = 0; i < count; i++)
    ws_write_at(warp, &op->destination, i, words[i]);
}

static void run_load_fixed_constant(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuOperand word = op->sources[0];
  for (unsigned i = 0; i < op->n; i++, word.value += 4) {
    uint32_t value = (uint32_t)ws_read_uniform(warp, &word, 4);
    WsLanes values;
    if (op->destination.kind == WS_OPERAND_UNIFORM && op->destination.number + i < WS_SASS_ZERO) {
      warp->uniforms[op->destination.number + i] = value;
      continue;
    }
    WS_EACH_LANE(lane)
      values[lane] = value;
    ws_write_at(warp, &op->destination, i, values);
  }
}

/* Leaves the number of words in `n`. */
static bool prepare_constant(WsEmuOp *op, const WsSassLine *line G_GNUC_UNUSED) {
  op->n = ws_operation_bytes(op) / 4;
  op->computes = op->n && op->sources[0].number == WS_SASS_ZERO && op->sources[0].uniform == WS_SASS_ZERO;
  op->run = op->computes ? run_load_fixed_constant : run_load_constant;
  return true;
}

/* How a matrix's rows of 16 bytes are spread over the lanes. Eight rows fill one register of every lane. */
typedef enum {
  AS_ROWS,               /* four lanes to a row */
  HALVES_TRANSPOSED,     /* .MT88 */
  BYTES_TRANSPOSED,      /* .MT1616: 16 rows, in two registers */
  BYTE_PAIRS_TRANSPOSED, /* .MT168 */
} MatrixLayout;

typedef union {
  uint8_t bytes[32][16];
  uint16_t halves[32][8];
  WsLanes registers[4];
} MatrixRows;

/* Leaves the layout in `m` and the number of registers in `n`. */
static bool prepare_matrix(WsEmuOp *op, const WsSassLine *line) {
  op->m = WS_HAS(op, MT88)                         ? HALVES_TRANSPOSED
          : ws_sass_has(line->modifiers, "MT1616") ? BYTES_TRANSPOSED
          : ws_sass_has(line->modifiers, "MT168")  ? BYTE_PAIRS_TRANSPOSED
                                                   : AS_ROWS;
  op->n = (WS_HAS(op, 4) ? 4 : WS_HAS(op, 2) ? 2 : 1) << (op->m == BYTES_TRANSPOSED);
  return op->n <= 4;
}

WS_INLINE void transpose_halves(MatrixRows *rows, unsigned count) {
  MatrixRows from = *rows;
  for (unsigned matrix = 0; matrix < 8 * count; matrix += 8)
    for (unsigned row = 0; row < 8; row++)
      for (unsigned column = 0; column < 8; column++)
        rows->halves[matrix + column][row] = from.halves[matrix + row][column];
}

static bool locate_rows(WsEmuWarp *warp, const WsEmuOp *op, WsUse use, WsEmuAccess *access) {
  access->lanes = WS_ALL_LANES >> (WS_LANES - 8 * op->n);
  access->bytes = 16;
  ws_addresses(warp, &op->sources[0], WS_SPACE_SHARED, access->addresses);
  if (!ws_locate(warp, WS_SPACE_SHARED, use, access))
    return false;
  ws_observe_lanes(warp, access, use);
  return true;
}

/* `variant` is the width of elements that are widened to bytes, or 0. */
static void run_load_matrix(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  MatrixRows rows;
  if (!locate_rows(warp, op, WS_READ, &access))
    return;
  WS_EACH_LANE(row)
    memcpy(rows.bytes[row], access.pointers[row], 16);
  for (unsigned row = 0; op->variant && row < 8U * op->n; row++)
    ws_widen_to_bytes(access.pointers[row], op->variant, rows.bytes[row]);
  if (op->m == HALVES_TRANSPOSED)
    transpose_halves(&rows, op->n);
  if (op->m == BYTES_TRANSPOSED) {
    MatrixRows from = rows;
    for (unsigned row = 0; row < 8U * op->n; row++)
      for (unsigned column = 0; column < 16; column++)
        rows.bytes[row][column] = from.bytes[row / 16 * 16 + column][row % 16];
  }
  for (unsigned i = 0; i < op->n; i++)
    ws_write_at(warp, &op->destination, i, rows.registers[i]);
  ws_add_access(warp, &access);
}

static void run_store_matrix(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  MatrixRows rows;
  if (!locate_rows(warp, op, WS_WRITE, &access))
    return;
  memcpy(rows.registers, warp->registers[op->sources[1].number], sizeof rows);
  if (op->m == HALVES_TRANSPOSED)
    transpose_halves(&rows, op->n);
  if (op->m == BYTE_PAIRS_TRANSPOSED) {
    MatrixRows from = rows;
    for (unsigned row = 0; row < 8U * op->n; row++)
      for (unsigned column = 0; column < 16; column++)
        rows.bytes[row][column] =
            from.bytes[row / 8 * 8 + column % 8][row % 8 / 2 * 4 + column / 8 * 2 + row % 2];
  }
  for (unsigned row = 0; row < 8U * op->n; row++)
    memcpy(access.pointers[row], rows.bytes[row], 16);
  ws_note_progress(warp);
  ws_add_access(warp, &access);
}

/* st.bulk writes zeros to shared memory, eight bytes at a time. */
static void run_clear_shared(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsEmuOperand *to = &op->sources[0];
  uint32_t address = ws_in_rank(warp->uniforms[to->uniform] + (uint32_t)to->value, warp->cta->rank);
  uint32_t bytes = 8 * MIN(ws_read_scalar(warp, &op->sources[2]), WS_SHARED_OFFSET_MASK);
  uint8_t *memory = ws_cluster_range(warp, address, bytes);
  if (!memory)
    return;
  memset(memory, 0, bytes);
  ws_observe_shared_write(warp, address, bytes, false);
  ws_approximate(warp->run, WS_CLEARED_SHARED);
  ws_note_progress(warp);
}

#define SIZES "U8 S8 U16 S16 32 64 128 "
#define FILLS (WS_WRITES | WS_ACCESSES)
#define LOADS (FILLS | WS_MAY_POLL)
#define STORES (WS_STORES | WS_ACCESSES)

const WsOpcodeSemantics WS_IN_SET(ws_load_store_semantics)[] = {
    {"LDG", run_load, LOADS, WS_CACHE_HINTS SIZES "256", WS_SPACE_GLOBAL, prepare_size},
    {"LD", run_load, LOADS, WS_CACHE_HINTS SIZES, WS_SPACE_GENERIC, prepare_size},
    {"LDS", run_load_shared, LOADS, SIZES "U", WS_SPACE_SHARED, prepare_size},
    {"LDL", run_load, FILLS, WS_CACHE_HINTS SIZES, WS_SPACE_LOCAL, prepare_size},
    {"STG", run_store, STORES, WS_CACHE_HINTS SIZES "256", WS_SPACE_GLOBAL, prepare_size},
    {"ST", run_store, STORES, WS_CACHE_HINTS SIZES, WS_SPACE_GENERIC, prepare_size},
    {"STS", run_store, STORES, SIZES, WS_SPACE_SHARED, prepare_size},
    {"STL", run_store, STORES, WS_CACHE_HINTS SIZES, WS_SPACE_LOCAL, prepare_size},
    {"USTGR", run_uniform_store, STORES, WS_CACHE_HINTS "U8 S8 U16 S16 32 64"},
    {"LDC", run_load_constant, FILLS | WS_ALSO_UNIFORM, SIZES, 0, prepare_constant},
    {"LDCU", run_load_constant, FILLS, SIZES, 0, prepare_constant},
    {"LDSM.16", run_load_matrix, FILLS, "M88 MT88 2 4", 0, prepare_matrix},
    {"LDSM.8", run_load_matrix, FILLS, "MT1616 2", 0, prepare_matrix},
    {"LDSM.U4x16P64TO8", run_load_matrix, FILLS, "M816 MT1616 2 4", 4, prepare_matrix},
    {"LDSM.U6x16P32TO8", run_load_matrix, FILLS, "M816 MT1616 2 4", 6, prepare_matrix},
    {"STSM.16", run_store_matrix, STORES, "M88 MT88 2 4", 0, prepare_matrix},
    {"STSM.8", run_store_matrix, STORES, "MT168 2 4", 0, prepare_matrix},
    {"UMEMSETS.64", run_clear_shared, STORES},
    {0},
};
