#include "mem/l2/misses.h"

/* A miss that waits for an MSHR. */
typedef struct {
  uint64_t offset; /* in its channel */
  WsRequester requester;
  uint32_t channel, miss;
} HeldMiss;

/* Returns the line's channel. */
static inline uint32_t locate(const WsL2Visit *visit, unsigned side, uint64_t address, uint64_t *offset) {
  const WsAddressMap *map = visit->group->map;
  WsPlace place = address == visit->request.address ? visit->place : ws_place_of(map, address);
  /* A placed page has blocks on one side that the hash would have spread over all. */
  uint64_t block = map->pages ? place.block * map->sides + place.side : place.block;
  uint32_t channel = ws_deal(block * map->columns_per_group + place.column, map->channels_per_side, &block);
  *offset = block << map->block_shift | (address & ((1U << map->block_shift) - 1));
  return channel * map->sides + side;
}

static inline void send(WsL2Group *group, uint32_t channel, bool write, uint64_t offset, uint64_t tick,
                        WsRequester requester, uint32_t token, unsigned sectors, unsigned owner) {
  WsDramRequest *request = ws_dram_add(&group->channels[channel], &group->dram, write, offset, tick, owner);
  request->requester = requester;
  request->token = token;
  request->sectors = ws_sector_count(sectors);
  group->next_dram_tick = ws_earlier(group->next_dram_tick, group->channels[channel].next_decision);
}

uint32_t ws_l2_read_dram(const WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors) {
  WsL2Group *group = visit->group;
  visit->counters->dram_read_sectors += ws_sector_count(sectors);
  if (!visit->timed)
    return WS_NONE;
  uint32_t index = ws_pool_take(&group->misses, WsL2Miss);
  WsL2Slice *slice = ws_l2_slice(visit, side);
  WsL2Miss *miss = ws_l2_miss_at(group, index);
  miss->first.start = (uint32_t)ws_cycle_of(visit->tick);
  miss->address = address;
  group->misses_like[ws_fingerprint(address) % WS_FINGERPRINTS]++;
  miss->last_waiter = WS_NONE;
  miss->slice = visit->place.column * group->map->sides + side;
  miss->sectors = sectors;
  miss->owner = visit->request.owner;
  uint64_t offset;
  uint32_t channel = locate(visit, side, address, &offset);
  if (slice->free_mshrs) {
    slice->free_mshrs--;
    send(group, channel, false, offset, visit->tick, ws_requester_of(&visit->request), index, sectors,
         visit->request.owner);
  } else {
    visit->counters->l2_misses_held++;
    slice->held_since = ws_queue_length(&slice->held_misses) ? slice->held_since : visit->tick;
    *ws_queue_push(&slice->held_misses, HeldMiss) =
        (HeldMiss){offset, ws_requester_of(&visit->request), channel, index};
  }
  return index;
}

void ws_l2_write_dram(WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors) {
  WsL2Group *group = visit->group;
  visit->counters->dram_write_sectors += ws_sector_count(sectors);
  if (!visit->timed)
    return;
  uint64_t offset;
  uint32_t channel = locate(visit, side, address, &offset), token = WS_NONE;
  if (visit->awaited == WS_NONE && ws_dram_is_full(&group->channels[channel], &group->dram)) {
    token = visit->awaited = ws_pool_take(&group->misses, WsL2Miss);
    *ws_l2_miss_at(group, token) = (WsL2Miss){.last_waiter = WS_NONE, .address = WS_NEVER};
  }
  send(group, channel, true, offset, visit->tick, ws_requester_of(&visit->request), token, sectors,
       visit->request.owner);
}

void ws_l2_wait(const WsL2Visit *visit, uint32_t distance) {
  WsL2Group *group = visit->group;
  WsL2Miss *miss = ws_l2_miss_at(group, visit->awaited);
  WsL2Waiter *waiter = &miss->first;
  uint32_t index = 0;
  if (miss->last_waiter != WS_NONE) {
    index = ws_pool_take(&group->waiters, WsL2Waiter);
    WsL2Waiter *waiters = group->waiters.items;
    (waiter->next == WS_NONE ? waiter : &waiters[miss->last_waiter])->next = index;
    waiter = &waiters[index];
  }
  miss->last_waiter = index;
  waiter->request = visit->request;
  waiter->request.time = visit->done;
  waiter->delay = (uint32_t)ws_earlier(visit->delay, UINT32_MAX);
  waiter->distance = distance;
  waiter->next = WS_NONE;
}

uint64_t ws_l2_fill(WsL2Group *group, uint32_t index, uint64_t tick, WsTally *tallies) {
  WsL2Miss *miss = ws_l2_miss_at(group, index);
  group->misses_like[ws_fingerprint(miss->address) % WS_FINGERPRINTS] -= miss->sectors != 0;
  miss->address = WS_NEVER;
  ws_pool_give(&group->misses, WsL2Miss, index);
  if (!miss->sectors)
    return tick;
  WsL2Slice *slice = &group->slices[miss->slice];
  WsCounters *counters = &tallies[miss->owner].counters;
  counters->l2_miss_cycles += (uint32_t)ws_cycle_of(tick) - miss->first.start;
  if (ws_queue_length(&slice->held_misses)) {
    counters->busy_ticks[WS_UNIT_l2_misses] += tick - slice->held_since;
    slice->held_since = tick;
    const HeldMiss *held = ws_queue_front(&slice->held_misses, HeldMiss);
    slice->held_misses.head++;
    WsL2Miss *next = ws_l2_miss_at(group, held->miss);
    next->first.start = (uint32_t)ws_cycle_of(tick);
    send(group, held->channel, false, held->offset, tick, held->requester, held->miss, next->sectors,
         next->owner);
  } else {
    slice->free_mshrs++;
  }
  uint64_t duration = ws_l2_port_ticks(group, miss->sectors);
  counters->busy_ticks[WS_UNIT_l2_write] += duration;
  return ws_port_reserve(&slice->writes, tick, duration);
}

void ws_l2_run_dram(WsL2Group *group, uint64_t end, WsTally *tallies) {
  if (group->next_dram_tick >= ws_ticks(end))
    return;
  group->next_dram_tick = WS_NEVER;
  for (WsDramChannel *channel = group->channels; channel < group->channels + group->channel_count;
       channel++) {
    if (channel->next_decision < ws_ticks(end))
      ws_dram_run(channel, &group->dram, ws_ticks(end), tallies, &group->dram_answers);
    group->next_dram_tick = ws_earlier(group->next_dram_tick, channel->next_decision);
  }
  for (uint32_t i = 0; i < group->dram_answers.tail; i++) {
    const WsDramAnswer *answer = ws_queue_at(&group->dram_answers, WsDramAnswer, i);
    uint64_t time = ws_later(ws_cycle_of(answer->tick), end);
    *ws_wheel_add(&group->inbox, time) =
        (WsEvent){.time = time, .token = answer->token, .kind = WS_MESSAGE_FILL};
  }
  ws_queue_clear(&group->dram_answers);
}
