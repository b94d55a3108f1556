#include "tracer/emulator/tmem.h"

#include "tracer/emulator/polling.h"

enum { UNIT_COLUMNS = 32, UNITS = WS_TMEM_COLUMNS / UNIT_COLUMNS };

static void check_access(WsEmuWarp *warp, const WsEmuCta *cta, uint32_t lane, uint32_t column,
                         uint32_t columns, WsUse use) {
  uint32_t units = (2U << (column + columns - 1) / UNIT_COLUMNS) - (1U << column / UNIT_COLUMNS);
  if (units & ~cta->tmem_taken)
    ws_hazard(warp, WS_NO_TARGET,
              "tensor memory is accessed outside the columns that tcgen05.alloc gave this CTA");
  if (lane % 16 == 0)
    ws_races_tensor_memory(warp, cta->rank, lane << 16 | column, columns, use);
}

uint32_t *ws_tmem_words(WsEmuWarp *warp, uint32_t rank, uint32_t address, uint32_t columns, WsUse use) {
  uint32_t lane = address >> 16, column = address & 0xffff;
  if (rank >= warp->run->cluster_size || column + columns > WS_TMEM_COLUMNS) {
    ws_fault(
        warp, WS_ERROR_INPUT,
        "out-of-bounds access at lane %u, column %u of CTA %u's tensor memory. Fix the kernel's addresses",
        lane, column, rank);
    return NULL;
  }
  if (lane >= WS_TMEM_LANES)
    ws_notice(warp, WS_WRAPPED_TMEM_LANE,
              "names a lane of tensor memory above 127, of which a GPU uses only the low 7 bits");
  lane %= WS_TMEM_LANES;
  WsEmuCta *cta = &warp->cta->cluster->ctas[rank];
  if (!cta->tmem)
    cta->tmem = g_malloc0_n(WS_TMEM_LANES, sizeof *cta->tmem);
  if (warp->run->checks)
    check_access(warp, cta, lane, column, columns, use);
  return &cta->tmem[lane][column];
}

/* Finds and takes an aligned run of 32-column units. The compiler's code around it tracks who owns them. */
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
  WS_EACH_BIT(rank, ranks) {
    ctas[rank].tmem_taken |= run << first;
    ctas[rank].tmem_allocator = warp->next - 1;
  }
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

typedef enum {
  ROWS_32,
  ROWS_16_BY_64,
  ROWS_16_BY_128,
  ROWS_16_BY_256,
  LOWER_THREADS,
  UPPER_THREADS
} TransferShape;

/* The address, from the instruction's own, of a thread's register number `index`. */
static uint32_t place_of(TransferShape shape, unsigned thread, unsigned index, unsigned spread) {
  switch (shape) {
  case ROWS_32: return thread << 16 | index * spread;
  case ROWS_16_BY_64: return (thread / 4 + thread % 2 * 8) << 16 | (index * 2 + thread / 2 % 2) * spread;
  case ROWS_16_BY_128: return (thread / 4 + index % 2 * 8) << 16 | (index / 2 * 4 + thread % 4) * spread;
  case ROWS_16_BY_256:
    return (thread / 4 + index / 2 % 2 * 8) << 16 | (index / 4 * 8 + thread % 4 * 2 + index % 2) * spread;
  default: return thread % 16 << 16 | index * spread;
  }
}

/* tcgen05.ld.red: the least or greatest of a thread's registers. */
static void reduce_loaded(WsEmuWarp *warp, const WsEmuOp *op, const WsLanes *rows) {
  bool least = WS_HAS(op, MIN) || WS_HAS(op, MINABS), is_float = op->formats[0] == WS_F32;
  uint32_t keep = WS_HAS(op, MINABS) || WS_HAS(op, MAXABS) ? INT32_MAX : UINT32_MAX,
           flip = op->formats[0] == WS_S32 ? 1U << 31 : 0;
  WsLanes best;
  WS_EACH_LANE(lane) {
    best[lane] = rows[0][lane] & keep;
    for (unsigned i = 1; i < op->n; i++) {
      uint32_t value = rows[i][lane] & keep;
      best[lane] = is_float ? ws_float_bits((float)ws_extreme(ws_float(best[lane]), ws_float(value), least,
                                                              WS_HAS(op, NAN)))
                   : ((value ^ flip) < (best[lane] ^ flip)) == least ? value
                                                                     : best[lane];
    }
  }
  ws_write(warp, op, best);
}

/* `m` is the shape and `n` the registers a thread. Packing takes the low halves of two columns. With .STAT
 * the destination is the reduction's, and the registers follow it. */
static void run_transfer(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t threads = op->m == LOWER_THREADS ? 0xffff : op->m == UPPER_THREADS ? 0xffff0000 : WS_ALL_LANES;
  bool packs = WS_HAS(op, PACK16BIT) || WS_HAS(op, EXPAND16BIT), loads = op->variant == LOAD,
       reduces = WS_HAS(op, STAT);
  uint32_t address = ws_uniform_address(warp, &op->sources[reduces]), quarter = warp->number % 4 * WS_LANES;
  /* A warp reaches only its own quarter of the lanes, whatever the address says. Libraries rely on that with
   * lane 0. */
  if (warp->run->checks && address >> 16 & 96 && (address >> 16 & 96) != quarter)
    ws_hazard(warp, WS_NO_TARGET,
              "a warp names lanes of tensor memory that belong to another warp. Warp w of a warpgroup has "
              "lanes 32 w to 32 w + 31");
  uint32_t base = (address & ~(96U << 16)) | quarter << 16;
  uint32_t span = (place_of(op->m, WS_LANES - 1, op->n - 1U, 1 + packs) & 0xffff) + 1 + packs,
           *lanes[WS_LANES];
  for (uint32_t lane = 0; lane < (op->m == ROWS_32 ? 32U : 16U); lane++)
    if (!(lanes[lane] =
              ws_tmem_words(warp, warp->cta->rank, base + (lane << 16), span, loads ? WS_READ : WS_WRITE)))
      return;
  unsigned first = reduces ? op->sources[0].number : loads ? op->destination.number : op->sources[1].number;
  unsigned count = loads ? MIN(op->n, WS_SASS_ZERO - first) : op->n, step = first != WS_SASS_ZERO;
  WS_EACH_BIT(thread, threads & warp->mask) {
    for (unsigned index = 0; index < count; index++) {
      uint32_t place =
          op->m == ROWS_32 ? thread << 16 | index << packs : place_of(op->m, thread, index, 1 + packs);
      uint32_t *words = lanes[place >> 16] + (place & 0xffff),
               *value = &warp->registers[first + index * step][thread];
      if (loads) {
        *value = packs ? (words[0] & 0xffff) | words[1] << 16 : words[0];
      } else {
        words[packs] = *value >> 16;
        words[0] = packs ? *value & 0xffff : *value;
      }
    }
  }
  if (reduces)
    reduce_loaded(warp, op, &warp->registers[first]);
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
  return op->n && op->n <= 128;
}

typedef struct {
  uint32_t address;
  uint64_t descriptor;
} TmemCopy;

typedef enum {
  TO_128_LANES,
  TO_FIRST_LANES,
  TO_ALL_QUARTERS,
  TO_ALTERNATE_QUARTERS,
  TO_NEIGHBOUR_QUARTERS
} CopyShape;

/* The row of shared memory that a lane gets. */
static unsigned row_for(CopyShape shape, unsigned lane) {
  switch (shape) {
  case TO_FIRST_LANES: return lane / 32;
  case TO_ALL_QUARTERS: return lane % 32;
  case TO_ALTERNATE_QUARTERS: return lane % 64;
  case TO_NEIGHBOUR_QUARTERS: return lane / 64 * 32 + lane % 32;
  default: return lane;
  }
}

/* `m` is the shape and `k` the 16-byte chunks of a row. Elements that are widened go where an MMA reads them:
 * those of 4 bits to bits 2 to 5 of a byte. */
static void land_copy(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  const TmemCopy *copy = (const void *)pending->data;
  unsigned widened = WS_HAS(op, U4x16P64) ? 4 : WS_HAS(op, U6x16P32) ? 6 : 0;
  WS_EACH_BIT(rank, ws_tmem_ranks(warp, op)) {
    WsSharedMatrix from = ws_shared_matrix(copy->descriptor, rank, WS_U8, false);
    for (unsigned lane = 0; lane < WS_TMEM_LANES; lane += op->m == TO_FIRST_LANES ? 32 : 1) {
      uint8_t *to = (uint8_t *)ws_tmem_words(warp, rank, copy->address + (lane << 16), 4 * op->k, WS_WRITE);
      for (unsigned chunk = 0; chunk < op->k; chunk++, to += 16) {
        uint32_t address = ws_shared_chunk(&from, row_for(op->m, lane), chunk);
        const uint8_t *bytes = ws_cluster_range(warp, address, 16);
        if (!bytes || !to)
          return;
        ws_races_shared(warp, address, 16, WS_READ);
        if (widened)
          ws_widen_to_bytes(bytes, widened, to);
        else
          memcpy(to, bytes, 16);
        for (unsigned i = 0; widened == 4 && i < 16; i++)
          to[i] <<= 2;
      }
    }
  }
}

static void run_copy(WsEmuWarp *warp, const WsEmuOp *op) {
  TmemCopy *copy = ws_async_issue(warp, WS_TENSOR_ENGINE, land_copy, sizeof *copy);
  *copy =
      (TmemCopy){ws_uniform_address(warp, &op->sources[0]), ws_uniform_pair(warp, op->sources[1].uniform)};
  ws_add_payload(warp, &(uint32_t){(row_for(op->m, WS_TMEM_LANES - 1) + 1) * op->k * 16}, sizeof(uint32_t));
}

static bool prepare_copy(WsEmuOp *op, const WsSassLine *line) {
  static const char *const shapes[] = {"128dp128bit", "4dp256bit", "4x32dp128bit", "2x64dp128bit_lw02_lw13",
                                       "2x64dp128bit_lw01_lw23"};
  op->k = 2;
  for (unsigned i = 0; i < G_N_ELEMENTS(shapes); i++) {
    if (ws_sass_has(line->modifiers, shapes[i])) {
      op->m = i;
      op->k = i == TO_FIRST_LANES ? 2 : 1;
    }
  }
  return true;
}

void ws_tmem_shift(WsEmuWarp *warp, uint32_t rank, uint32_t address) {
  for (uint32_t lane = 0; lane < WS_TMEM_LANES; lane++) {
    uint32_t *words = ws_tmem_words(warp, rank, lane << 16 | (address & 0xffff), 8, WS_WRITE);
    if (words && lane % 32 != 31)
      memcpy(words, words + WS_TMEM_COLUMNS, 8 * sizeof *words);
  }
}

static void land_shift(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  WS_EACH_BIT(rank, ws_tmem_ranks(warp, op))
    ws_tmem_shift(warp, rank, (uint32_t)pending->data[0]);
}

static void run_shift(WsEmuWarp *warp, const WsEmuOp *op) {
  uint64_t *address = ws_async_issue(warp, WS_TENSOR_ENGINE, land_shift, sizeof *address);
  *address = ws_uniform_address(warp, &op->sources[0]);
}

#define SHAPES \
  "32dp32bit 16dp64bit 16dp128bit 16dp256bit 16dp32bit_t0_t15 16dp32bit_t16_t31 x1 x2 x4 x8 x16 x32 x64 " \
  "x128 "

const WsOpcodeSemantics ws_tmem_semantics[] = {
    {"UTCATOMSWS", run_allocate, WS_WRITES, "2CTA FIND_AND_SET ALIGN"},
    {"UTCATOMSWS.AND", run_free, WS_WRITES},
    {"UVIRTCOUNT", ws_run_nothing, WS_ANY_MODIFIER},
    {"LDTM", run_transfer, WS_WRITES, SHAPES "PACK16BIT STAT MIN MAX MINABS MAXABS NAN F32 S32 U32", LOAD,
     prepare_transfer},
    {"STTM", run_transfer, WS_STORES, SHAPES "EXPAND16BIT", STORE, prepare_transfer},
    {"UTCCP.T.S", run_copy, WS_STORES,
     "2CTA 128dp128bit 4dp256bit 4x32dp128bit 2x64dp128bit_lw02_lw13 2x64dp128bit_lw01_lw23 U4x16P64 "
     "U6x16P32",
     0, prepare_copy},
    {"UTCSHIFT", run_shift, WS_STORES, "2CTA DOWN"},
    {0},
};
