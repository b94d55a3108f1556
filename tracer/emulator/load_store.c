/* Loads, stores, cp.async and matrix loads. A row's `variant` is its address space. */
#include "tracer/emulator/polling.h"

static uint32_t narrow_value(const WsEmuOp *op, const uint8_t *from, unsigned bytes) {
  return (uint32_t)ws_extend(ws_little_endian(from, bytes), 8 * bytes, ws_format_is_signed(op->formats[0]));
}

/* A 256-bit load names two runs of four registers, the upper one first. */
static void fill_registers(WsEmuWarp *warp, const WsEmuOp *op, const WsEmuAccess *access) {
  unsigned first = op->destination.number, bytes = access->bytes;
  if (bytes == 4 && first != WS_SASS_ZERO) {
    uint32_t *row = warp->registers[first];
    WS_EACH_BIT(lane, access->lanes)
      memcpy(&row[lane], access->pointers[lane], 4);
    return;
  }
  WS_EACH_BIT(lane, access->lanes) {
    if (bytes < 4)
      ws_load_lane(warp, first, lane, &(uint32_t){narrow_value(op, access->pointers[lane], bytes)}, 4);
    else
      ws_load_lane(warp, first, lane, access->pointers[lane] + (bytes == 32 ? 16 : 0), MIN(bytes, 16));
    if (bytes == 32)
      ws_load_lane(warp, op->sources[0].number, lane, access->pointers[lane], 16);
  }
}

static void run_load(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  access.lanes = ws_taking_part(warp, op);
  access.bytes = ws_operation_bytes(op);
  ws_addresses(warp, &op->sources[access.bytes == 32], op->variant, access.addresses);
  if (access.lanes &&
      (!ws_locate(warp, op->variant, &access) || (op->loop && ws_polling_read(warp, op, &access))))
    return;
  WS_EACH_BIT(lane, warp->mask & ~access.lanes)
    ws_load_lane(warp, op->destination.number, lane, (uint32_t[4]){0}, CLAMP(access.bytes, 4, 16));
  fill_registers(warp, op, &access);
  warp->mask = access.lanes;
  if (!access.lanes)
    return;
  ws_add_access(warp, &access);
  if (op->loop || op->awaits)
    ws_polling_await(warp, op, &access);
}

static void run_store(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  bool releases = WS_HAS(op, STRONG) && (WS_HAS(op, GPU) || WS_HAS(op, SYS));
  unsigned bytes = ws_operation_bytes(op);
  if (!ws_emu_access(warp, &op->sources[0], op->variant, bytes, &access) ||
      (releases && ws_polling_defers(warp, &access)))
    return;
  WS_EACH_BIT(lane, warp->mask) {
    ws_store_lane(warp, op->sources[1].number, lane, access.pointers[lane], MIN(bytes, 16));
    if (bytes == 32)
      ws_store_lane(warp, op->sources[2].number, lane, access.pointers[lane] + 16, 16);
  }
  ws_note_progress(warp);
  ws_add_access(warp, &access);
  if (releases)
    ws_polling_release(warp, &access);
}

static void run_load_constant(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsEmuOperand *source = &op->sources[0];
  WsEmuAccess access;
  access.lanes = warp->mask;
  access.space = WS_SPACE_CONSTANT;
  ws_addresses(warp, source, WS_SPACE_CONSTANT, access.addresses);
  unsigned bytes = ws_operation_bytes(op);
  bool same = source->number == WS_SASS_ZERO;
  WsLanes words[4];
  uint32_t value[4] = {0};
  WS_EACH_LANE(lane) {
    if (same ? !lane : ws_in(warp->mask, lane)) {
      ws_read_constant(warp, source->bank, (uint32_t)access.addresses[lane], value, bytes);
      value[0] = bytes < 4 ? narrow_value(op, (const uint8_t *)value, bytes) : value[0];
    }
    for (unsigned word = 0; word < 4; word++)
      words[word][lane] = value[word];
    access.addresses[lane] = (access.addresses[lane] + ((uint64_t)source->bank << 16)) & 0x1fffff;
  }
  for (unsigned word = 0; word < (bytes + 3) / 4; word++)
    ws_write_at(warp, &op->destination, word, words[word]);
  /* The instruction table already says where a fixed address is. */
  if (!same || source->uniform != WS_SASS_ZERO)
    ws_add_access(warp, &access);
}

/* Lanes whose condition is false write zeros. With .ZFILL, an address's low bits count the bytes not to read.
 */
static void run_async_copy(WsEmuWarp *warp, const WsEmuOp *op) {
  unsigned bytes = ws_operation_bytes(op), skipped = WS_HAS(op, ZFILL) ? bytes - 1 : 0;
  WsEmuAccess to, from;
  if (!ws_emu_access(warp, &op->sources[0], WS_SPACE_SHARED, bytes, &to))
    return;
  from.lanes = ws_taking_part(warp, op);
  from.space = WS_SPACE_GLOBAL;
  ws_addresses(warp, &op->sources[1], WS_SPACE_GLOBAL, from.addresses);
  WS_EACH_BIT(lane, warp->mask) {
    unsigned length = ws_in(from.lanes, lane) ? bytes - (from.addresses[lane] & skipped) : 0;
    from.addresses[lane] &= ~(uint64_t)skipped;
    const uint8_t *source = length ? ws_global_range(warp, from.addresses[lane], length) : NULL;
    if (length < bytes)
      memset(to.pointers[lane], 0, bytes);
    if (source)
      memcpy(to.pointers[lane], source, length);
  }
  ws_note_progress(warp);
  if (from.lanes) {
    ws_add_access(warp, &from);
    ws_add_access(warp, &to);
  }
}

enum { LOAD, STORE };

/* Each 8 by 8 matrix of halves has its rows named by eight lanes, and fills one register of every lane. */
static void run_matrix(WsEmuWarp *warp, const WsEmuOp *op) {
  unsigned count = WS_HAS(op, 4) ? 4 : WS_HAS(op, 2) ? 2 : 1;
  WsEmuAccess access;
  access.lanes = WS_ALL_LANES >> (WS_LANES - 8 * count);
  access.bytes = 16;
  ws_addresses(warp, &op->sources[0], WS_SPACE_SHARED, access.addresses);
  if (!ws_locate(warp, WS_SPACE_SHARED, &access))
    return;
  for (unsigned matrix = 0; matrix < count; matrix++) {
    union {
      uint16_t rows[8][8];
      WsLanes lanes;
    } tile, turned;
    if (op->variant == STORE)
      memcpy(tile.lanes, warp->registers[op->sources[1].number + matrix], sizeof tile);
    else
      for (unsigned row = 0; row < 8; row++)
        memcpy(tile.rows[row], access.pointers[8 * matrix + row], 16);
    if (WS_HAS(op, MT88)) {
      for (unsigned i = 0; i < 64; i++)
        turned.rows[i / 8][i % 8] = tile.rows[i % 8][i / 8];
      tile = turned;
    }
    if (op->variant == LOAD)
      ws_write_at(warp, &op->destination, matrix, tile.lanes);
    else
      for (unsigned row = 0; row < 8; row++)
        memcpy(access.pointers[8 * matrix + row], tile.rows[row], 16);
  }
  if (op->variant == STORE)
    ws_note_progress(warp);
  ws_add_access(warp, &access);
}

/* st.bulk writes zeros to shared memory, eight bytes at a time. */
static void run_clear_shared(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsEmuOperand *to = &op->sources[0];
  uint32_t address = ws_in_rank(warp->uniforms[to->uniform] + (uint32_t)to->value, warp->cta->rank);
  uint32_t bytes = 8 * MIN(ws_read_scalar(warp, &op->sources[2]), WS_SHARED_OFFSET_MASK);
  uint8_t *memory = ws_cluster_range(warp, address, bytes);
  if (memory)
    memset(memory, 0, bytes);
  ws_approximate(warp->run, WS_CLEARED_SHARED);
  ws_note_progress(warp);
}

#define SIZES "U8 S8 U16 S16 32 64 128 "
#define LOADS (WS_WRITES | WS_MAY_POLL)

const WsOpcodeSemantics ws_load_store_semantics[] = {
    {"LDG", run_load, LOADS, WS_CACHE_HINTS SIZES "256", WS_SPACE_GLOBAL},
    {"LD", run_load, LOADS, WS_CACHE_HINTS SIZES, WS_SPACE_GENERIC},
    {"LDS", run_load, LOADS, SIZES "U", WS_SPACE_SHARED},
    {"LDL", run_load, WS_WRITES, WS_CACHE_HINTS SIZES, WS_SPACE_LOCAL},
    {"STG", run_store, WS_STORES, WS_CACHE_HINTS SIZES "256", WS_SPACE_GLOBAL},
    {"ST", run_store, WS_STORES, WS_CACHE_HINTS SIZES, WS_SPACE_GENERIC},
    {"STS", run_store, WS_STORES, SIZES, WS_SPACE_SHARED},
    {"STL", run_store, WS_STORES, WS_CACHE_HINTS SIZES, WS_SPACE_LOCAL},
    {"LDC", run_load_constant, WS_WRITES | WS_ALSO_UNIFORM, SIZES},
    {"LDCU", run_load_constant, WS_WRITES, SIZES},
    {"LDGSTS", run_async_copy, WS_STORES, WS_CACHE_HINTS SIZES "BYPASS ZFILL"},
    {"LDSM.16", run_matrix, WS_WRITES, "M88 MT88 2 4", LOAD},
    {"STSM.16", run_matrix, WS_STORES, "M88 MT88 2 4", STORE},
    {"UMEMSETS.64", run_clear_shared, WS_STORES},
    {0},
};
