/* Special registers, address-space queries, and taking over the work of clusters that have not started. */
#include "tracer/emulator/grid.h"
#include "tracer/emulator/polling.h"

// clang-format off
#define SPECIAL_REGISTERS(S) \
  S(ZERO, "SRZ") S(TID_X, "SR_TID.X") S(TID_Y, "SR_TID.Y") S(TID_Z, "SR_TID.Z") \
  S(CTA_X, "SR_CTAID.X") S(CTA_Y, "SR_CTAID.Y") S(CTA_Z, "SR_CTAID.Z") S(LANE, "SR_LANEID") \
  S(EQUAL, "SR_EQMASK") S(BELOW, "SR_LTMASK") S(UP_TO, "SR_LEMASK") S(ABOVE, "SR_GTMASK") S(FROM, "SR_GEMASK") \
  S(RANK, "SR_CgaCtaId") S(BANK_COPY, "SR_CgaSize") S(SHARED_HIGH, "SR_SWINHI") S(SHARED_SIZE, "SR_SMEMSZ") \
  S(SM, "SR_VIRTUALSMID") S(PLACE, "SR_VIRTID") S(CLOCK_LOW, "SR_CLOCKLO") S(CLOCK_HIGH, "SR_CLOCKHI") \
  S(TIMER_LOW, "SR_GLOBALTIMERLO") S(TIMER_HIGH, "SR_GLOBALTIMERHI") S(STACK_LIMIT, "SR_LMEMHIOFF") \
  S(CAPACITY, "SR_VIRTCFG")
// clang-format on

#define SPECIAL_ENUM(name, spelling) name,
#define SPECIAL_NAME(name, spelling) spelling,
typedef enum { SPECIAL_REGISTERS(SPECIAL_ENUM) SPECIAL_COUNT } Special;

static bool prepare_special(WsEmuOp *op, const WsSassLine *line) {
  static const char *const names[] = {SPECIAL_REGISTERS(SPECIAL_NAME)};
  for (op->variant = 0; op->variant < SPECIAL_COUNT && line->operand_count == 2; op->variant++)
    if (ws_sass_is(line->operands[1].name, names[op->variant]))
      return op->computes = true;
  return false;
}

static uint64_t special_value(WsEmuWarp *warp, Special special, unsigned lane) {
  WsEmuRun *run = warp->run;
  uint32_t bit = 1U << lane, sms = run->device->gpu.sm.count;
  switch (special) {
  case CTA_X: return warp->cta->id.x;
  case CTA_Y: return warp->cta->id.y;
  case CTA_Z: return warp->cta->id.z;
  case LANE: return lane;
  case EQUAL: return bit;
  case BELOW: return bit - 1;
  case UP_TO: return bit | (bit - 1);
  case ABOVE: return ~(bit | (bit - 1));
  case FROM: return ~(bit - 1);
  case RANK: return warp->cta->rank;
  case SHARED_HIGH: return WS_SHARED_WINDOW >> 32;
  case SHARED_SIZE: return ws_align(run->launch.shared_bytes + WS_RESERVED_SHARED, 128);
  case SM: ws_approximate(run, WS_READ_SM); return warp->cta->number % sms;
  case PLACE: return (uint32_t)(warp->cta->number % sms) << 20 | warp->number << 8 | lane;
  case CAPACITY: return run->device->gpu.sm.max_warps << 8;
  case CLOCK_LOW:
  case TIMER_LOW:
  case CLOCK_HIGH:
  case TIMER_HIGH:
    ws_approximate(run, WS_READ_CLOCK);
    return (run->device->clock + run->executed + run->slept) >>
           (special == CLOCK_HIGH || special == TIMER_HIGH ? 32 : 0);
  default: return 0;
  }
}

static void run_special(WsEmuWarp *warp, const WsEmuOp *op) {
  if (op->variant >= TID_X && op->variant <= TID_Z)
    ws_write(warp, op, warp->thread_ids[op->variant - TID_X]);
  else if ((op->variant < LANE || op->variant > FROM) && op->variant != PLACE)
    ws_write_scalar(warp, op, (uint32_t)special_value(warp, op->variant, 0));
  else
    WS_COMPUTE((uint32_t)special_value(warp, op->variant, lane));
}

static void run_special_pair(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes values;
  uint64_t value = special_value(warp, op->variant, 0);
  WS_EACH_LANE(lane)
    values[lane] = value;
  if (WS_HAS(op, 32))
    ws_write_scalar(warp, op, (uint32_t)value);
  else
    ws_write_wide(warp, op, values);
}

/* The compiler uses the return-address register as scratch space. `variant` is 2 for a write, plus the half.
 */
static bool prepare_saved_pc(WsEmuOp *op, const WsSassLine *line) {
  if (line->operand_count != 2)
    return false;
  bool writes = line->operands[0].kind == WS_SASS_NAME;
  op->variant = 2U * writes + ws_sass_is(line->operands[!writes].name, "Rpc.HI");
  return true;
}

static void run_saved_pc(WsEmuWarp *warp, const WsEmuOp *op) {
  WS_RAW(values, 0);
  if (op->variant < 2)
    ws_write(warp, op, warp->saved_pc[op->variant]);
  else
    WS_EACH_BIT(lane, warp->mask)
      warp->saved_pc[op->variant - 2][lane] = values[lane];
}

static bool is_in_space(const WsEmuWarp *warp, const WsEmuOp *op, uint64_t address) {
  bool shared = address >> 32 == WS_SHARED_WINDOW >> 32, local = address >> 32 == WS_LOCAL_WINDOW >> 32;
  if (WS_HAS(op, S))
    return shared && (uint32_t)address >> WS_RANK_SHIFT == warp->cta->rank;
  return WS_HAS(op, D) ? shared : WS_HAS(op, L) ? local : !shared && !local;
}

static void run_query_space(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes addresses;
  ws_addresses(warp, &op->sources[0], WS_SPACE_GENERIC, addresses);
  WS_LANES_WHERE(inside, is_in_space(warp, op, addresses[lane]));
  ws_set_result(warp, op, 0, inside);
}

/* The answer is the first CTA's x, its y and z as halves, and whether there is any. */
static void run_claim_work(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuRun *run = warp->run;
  uint32_t answer[4] = {0};
  uint64_t claim = WS_NO_TILE;
  if (ws_grid_claim(run, &claim)) {
    WsDim3 first = ws_first_cta_of(run, claim);
    memcpy(answer, (uint32_t[]){first.x, first.y | first.z << 16, 1, 0}, sizeof answer);
  }
  uint32_t to = warp->uniforms[op->sources[0].uniform], mbarrier = warp->uniforms[op->sources[1].uniform];
  WS_EACH_BIT(rank, WS_HAS(op, BROADCAST) ? (1U << run->cluster_size) - 1 : 1U << warp->cta->rank) {
    uint8_t *place = ws_cluster_range(warp, ws_in_rank(to, rank), sizeof answer);
    if (!place)
      return;
    memcpy(place, answer, sizeof answer);
    ws_observe_shared_write(warp, ws_in_rank(to, rank), sizeof answer, false);
    WsMbarrierUpdate update = {ws_in_rank(mbarrier, rank), 0, -(int32_t)sizeof answer};
    ws_emu_mbarrier_update(warp, update.mbarrier, 0, update.bytes);
    ws_add_payload(warp, &update, sizeof update);
  }
  ws_add_payload(warp, &(uint32_t){(uint32_t)claim}, sizeof(uint32_t));
  ws_note_progress(warp);
}

const WsOpcodeSemantics ws_special_semantics[] = {
    {"S2R", run_special, WS_WRITES, NULL, 0, prepare_special},
    {"S2UR", run_special, WS_WRITES, NULL, 0, prepare_special},
    {"CS2R", run_special_pair, WS_WRITES, "32", 0, prepare_special},
    {"CS2UR", run_special_pair, WS_WRITES, "32", 0, prepare_special},
    {"RPCMOV.32", run_saved_pc, WS_WRITES, NULL, 0, prepare_saved_pc},
    {"QSPC", run_query_space, WS_WRITES, "E G L S D"},
    {"UGETNEXTWORKID", run_claim_work, 0, "SELFCAST BROADCAST"},
    {0},
};
