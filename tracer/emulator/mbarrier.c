/* Barriers that live in shared memory. Kernels read and write their bits, so the layouts are the hardware's.
 */
#include "tracer/emulator/async.h"
#include "tracer/emulator/polling.h"

/* From sm_90 on, counts are kept negated and count up to zero. */
enum { COUNT_BITS = 20, EXPECTED_SHIFT = 1, BYTES_SHIFT = 21, BYTES_BITS = 21, PENDING_SHIFT = 43 };
#define PHASE_BIT (1ULL << 63)

typedef uint64_t __attribute__((may_alias)) State;

static uint32_t field(uint64_t state, unsigned shift, unsigned bits) {
  return (uint32_t)(state >> shift & ((1ULL << bits) - 1));
}

static uint64_t add_to_field(uint64_t state, unsigned shift, unsigned bits, uint32_t amount) {
  uint64_t mask = ((1ULL << bits) - 1) << shift;
  return (state & ~mask) | (((state & mask) + ((uint64_t)amount << shift)) & mask);
}

static State *state_at(WsEmuWarp *warp, uint32_t address) {
  return (State *)(void *)ws_cluster_range(warp, address & ~7U, 8);
}

void ws_emu_mbarrier_update(WsEmuWarp *warp, uint32_t address, uint32_t arrivals, int32_t bytes) {
  State *state = state_at(warp, address);
  if (!state)
    return;
  *state = add_to_field(add_to_field(*state, BYTES_SHIFT, BYTES_BITS, (uint32_t)bytes), PENDING_SHIFT,
                        COUNT_BITS, arrivals);
  ws_races_release(warp, state);
  if (!field(*state, PENDING_SHIFT, COUNT_BITS) && !field(*state, BYTES_SHIFT, BYTES_BITS)) {
    *state = add_to_field(*state ^ PHASE_BIT, PENDING_SHIFT, COUNT_BITS,
                          field(*state, EXPECTED_SHIFT, COUNT_BITS));
    ws_races_publish(warp->cta->cluster, state);
  }
}

/* The driver's prologue sets up one mbarrier in reserved shared memory, over which a CTA pair agrees on its
 * tensor memory; the even CTA's starts with a phase ended. No instruction does that, so the trace leaves it
 * out. */
void ws_emu_mbarrier_prologue(WsEmuCta *cta, uint32_t offset) {
  uint64_t state =
      add_to_field(add_to_field(0, EXPECTED_SHIFT, COUNT_BITS, -1U), PENDING_SHIFT, COUNT_BITS, -1U);
  *(State *)(void *)(cta->shared + offset) = state | (cta->rank % 2 ? 0 : PHASE_BIT);
}

static bool is_recorded(const WsEmuWarp *warp, uint32_t address) {
  return (address & WS_SHARED_OFFSET_MASK) != warp->run->program->pair_mbarrier;
}

/* Adds an update to the record, into an earlier one that names the same mbarrier. */
static void record_update(WsEmuWarp *warp, unsigned first_word, WsMbarrierUpdate update) {
  for (unsigned at = first_word; at < warp->run->payload_words; at += sizeof update / 4) {
    WsMbarrierUpdate *earlier = (WsMbarrierUpdate *)&warp->run->payload[at];
    if (earlier->mbarrier == update.mbarrier) {
      earlier->arrivals += update.arrivals;
      earlier->bytes += update.bytes;
      return;
    }
  }
  if (is_recorded(warp, update.mbarrier))
    ws_add_payload(warp, &update, sizeof update);
}

static void apply(WsEmuWarp *warp, unsigned first_word, WsMbarrierUpdate update) {
  ws_emu_mbarrier_update(warp, update.mbarrier, update.arrivals, update.bytes);
  record_update(warp, first_word, update);
}

/* Only reductions can reach another CTA. */
static void read_addresses(WsEmuWarp *warp, const WsEmuOp *op, WsWideLanes addresses) {
  ws_addresses(warp, &op->sources[0], WS_SPACE_CLUSTER, addresses);
  WS_EACH_BIT(lane, WS_HAS(op, RED) ? 0 : warp->mask)
    addresses[lane] = ws_in_rank((uint32_t)addresses[lane], warp->cta->rank);
}

static void run_initialise(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes addresses, values;
  read_addresses(warp, op, addresses);
  ws_read_wide(warp, &op->sources[1], values);
  WS_EACH_BIT(lane, op->destination.kind == WS_OPERAND_UNIFORM ? 1U << ws_first_lane(warp) : warp->mask) {
    State *state = state_at(warp, (uint32_t)addresses[lane]), value = values[lane];
    if (!state)
      return;
    values[lane] = *state;
    *state = value;
    uint32_t expected = field(-(uint64_t)field(value, EXPECTED_SHIFT, COUNT_BITS), 0, COUNT_BITS);
    ws_add_payload(warp, &(WsMbarrierUpdate){(uint32_t)addresses[lane], expected, 0},
                   sizeof(WsMbarrierUpdate));
  }
  ws_write_wide(warp, op, values);
  ws_note_progress(warp);
}

/* A modifier AxTy gives the arrivals and the bytes: none, one, the register's, or (X) minus the register's.
 */
static WsMbarrierUpdate update_of(const WsEmuOp *op, uint32_t address, uint32_t value) {
  if (WS_HAS(op, A1T0) || WS_HAS(op, ARVCNT) || WS_HAS(op, ART0))
    return (WsMbarrierUpdate){address, WS_HAS(op, ART0) ? value : 1, 0};
  if (WS_HAS(op, A0T1) || WS_HAS(op, TRANSCNT))
    return (WsMbarrierUpdate){address, 0, WS_HAS(op, A0T1) ? 1 : -1};
  return (WsMbarrierUpdate){address, !WS_HAS(op, A0TR) && !WS_HAS(op, A0TX),
                            (int32_t)(WS_HAS(op, A0TX) ? -value : value)};
}

static void run_arrive(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes addresses, states = {0};
  WS_RAW(values, 1);
  read_addresses(warp, op, addresses);
  unsigned first = ws_first_lane(warp);
  WS_EACH_BIT(lane, warp->mask) {
    WsMbarrierUpdate update = update_of(op, (uint32_t)addresses[lane], values[lane]);
    State *state = state_at(warp, update.mbarrier);
    if (!state)
      return;
    /* With .TMASK the lanes share the state before the first of them, and get their mask in its low word. */
    states[lane] = *state;
    if (WS_HAS(op, TMASK))
      states[lane] = states[addresses[lane] == addresses[first] ? first : lane] >> 32 << 32 | warp->mask;
    if (WS_HAS(op, OPTOUT)) {
      *state = add_to_field(*state, EXPECTED_SHIFT, COUNT_BITS, update.arrivals);
      if (warp->recorder && update.mbarrier >> WS_RANK_SHIFT != warp->cta->rank)
        ws_unsupported(warp, "recording mbarrier.arrive_drop on another CTA's mbarrier");
    }
    apply(warp, 0, update);
  }
  ws_note_progress(warp);
  ws_write_wide(warp, op, states);
}

/* A test is suspended like a wait: in the timing model it is the use of its result that blocks. */
static void run_check_phase(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes addresses;
  WS_RAW(parities, 1);
  read_addresses(warp, op, addresses);
  uint32_t ended = 0;
  WS_EACH_BIT(lane, warp->mask) {
    const uint32_t *state = (const uint32_t *)state_at(warp, (uint32_t)addresses[lane]);
    if (!state)
      return;
    WsWatch watch = {state + 1, 1U << 31, parities[lane] & 1U << 31};
    if ((*watch.word & watch.mask) != watch.value) {
      ended |= 1U << lane;
      if (lane == ws_first_lane(warp) || addresses[lane] != addresses[lane - 1])
        ws_races_acquire(warp, state);
    } else if (!warp->timed_out) {
      ws_retry_later(warp, WS_TRYING, watch);
      return;
    }
  }
  unsigned last = 31 - (unsigned)__builtin_clz(warp->mask);
  ws_polling_end(warp);
  if (ended == warp->mask && is_recorded(warp, (uint32_t)addresses[last]))
    ws_add_payload(warp, &(WsMbarrierWait){(uint32_t)addresses[last], parities[last] >> 31},
                   sizeof(WsMbarrierWait));
  ws_set_result(warp, op, 0, ended);
}

/* Before sm_90 the low word is 2^30 minus the expected count, and the high one counts up into the phase bit.
 * Plain stores set such a barrier up and plain loads poll it, so a wait is an await of its releases. Returns
 * the state before the arrival. */
static uint64_t arrive_sm80(WsEmuWarp *warp, uint32_t address) {
  uint32_t *words = (uint32_t *)state_at(warp, address);
  uint64_t before = 0;
  if (!words)
    return 0;
  memcpy(&before, words, 8);
  if (!(++words[1] & INT32_MAX))
    words[1] |= (words[0] + (1U << 30)) & INT32_MAX;
  ws_races_shared(warp, address, 8, WS_UPDATE);
  return before;
}

/* Each mbarrier that the lanes name is released once, as their record says. */
static void release_sm80(WsEmuWarp *warp, const uint64_t *addresses) {
  WsEmuAccess access = {.lanes = warp->mask, .bytes = 8, .space = WS_SPACE_CLUSTER};
  memcpy(access.addresses, addresses, sizeof access.addresses);
  if (!warp->run->error)
    ws_polling_release(warp, &access);
}

static void run_arrive_sm80(WsEmuWarp *warp, const WsEmuOp *op) {
  WsWideLanes addresses, states = {0};
  read_addresses(warp, op, addresses);
  WS_EACH_BIT(lane, warp->mask) {
    states[lane] = arrive_sm80(warp, (uint32_t)addresses[lane]);
    record_update(warp, 0, (WsMbarrierUpdate){(uint32_t)addresses[lane], 1, 0});
  }
  release_sm80(warp, addresses);
  ws_write_wide(warp, op, states);
  ws_note_progress(warp);
}

static void land_copy_arrive(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  WS_EACH_BIT(lane, warp->mask) {
    WsMbarrierUpdate update = update_of(op, (uint32_t)pending->data[lane], 0);
    if (WS_HAS(op, TRANSCNT) || WS_HAS(op, ARVCNT))
      ws_emu_mbarrier_update(warp, update.mbarrier, update.arrivals, update.bytes);
    else
      arrive_sm80(warp, update.mbarrier);
  }
  if (!WS_HAS(op, TRANSCNT) && !WS_HAS(op, ARVCNT))
    release_sm80(warp, pending->data);
}

/* An arrival once the warp's earlier cp.async have landed. */
static void run_copy_arrive(WsEmuWarp *warp, const WsEmuOp *op) {
  uint64_t *addresses = ws_async_issue(warp, WS_COPY_ENGINE, land_copy_arrive, sizeof(WsWideLanes));
  read_addresses(warp, op, addresses);
  WS_EACH_BIT(lane, warp->mask)
    record_update(warp, 0, update_of(op, (uint32_t)addresses[lane], 0));
}

/* A pair of registers holds the cluster addresses of the data and of its mbarrier. `variant` is 1 for a
 * reduction. */
static void run_async_store(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access;
  unsigned bytes = ws_operation_bytes(op);
  if (!ws_emu_access(warp, &op->sources[0], WS_SPACE_CLUSTER, bytes, WS_WRITE, &access))
    return;
  ws_add_access(warp, &access);
  ws_observe_lanes(warp, &access, op->variant ? WS_UPDATE : WS_WRITE);
  ws_note_progress(warp);
  unsigned first_word = warp->run->payload_words;
  WS_EACH_BIT(lane, warp->mask) {
    uint8_t operand[16];
    ws_store_lane(warp, op->sources[1].number, lane, op->variant ? operand : access.pointers[lane], bytes);
    if (op->variant)
      ws_reduce(op,
                op->format_count ? op->formats[0]
                : bytes == 8     ? WS_U64
                                 : WS_U32,
                access.pointers[lane], operand, bytes);
    apply(warp, first_word,
          (WsMbarrierUpdate){warp->registers[op->sources[0].number + 1][lane], 0, -(int32_t)bytes});
  }
}

const WsOpcodeSemantics ws_mbarrier_semantics[] = {
    {"SYNCS.EXCH.64", run_initialise, WS_WRITES | WS_STORES},
    {"SYNCS.ARRIVE.TRANS64", run_arrive, WS_WRITES | WS_STORES, "RED A1T0 A0T1 A0TR A0TX ART0 OPTOUT TMASK"},
    {"SYNCS.PHASECHK.TRANS64", run_check_phase, 0, "TRYWAIT"},
    {"SYNCS.CCTL", ws_run_nothing, WS_ANY_MODIFIER},
    {"ATOMS.ARRIVE.64", run_arrive_sm80, WS_WRITES | WS_STORES},
    {"ARRIVES.LDGSTSBAR.64", run_copy_arrive, WS_STORES, "TRANSCNT ARVCNT"},
    {"STAS", run_async_store, WS_STORES, "32 64 128"},
    {"REDAS", run_async_store, WS_STORES, "ADD MIN MAX INC DEC AND OR XOR S32 U32 U64 64", 1},
    {0},
};
