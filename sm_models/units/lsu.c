/* The load/store unit: shared memory, shuffles, fences, and the way into L1. */
#include "sm_models/core/cta.h"
#include "sm_models/core/mbarriers.h"
#include "sm_models/core/mio.h"
#include "sm_models/core/operation.h"
#include "sm_models/core/polled_words.h"
#include "sm_models/core/warp.h"
#include "sm_models/requests.h"
#include "sm_models/units/access.h"
#include "sm_models/units/l1.h"
#include "sm_models/units/units.h"
#include "sm_models/units/write_buffer.h"

/* The `await` that follows the issuing instruction's access, or NULL. */
static const WsAwait *await_of(const WsWarp *warp, const WsAccess *access) {
  uint32_t words = ws_access_words(access, warp->mask);
  bool reads = warp->step->op == WS_OP_ATOMIC || warp->step->op == WS_OP_LOAD;
  return reads && warp->payload_words >= words + sizeof(WsAwait) / 4
             ? (const WsAwait *)(warp->payload + words)
             : NULL;
}

/* For a kernel that spins on shared memory: makes the access wait, and counts it as a release of what it
 * writes. */
static void follow_polled_words(WsSm *sm, WsWarp *warp, const WsAccess *access, unsigned width,
                                uint64_t cycle) {
  const WsAwait *await = await_of(warp, access);
  if (await && await->sector.low >> WS_RANK_SHIFT == warp->cta->rank)
    ws_word_await(sm, warp, await->sector.low & WS_OFFSET_MASK, await->releases);
  if (warp->step->op == WS_OP_LOAD)
    return;
  uint64_t addresses[WS_LANES];
  uint32_t words[WS_LANES * (WS_SECTOR_BYTES / WS_POLLED_WORD_BYTES + 1)], count = 0;
  ws_access_expand(access, warp->mask, warp->program->kernel->patterns, addresses);
  uint32_t rank = ws_access_space(access) == WS_SPACE_CLUSTER ? 0 : warp->cta->rank << WS_RANK_SHIFT;
  for (uint32_t rest = warp->mask; rest; rest &= rest - 1) {
    uint64_t first = (uint32_t)addresses[__builtin_ctz(rest)] | rank;
    for (uint64_t word = first - first % WS_POLLED_WORD_BYTES; word < first + width;
         word += WS_POLLED_WORD_BYTES) {
      bool is_new = ws_kernel_awaits(warp->program->kernel, word, WS_POLLED_WORD_BYTES);
      for (uint32_t i = 0; is_new && i < count; i++)
        is_new = words[i] != word;
      if (is_new)
        words[count++] = (uint32_t)word;
    }
  }
  /* An empty update reaches the word in whichever CTA has it. */
  for (uint32_t i = 0; i < count; i++)
    ws_mbarrier_update(sm, warp->cta, (WsMbarrierUpdate){.mbarrier = words[i]}, cycle);
}

static void access_shared(WsSm *sm, WsWarp *warp, const WsInstruction *instruction, const WsAccess *access,
                          unsigned width) {
  WsBankMode mode = WS_BANKS_BROADCAST;
  if (instruction->flags & WS_FLAG_MATRIX)
    mode = WS_BANKS_MATRIX;
  else if (instruction->op == WS_OP_ATOMIC && !(instruction->flags & WS_FLAG_COUNT_LANES))
    mode = WS_BANKS_SERIAL;
  WsBankCost cost = access ? ws_access_bank_cost(sm, warp, access, width, mode) : (WsBankCost){1, 0};
  if (warp->step->spins || sm->gpu->lifted & WS_LIFT_CONFLICTS)
    cost = (WsBankCost){cost.wavefronts - cost.conflicts, 0};
  unsigned passes = warp->step->compares ? 2 : 1;
  ws_counters_of(sm, warp)->shared_bank_conflicts += (uint64_t)passes * cost.conflicts;
  uint64_t last = ws_mio_use_shared(sm, warp, passes * cost.wavefronts);
  ws_results_ready(warp, last + sm->gpu->shared.latency, WS_STALL_short_scoreboard);
  if (G_UNLIKELY(warp->program->polls_shared) && access)
    follow_polled_words(sm, warp, access, width, last);
}

/* Takes the issuing instruction into the global queue, which it leaves with its last request. */
static inline WsEvent begin_global(WsSm *sm, WsWarp *warp, WsPurpose purpose, uint32_t requests,
                                   unsigned wavefronts) {
  uint32_t index = ws_operation_begin(sm, warp, purpose, requests);
  ws_operation_at(sm, index)->queue_entry = ws_mio_enter(sm, warp, WS_NEVER);
  ws_defer_sources(warp);
  return (WsEvent){.time = ws_cycle_of(ws_mio_take_turn(sm, warp, wavefronts)),
                   .token = index,
                   .value = ws_request_value(ws_step_index(warp->program, warp->step), 0),
                   .source = (uint8_t)warp->index,
                   .node = sm->index,
                   .owner = warp->owner};
}

static WsPurpose purpose_of(const WsInstruction *instruction) {
  if (instruction->op == WS_OP_ASYNC_COPY)
    return WS_FOR_COPY;
  bool returns =
      instruction->op == WS_OP_LOAD || (instruction->op == WS_OP_ATOMIC && instruction->write_count);
  return returns ? WS_FOR_RESULT : WS_FOR_NOTHING;
}

/* L1's data array reads one sector a cycle at each of the four positions in a line. */
typedef struct {
  uint32_t counts; /* a byte for each position */
  uint32_t deepest;
} Columns;

/* Returns whether the line makes the instruction take another cycle. */
static bool add_to_columns(Columns *columns, unsigned sectors) {
  columns->counts += sectors * 0x204081U & 0x01010101U;
  bool deeper = (columns->counts + (0x7f - columns->deepest) * 0x01010101U) & 0x80808080U;
  columns->deepest += deeper;
  return deeper;
}

static void send_await(WsSm *sm, WsEvent message, const WsAwait *await) {
  message.kind = WS_MESSAGE_AWAIT;
  message.address = ws_address_get(await->sector);
  message.value = await->releases;
  ws_sm_send(sm, &message);
}

/* A store is written to the data array and read out again; an LDGSTS that bypasses L1 needs it only when its
 * data arrives. */
static unsigned array_passes(const WsInstruction *instruction) {
  if (instruction->op == WS_OP_STORE)
    return 2;
  return instruction->op != WS_OP_ASYNC_COPY || !(instruction->flags & WS_FLAG_BYPASS_L1);
}

static void describe_atomic(WsEvent *request, const WsWarp *warp, const uint64_t addresses[WS_LANES]) {
  unsigned lanes, passes = ws_atomic_passes(addresses, warp->mask, request->address, &lanes);
  unsigned operands = warp->step->compares ? 2 : 1,
           bytes = operands * lanes * ws_lane_bytes(ws_instruction_of(warp));
  passes = MAX(passes, (bytes + WS_SECTOR_BYTES - 1) / WS_SECTOR_BYTES);
  bool partial = bytes < passes * WS_SECTOR_BYTES;
  request->value |= passes;
  request->flags |= warp->step->request_flags | (partial ? WS_MESSAGE_PARTIAL : 0);
}

static WsByteMask whole_sectors(unsigned sectors) {
  return (WsByteMask){{-(sectors & 1), -(sectors >> 1 & 1), -(sectors >> 2 & 1), -(sectors >> 3)}};
}

/* Returns the cycle in which the texture unit takes the issuing instruction. */
static uint64_t pass_texture_unit(WsSm *sm, const WsWarp *warp, unsigned width) {
  uint64_t duration = ws_ticks_of(sm->gpu->l1.texture_interval) * (warp->step->filters || width > 8 ? 2 : 1);
  ws_counters_of(sm, warp)->busy_ticks[WS_UNIT_texture] += duration;
  return ws_cycle_of(ws_port_reserve(&sm->l1.texture, ws_ticks(sm->now), duration));
}

/* What the last `count` requests of the queue have as atomics, or as writes that others wait for. */
static G_GNUC_NO_INLINE void describe_updates(WsSm *sm, const WsWarp *warp, const WsAccess *access,
                                              unsigned count) {
  const WsKernel *kernel = warp->program->kernel;
  bool atomic = warp->step->op == WS_OP_ATOMIC;
  uint64_t addresses[WS_LANES];
  if (atomic)
    ws_access_expand(access, warp->mask, kernel->patterns, addresses);
  for (; count > 0; count--) {
    WsEvent *request = &ws_queue_at(&sm->l1.requests, WsLineRequest, sm->l1.requests.tail - count)->message;
    if (atomic)
      describe_atomic(request, warp, addresses);
    if (ws_kernel_awaits(kernel, request->address, WS_LINE_BYTES))
      request->flags |= WS_MESSAGE_RELEASES;
  }
}

/* Queues a request like `common` for each line, and returns the cycles that they take of the data array. */
static inline unsigned queue_lines(WsSm *sm, const WsInstruction *instruction, const WsFootprint *footprint,
                                   const size_t *sets, WsEvent common) {
  bool bypass = instruction->flags & WS_FLAG_BYPASS_L1, stores = instruction->op == WS_OP_STORE;
  unsigned passes = array_passes(instruction);
  Columns columns = {0};
  for (unsigned i = 0, count = footprint->count; i < count; i++) {
    WsLineRequest *request = ws_queue_push(&sm->l1.requests, WsLineRequest);
    common.address = footprint->lines[i];
    common.mask = footprint->sectors[i];
    ws_message_write(&request->message, common);
    request->set = sets[i];
    request->bypass = bypass;
    request->last = i + 1 == count;
    request->data_cycles = add_to_columns(&columns, common.mask) * passes;
    request->bytes = (WsByteMask){0};
    if (stores)
      request->bytes = footprint->partial ? footprint->bytes[i] : whole_sectors(common.mask);
  }
  return columns.deepest;
}

static void access_global(WsSm *sm, WsWarp *warp, const WsInstruction *instruction, const WsAccess *access,
                          unsigned width) {
  WsFootprint footprint;
  ws_access_footprint(sm, warp, access, width, &footprint);
  size_t sets[WS_MAX_LINES];
  bool writes = instruction->op == WS_OP_STORE || instruction->op == WS_OP_ATOMIC;
  bool looks_up = writes || !(instruction->flags & WS_FLAG_BYPASS_L1);
  for (unsigned i = 0; i < footprint.count; i++) {
    sets[i] = looks_up ? ws_cache_locate(&sm->l1.cache, footprint.lines[i] / WS_LINE_BYTES) : 0;
    if (looks_up)
      ws_cache_prefetch(&sm->l1.cache, sets[i]);
  }
  WsPurpose purpose = purpose_of(instruction);
  const WsAwait *await = await_of(warp, access);
  unsigned wavefronts = purpose == WS_FOR_COPY ? sm->gpu->sm.ldgsts_wavefronts : MAX(width / 4, 1);
  WsEvent common = begin_global(sm, warp, purpose, footprint.count + !!await, wavefronts);
  WsOperation *operation = ws_operation_at(sm, common.token);
  unsigned texture = 0;
  if (G_UNLIKELY(instruction->flags & WS_FLAG_TEXTURE)) {
    common.time = ws_later(common.time, pass_texture_unit(sm, warp, width));
    texture = sm->gpu->l1.texture_latency + (warp->step->filters ? sm->gpu->l1.filter_latency : 0);
  }
  if (purpose == WS_FOR_RESULT)
    operation->return_cycles = ws_mio_bus_cycles(sm, wavefronts) + texture;
  else
    ws_results_ready(warp, common.time + sm->gpu->sm.source_latency, WS_STALL_short_scoreboard);
  if (G_UNLIKELY(await))
    send_await(sm, common, await);
  ws_describe_request(&common, instruction);
  if (instruction->op == WS_OP_ATOMIC && purpose == WS_FOR_RESULT)
    common.flags |= WS_MESSAGE_RETURNS;
  operation->array_cycles = queue_lines(sm, instruction, &footprint, sets, common) - 1;
  if (G_UNLIKELY(instruction->op == WS_OP_ATOMIC || (writes && instruction->flags & WS_FLAG_STRONG)))
    describe_updates(sm, warp, access, footprint.count);
  ws_l1_drain(sm);
}

/* Distributed shared memory. All lanes are taken to name the first lane's CTA. */
static void access_peer(WsSm *sm, WsWarp *warp, const WsInstruction *instruction, const WsAccess *access,
                        unsigned width) {
  uint64_t addresses[WS_LANES];
  ws_access_expand(access, warp->mask, warp->program->kernel->patterns, addresses);
  unsigned rank = (uint32_t)addresses[__builtin_ctz(warp->mask)] >> WS_RANK_SHIFT;
  if (rank >= warp->program->cluster_size) {
    ws_sm_fail(sm, warp, "it names rank %u of a cluster of %u", rank, warp->program->cluster_size);
    return;
  }
  uint64_t sent = ws_mio_use_shared(sm, warp, 1);
  WsEvent message = ws_cta_message(warp->cta, rank, WS_MESSAGE_CLUSTER_ACCESS, sent);
  message.value = (warp->lanes * width + WS_SECTOR_BYTES - 1) / WS_SECTOR_BYTES;
  message.mask =
      MIN(ws_bank_cost(addresses, warp->mask, width, WS_BANKS_BROADCAST, sm->gpu->shared.banks).wavefronts,
          UINT8_MAX);
  if (purpose_of(instruction) == WS_FOR_RESULT) {
    message.flags = WS_MESSAGE_RETURNS;
    message.address = (uint64_t)sm->index << 32 | ws_operation_begin(sm, warp, WS_FOR_RESULT, 1);
  }
  ws_sm_send(sm, &message);
  if (warp->program->polls_shared)
    follow_polled_words(sm, warp, access, width, sent);
}

static void serve_peer(WsSm *sm, const WsEvent *request) {
  uint64_t start = ws_mio_use_banks(sm, &sm->tallies[request->owner].counters, 0, request->mask);
  if (request->flags & WS_MESSAGE_RETURNS)
    ws_sm_send(sm, &(WsEvent){.time = start + request->mask,
                              .kind = WS_MESSAGE_CLUSTER_REPLY,
                              .node = request->address >> 32,
                              .owner = request->owner,
                              .token = (uint32_t)request->address,
                              .value = request->value});
}

static void access_memory(WsSm *sm, WsWarp *warp) {
  const WsInstruction *instruction = ws_instruction_of(warp);
  const WsAccess *access = ws_payload(warp, WsAccess);
  unsigned width = ws_lane_bytes(instruction);
  WsSpace space = access ? ws_access_space(access) : WS_SPACE_SHARED;
  if (space == WS_SPACE_GLOBAL || space == WS_SPACE_LOCAL) {
    access_global(sm, warp, instruction, access, width);
    return;
  }
  if (space == WS_SPACE_CLUSTER)
    access_peer(sm, warp, instruction, access, width);
  else
    access_shared(sm, warp, instruction, access, width);
  uint32_t access_words = access ? ws_access_words(access, warp->mask) : 0;
  if (instruction->op == WS_OP_STORE && warp->payload_words > access_words) {
    const WsMbarrierUpdate *updates = (const WsMbarrierUpdate *)(warp->payload + access_words);
    for (size_t i = 0; i < (warp->payload_words - access_words) * 4 / sizeof *updates; i++)
      ws_mbarrier_update(sm, warp->cta, updates[i], ws_later(sm->now, ws_cycle_of(sm->data.free_tick)));
  }
}

/* Within the CTA, a fence waits for the unit's queue. A wider one goes to each L2 partition. */
static void fence(WsSm *sm, WsWarp *warp) {
  if (!(ws_instruction_of(warp)->flags & WS_FLAG_STRONG)) {
    ws_warp_hold(sm, warp, ws_mio_use_shared(sm, warp, 1) + sm->gpu->shared.latency, WS_STALL_membar);
    return;
  }
  WsLineRequest request = {begin_global(sm, warp, WS_FOR_FENCE, sm->gpu->l2.partitions, 1)};
  request.message.kind = WS_MESSAGE_READ;
  request.bypass = true;
  warp->block = WS_BLOCK_FENCE;
  for (unsigned i = 0; i < sm->gpu->l2.partitions; i++) {
    request.message.address = (warp->index + i) * sm->gpu->l2.interleave;
    request.last = i + 1 == sm->gpu->l2.partitions;
    *ws_queue_push(&sm->l1.requests, WsLineRequest) = request;
  }
  ws_l1_drain(sm);
}

static void shuffle(WsSm *sm, WsWarp *warp) {
  uint64_t cycle = ws_mio_use_shared(sm, warp, 1);
  ws_results_ready(warp, cycle + sm->gpu->sm.shuffle_latency, WS_STALL_short_scoreboard);
}

static void take_reply(WsSm *sm, const WsEvent *reply) {
  ws_operation_answer(sm, reply->token, sm->now + sm->gpu->shared.latency);
}

const WsSmUnit ws_unit_lsu = {
    .issue = {[WS_OP_LOAD] = access_memory,
              [WS_OP_STORE] = access_memory,
              [WS_OP_ATOMIC] = access_memory,
              [WS_OP_ASYNC_COPY] = access_memory,
              [WS_OP_MEMBAR] = fence,
              [WS_OP_SHUFFLE] = shuffle},
    .hear = {[WS_MESSAGE_READ] = ws_l1_answer,
             [WS_MESSAGE_WRITE] = ws_l1_answer,
             [WS_MESSAGE_ATOMIC] = ws_l1_answer,
             [WS_MESSAGE_WRITE_TIMEOUT] = ws_write_buffer_time_out,
             [WS_MESSAGE_AWAIT] = take_reply,
             [WS_MESSAGE_CLUSTER_REPLY] = take_reply,
             [WS_MESSAGE_CLUSTER_ACCESS] = serve_peer},
    .describe_wait = ws_word_describe_wait,
};
