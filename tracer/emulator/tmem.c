#include "tracer/emulator/tmem.h"

#include "tracer/emulator/polling.h"

enum { UNIT_COLUMNS = 32, UNITS = WS_TMEM_COLUMNS / UNIT_COLUMNS };

uint32_t *ws_tmem_words(WsEmuWarp *warp, uint32_t rank, uint32_t address, uint32_t columns) {
  uint32_t lane = address >> 16, column = address & 0xffff;
  if (rank >= warp->run->cluster_size || lane >= WS_TMEM_LANES || column + columns > WS_TMEM_COLUMNS) {
    ws_fault(
        warp, WS_ERROR_INPUT,
        "out-of-bounds access at lane %u, column %u of CTA %u's tensor memory. Fix the kernel's addresses",
        lane, column, rank);
    return NULL;
  }
  WsEmuCta *cta = &warp->cta->cluster->ctas[rank];
  if (!cta->tmem)
    cta->tmem = g_malloc0_n(WS_TMEM_LANES, sizeof *cta->tmem);
  return &cta->tmem[lane][column];
}

/* Finds and takes an aligned run of 32-column units. The compiler's code around it keeps the books. */
static void run_allocate(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuCta *ctas = warp->cta->cluster->ctas;
  uint32_t units = CLAMP(ws_read_scalar(warp, &op->sources[0]), 1, UNITS), run = (1U << units) - 1;
  uint32_t ranks = ws_tmem_ranks(warp, op) & ((1U << warp->run->cluster_size) - 1), taken = 0, first = 0;
  WS_EACH_BIT(rank, ranks)
    taken |= ctas[rank].tmem_taken;
  while (first + units <= UNITS && taken & run << first)
    first += units;
  if (first + units > UNITS) {
    ws_retry_later(warp, WS_TRYING, (WsWatch){&warp->cta->tmem_taken, UINT32_MAX, warp->cta->tmem_taken});
    return;
  }
  WS_EACH_BIT(rank, ranks)
    ctas[rank].tmem_taken |= run << first;
  ws_write_scalar(warp, op, first);
  ws_set_result(warp, op, 0, WS_ALL_LANES);
  ws_note_progress(warp);
  ws_add_payload(warp, &(int32_t){(int32_t)units * UNIT_COLUMNS}, sizeof(int32_t));
}

static void run_free(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t freed = warp->cta->tmem_taken & ~ws_read_scalar(warp, &op->sources[0]);
  warp->cta->tmem_taken &= ~freed;
  ws_note_progress(warp);
  ws_add_payload(warp, &(int32_t){-__builtin_popcount(freed) * UNIT_COLUMNS}, sizeof(int32_t));
}

enum { LOAD, STORE };

typedef enum { ROWS_32, ROWS_16_BY_64, ROWS_16_BY_128, ROWS_16_BY_256, LOWER_THREADS, UPPER_THREADS } Shape;

/* The address, from the instruction's own, of a thread's register number `index`. */
static uint32_t place_of(Shape shape, unsigned thread, unsigned index, unsigned spread) {
  switch (shape) {
  case ROWS_32: return thread << 16 | index * spread;
  case ROWS_16_BY_64: return (thread / 4 + thread % 2 * 8) << 16 | (index * 2 + thread / 2 % 2) * spread;
  case ROWS_16_BY_128: return (thread / 4 + index % 2 * 8) << 16 | (index / 2 * 4 + thread % 4) * spread;
  case ROWS_16_BY_256:
    return (thread / 4 + index / 2 % 2 * 8) << 16 | (index / 4 * 8 + thread % 4 * 2 + index % 2) * spread;
  default: return thread % 16 << 16 | index * spread;
  }
}

/* `m` is the shape and `n` the registers a thread. Packing takes the low halves of two columns. */
static void run_transfer(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t threads = op->m == LOWER_THREADS ? 0xffff : op->m == UPPER_THREADS ? 0xffff0000 : WS_ALL_LANES;
  bool packs = WS_HAS(op, PACK16BIT) || WS_HAS(op, EXPAND16BIT);
  /* A warp reaches only its own quarter of the lanes, whatever the address says. */
  uint32_t base = (ws_uniform_address(warp, &op->sources[0]) & ~(96U << 16)) | warp->number % 4 * 32 << 16;
  unsigned first = op->variant == LOAD ? op->destination.number : op->sources[1].number;
  for (unsigned index = 0; index < op->n && (op->variant == STORE || first + index < WS_SASS_ZERO); index++) {
    uint32_t *row = warp->registers[first + index];
    WS_EACH_BIT(thread, threads & warp->mask) {
      uint32_t *words =
          ws_tmem_words(warp, warp->cta->rank, base + place_of(op->m, thread, index, 1 + packs), 1 + packs);
      if (!words)
        return;
      if (op->variant == LOAD) {
        row[thread] = packs ? (words[0] & 0xffff) | words[1] << 16 : words[0];
      } else {
        words[packs] = row[thread] >> 16;
        words[0] = packs ? row[thread] & 0xffff : row[thread];
      }
    }
  }
}

static bool prepare_transfer(WsEmuOp *op, const WsSassLine *line) {
  static const char *const shapes[] = {"32dp32bit",  "16dp64bit",        "16dp128bit",
                                       "16dp256bit", "16dp32bit_t0_t15", "16dp32bit_t16_t31"};
  op->n = 1;
  for (unsigned i = 0; i < G_N_ELEMENTS(shapes); i++)
    op->m = ws_sass_has(line->modifiers, shapes[i]) ? i : op->m;
  WsSassText modifiers = line->modifiers;
  for (WsSassText word; ws_sass_next_part(&modifiers, &word);)
    op->n = word.start[0] == 'x' ? (uint16_t)g_ascii_strtoull(word.start + 1, NULL, 10) : op->n;
  op->n *= op->m == ROWS_16_BY_256 ? 4 : op->m == ROWS_16_BY_128 ? 2 : 1;
  return op->n <= 128;
}

/* From shared memory: `m` rows of `k` 16-byte chunks, repeated to fill the 128 lanes. */
static void run_copy(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t base = ws_uniform_address(warp, &op->sources[0]);
  WS_EACH_BIT(rank, ws_tmem_ranks(warp, op)) {
    WsSharedMatrix from = ws_shared_matrix(ws_uniform_pair(warp, op->sources[1].uniform), rank, WS_U8, false);
    for (unsigned i = 0; i < WS_TMEM_LANES * op->k; i++) {
      unsigned lane = i / op->k, chunk = i % op->k;
      const uint8_t *bytes = ws_cluster_range(warp, ws_shared_chunk(&from, lane % op->m, chunk), 16);
      uint32_t *words = ws_tmem_words(warp, rank, base + (lane << 16) + 4 * chunk, 4);
      if (!bytes || !words)
        return;
      memcpy(words, bytes, 16);
    }
  }
  ws_add_payload(warp, &(int32_t){op->m * op->k * 16}, sizeof(int32_t));
}

static bool prepare_copy(WsEmuOp *op, const WsSassLine *line) {
  op->m = ws_sass_has(line->modifiers, "4x32dp128bit") ? 32 : 128;
  op->k = op->m < 128 || ws_sass_has(line->modifiers, "128dp128bit") ? 1 : 2;
  return true;
}

#define SHAPES \
  "32dp32bit 16dp64bit 16dp128bit 16dp256bit 16dp32bit_t0_t15 16dp32bit_t16_t31 x1 x2 x4 x8 x16 x32 x64 " \
  "x128 "

const WsOpcodeSemantics ws_tmem_semantics[] = {
    {"UTCATOMSWS", run_allocate, WS_WRITES, "2CTA FIND_AND_SET ALIGN"},
    {"UTCATOMSWS.AND", run_free, WS_WRITES},
    {"UVIRTCOUNT", ws_run_nothing, WS_ANY_MODIFIER},
    {"LDTM", run_transfer, WS_WRITES, SHAPES "PACK16BIT", LOAD, prepare_transfer},
    {"STTM", run_transfer, WS_STORES, SHAPES "EXPAND16BIT", STORE, prepare_transfer},
    {"UTCCP.T.S", run_copy, WS_STORES, "2CTA 128dp128bit 4x32dp128bit", 0, prepare_copy},
    {0},
};
