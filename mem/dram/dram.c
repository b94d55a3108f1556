#include "mem/dram/dram.h"

#include "mem/clocks.h"
#include "mem/message.h"

/* How far a queue moves along its memory before it is moved back. */
enum { SLIDE = 16 };

void ws_dram_timing_init(WsDramTiming *timing, const WsGpu *gpu, const WsChoices *choices) {
  const WsChoice *map = &choices->roles[WS_ROLE_DRAM_HASH];
  double burst_ns = WS_SECTOR_BYTES / (ws_gpu_dram_bytes_per_second(gpu) / gpu->dram.channels / 1e9);
  double rest_of_cycle = MAX(gpu->dram.row_cycle_ns - gpu->dram.activate_ns, 0);
  *timing = (WsDramTiming){
      .burst = ws_ns_ticks(gpu, burst_ns),
      .group_burst = ws_ns_ticks(gpu, burst_ns * gpu->dram.bank_group_interval),
      .latency = ws_ns_ticks(gpu, gpu->dram.latency_ns),
      .activate = ws_ns_ticks(gpu, gpu->dram.activate_ns),
      .precharge = ws_ns_ticks(gpu, MIN(gpu->dram.precharge_ns, rest_of_cycle)),
      .write_recovery = ws_ns_ticks(gpu, MIN(gpu->dram.write_recovery_ns, rest_of_cycle)),
      .activate_interval = ws_ns_ticks(gpu, gpu->dram.activate_interval_ns),
      .row_cycle = ws_ns_ticks(gpu, gpu->dram.row_cycle_ns),
      .turnaround = ws_ns_ticks(gpu, gpu->dram.turnaround_ns / 2),
      .refresh_interval = ws_ns_ticks(gpu, gpu->dram.refresh_interval_ns),
      .refresh = ws_ns_ticks(gpu, gpu->dram.refresh_ns),
      .banks = gpu->dram.banks,
      .groups = MIN(gpu->dram.bank_groups, gpu->dram.banks),
      .row_bytes = (uint32_t)gpu->dram.row_size,
      .queue = gpu->dram.queue,
      .write_batch = gpu->dram.write_batch,
      .refresh_banks = gpu->dram.refresh_ns > 0 ? MIN(gpu->dram.refresh_banks, gpu->dram.banks) : 0,
      .map = *(const WsAddressMapOps *)map->mechanism->ops,
      .map_instance = {.keys = map->keys, .context = map->mechanism->context}};
}

void ws_dram_init(WsDramChannel *channel, WsArena *arena, const WsDramTiming *timing,
                  const WsChoices *choices, unsigned index, unsigned channels) {
  /* Channels take turns to refresh. */
  *channel = (WsDramChannel){.next_decision = WS_NEVER,
                             .next_refresh = timing->refresh_interval * (index + 1) / channels,
                             .banks = ws_arena_array(arena, WsDramBank, timing->banks),
                             .group_free = ws_arena_array(arena, uint64_t, timing->groups)};
  for (size_t i = 0; i < G_N_ELEMENTS(channel->queues); i++)
    channel->queues[i].requests = channel->queues[i].memory =
        ws_arena_array(arena, WsDramRequest, timing->queue + SLIDE);
  ws_bind(&channel->scheduler, arena, &choices->roles[WS_ROLE_DRAM_SCHEDULER]);
  ws_bind(&channel->page_policy, arena, &choices->roles[WS_ROLE_PAGE_POLICY]);
}

void ws_dram_clear(WsDramChannel *channel) {
  for (size_t i = 0; i < G_N_ELEMENTS(channel->queues); i++)
    g_free(channel->queues[i].overflow.items);
}

static uint64_t next_admission(const WsDramQueue *queue, const WsDramTiming *timing) {
  return ws_queue_length(&queue->overflow) && queue->count < timing->queue
             ? ws_queue_front(&queue->overflow, WsDramRequest)->arrival
             : WS_NEVER;
}

static bool has_batch(const WsDramQueue *writes, const WsDramTiming *timing) {
  return writes->sectors >= timing->write_batch || writes->count == timing->queue;
}

static void plan_decision(WsDramChannel *channel, const WsDramTiming *timing) {
  const WsDramQueue *reads = &channel->queues[0], *writes = &channel->queues[1];
  bool has_work = reads->count || has_batch(writes, timing) || (channel->writing && writes->count);
  uint64_t wanted = has_work ? 0 : ws_earlier(next_admission(reads, timing), next_admission(writes, timing));
  uint64_t lead = timing->precharge + timing->activate;
  channel->next_decision =
      ws_later(ws_later(wanted, channel->last_decision), ws_later(channel->bus_free, lead) - lead);
}

WsDramRequest *ws_dram_add(WsDramChannel *channel, const WsDramTiming *timing, bool write, uint64_t offset,
                           uint64_t arrival, unsigned owner) {
  WsMappedBlock place = timing->map.map(&timing->map_instance, offset / timing->row_bytes, timing->banks);
  WsDramRequest *request = ws_queue_push(&channel->queues[write].overflow, WsDramRequest);
  request->row = place.index + 1;
  request->arrival = arrival;
  request->bank = MIN(place.part, timing->banks - 1);
  request->group = request->bank % timing->groups;
  request->owner = channel->owner = owner;
  plan_decision(channel, timing);
  return request;
}

static void admit(WsDramQueue *queue, const WsDramTiming *timing, uint64_t now, WsQueue *accepted) {
  for (; next_admission(queue, timing) <= now; queue->overflow.head++) {
    const WsDramRequest *request = ws_queue_front(&queue->overflow, WsDramRequest);
    queue->requests[queue->count++] = *request;
    queue->sectors += request->sectors;
    if (accepted && request->token != WS_NONE)
      *ws_queue_push(accepted, WsDramAnswer) = (WsDramAnswer){now, request->token};
  }
  if (!ws_queue_length(&queue->overflow))
    ws_queue_clear(&queue->overflow);
}

static void refresh(WsDramChannel *channel, const WsDramTiming *timing, uint64_t now) {
  /* Of the refreshes due, only the last can still be in the way. */
  uint64_t due = (now - channel->next_refresh) / timing->refresh_interval + 1;
  channel->next_refresh += due * timing->refresh_interval;
  channel->bus_free =
      ws_later(channel->bus_free, channel->next_refresh - timing->refresh_interval) + timing->refresh;
  for (uint64_t left = ws_earlier(due * timing->refresh_banks, timing->banks); left > 0; left--) {
    channel->banks[channel->next_refreshed_bank].row = 0;
    channel->next_refreshed_bank =
        channel->next_refreshed_bank + 1 < timing->banks ? channel->next_refreshed_bank + 1 : 0;
  }
}

/* Once the bus has turned, it stays that way for a batch, if there is that much to do. Returns whether there
 * is a request to serve. */
static bool choose_direction(WsDramChannel *channel, const WsDramTiming *timing, uint64_t now) {
  const WsDramQueue *current = &channel->queues[channel->writing],
                    *other = &channel->queues[!channel->writing];
  bool other_is_due = channel->writing ? other->count > 0 : has_batch(other, timing);
  if (!other_is_due || (current->count && channel->batch_sectors < timing->write_batch))
    return current->count > 0;
  channel->writing = !channel->writing;
  channel->batch_sectors = 0;
  channel->bus_free = ws_later(channel->bus_free + timing->turnaround, now);
  return true;
}

static void open_row(WsDramChannel *channel, const WsDramTiming *timing, const WsDramView *view,
                     const WsDramRequest *request, WsCounters *counters) {
  uint64_t ready = ws_dram_row_ready(view, request), opened = ready - timing->activate;
  channel->banks[request->bank] = (WsDramBank){request->row, ready, opened + timing->row_cycle};
  /* A row that must wait for its bank does not keep others from opening meanwhile. */
  channel->activates_free = view->next_activate + timing->activate_interval;
  counters->dram_row_misses++;
  counters->busy_ticks[WS_UNIT_dram_activate] += timing->activate_interval;
  counters->busy_ticks[WS_UNIT_dram_bank] += timing->row_cycle / timing->banks;
}

/* Closes the gap from the nearer end. That is usually the front, as schedulers favour old requests. */
static void remove_request(WsDramQueue *queue, unsigned index) {
  WsDramRequest *requests = queue->requests;
  queue->sectors -= requests[index].sectors;
  if (index >= --queue->count - index) {
    memmove(&requests[index], &requests[index + 1], (queue->count - index) * sizeof *requests);
    return;
  }
  memmove(++queue->requests, requests, index * sizeof *requests);
  if (queue->requests == queue->memory + SLIDE)
    queue->requests = memmove(queue->memory, queue->requests, queue->count * sizeof *requests);
}

static void serve(WsDramChannel *channel, const WsDramTiming *timing, uint64_t now, WsTally *tallies,
                  WsQueue *answers) {
  WsDramQueue *queue = &channel->queues[channel->writing];
  WsDramView view = {.requests = queue->requests,
                     .count = queue->count,
                     .writing = channel->writing,
                     .banks = channel->banks,
                     .group_free = channel->group_free,
                     .bus_free = ws_later(channel->bus_free, now),
                     .next_activate = ws_later(channel->activates_free, now),
                     .precharge = timing->precharge,
                     .activate = timing->activate,
                     .now = now};
  WsCounters *counters = &tallies[channel->owner].counters;
  const WsDramSchedulerOps *scheduler = channel->scheduler.ops;
  unsigned index =
      view.count > 1 ? scheduler->pick(ws_instance_for(&channel->scheduler, counters), &view) : 0;
  index = index < view.count ? index : 0;
  WsDramRequest request = queue->requests[index];
  remove_request(queue, index);
  view.requests = queue->requests;
  view.count = queue->count;

  counters = channel->writing ? counters : &tallies[request.owner].counters;
  uint64_t start = ws_dram_start(&view, &request), duration = request.sectors * timing->burst;
  if (ws_dram_hits(&view, &request))
    counters->dram_row_hits++;
  else
    open_row(channel, timing, &view, &request, counters);
  counters->busy_ticks[WS_UNIT_dram] += duration;
  counters->busy_ticks[WS_UNIT_dram_bank_group] += request.sectors * timing->group_burst / timing->groups;
  channel->bus_free = start + duration;
  /* Its bursts are spaced out by its bank group, and another group's fill the gaps. */
  channel->group_free[request.group] = start + request.sectors * timing->group_burst;
  channel->batch_sectors += request.sectors;

  WsDramBank *bank = &channel->banks[request.bank];
  bank->next_row =
      ws_later(bank->next_row,
               channel->bus_free + (channel->writing ? timing->write_recovery : 0) + timing->precharge);
  const WsPagePolicyOps *policy = channel->page_policy.ops;
  if (policy->closes && policy->closes(ws_instance_for(&channel->page_policy, counters), &view, &request))
    bank->row = 0;
  if (channel->writing)
    return;
  counters->dram_read_queue_cycles += ws_cycle_of(start - request.arrival);
  *ws_queue_push(answers, WsDramAnswer) = (WsDramAnswer){channel->bus_free + timing->latency, request.token};
}

void ws_dram_run(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick, WsTally *tallies,
                 WsQueue *answers) {
  while (channel->next_decision < tick) {
    uint64_t now = channel->last_decision = channel->next_decision;
    admit(&channel->queues[0], timing, now, NULL);
    admit(&channel->queues[1], timing, now, answers);
    if (now >= channel->next_refresh)
      refresh(channel, timing, now);
    if (choose_direction(channel, timing, now))
      serve(channel, timing, now, tallies, answers);
    plan_decision(channel, timing);
  }
}
