#include "mem/l2/misses.h"

static WsL2Miss locate(const WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors) {
  const WsAddressMap *map = visit->group->map;
  WsPlace place = address == visit->request.address ? visit->place : ws_place_of(map, address);
  /* A placed page has blocks on one side that the hash would have spread over all. */
  uint64_t block = map->pages ? place.block * map->sides + place.side : place.block;
  uint32_t channel = ws_deal(block * map->columns_per_group + place.column, map->channels_per_side, &block);
  return (WsL2Miss){.first_waiter = WS_NONE,
                    .address = address,
                    .offset = block << map->block_shift | (address & ((1U << map->block_shift) - 1)),
                    .requester = ws_requester_of(&visit->request),
                    .slice = place.column * map->sides + side,
                    .channel = channel * map->sides + side,
                    .sectors = sectors,
                    .owner = visit->request.owner};
}

static void send(WsL2Group *group, WsL2Miss *miss, bool write, uint32_t token, uint64_t tick) {
  WsDramChannel *channel = &group->channels[miss->channel];
  miss->start = tick;
  ws_dram_add(channel, &group->dram, write, miss->offset,
              (WsDramRequest){.arrival = tick,
                              .requester = miss->requester,
                              .token = token,
                              .sectors = ws_sector_count(miss->sectors),
                              .owner = miss->owner});
  group->next_dram_tick = ws_earlier(group->next_dram_tick, channel->next_decision);
}

uint32_t ws_l2_read_dram(const WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors) {
  WsL2Group *group = visit->group;
  visit->counters->dram_read_sectors += ws_sector_count(sectors);
  if (!visit->timed)
    return WS_NONE;
  uint32_t index = ws_pool_take(&group->misses, WsL2Miss);
  WsL2Miss *miss = ws_l2_miss_at(group, index);
  *miss = locate(visit, side, address, sectors);
  WsL2Slice *slice = &group->slices[miss->slice];
  if (slice->free_mshrs) {
    slice->free_mshrs--;
    send(group, miss, false, index, visit->tick);
  } else {
    visit->counters->l2_misses_held++;
    slice->held_since = ws_queue_length(&slice->held_misses) ? slice->held_since : visit->tick;
    *ws_queue_push(&slice->held_misses, uint32_t) = index;
  }
  return index;
}

void ws_l2_write_dram(WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors) {
  WsL2Group *group = visit->group;
  visit->counters->dram_write_sectors += ws_sector_count(sectors);
  if (!visit->timed)
    return;
  WsL2Miss write = locate(visit, side, address, sectors);
  uint32_t token = WS_NONE;
  if (visit->awaited == WS_NONE && ws_dram_is_full(&group->channels[write.channel], &group->dram)) {
    token = visit->awaited = ws_pool_take(&group->misses, WsL2Miss);
    *ws_l2_miss_at(group, token) = (WsL2Miss){.first_waiter = WS_NONE, .address = WS_NEVER};
  }
  send(group, &write, true, token, visit->tick);
}

void ws_l2_wait(const WsL2Visit *visit, uint32_t distance) {
  WsL2Group *group = visit->group;
  uint32_t index = ws_pool_take(&group->waiters, WsL2Waiter);
  WsL2Waiter *waiters = group->waiters.items;
  waiters[index] =
      (WsL2Waiter){WS_NONE, (uint32_t)ws_earlier(visit->delay, UINT32_MAX), distance, visit->request};
  waiters[index].request.time = visit->done;
  WsL2Miss *miss = ws_l2_miss_at(group, visit->awaited);
  *(miss->first_waiter == WS_NONE ? &miss->first_waiter : &waiters[miss->last_waiter].next) = index;
  miss->last_waiter = index;
}

uint32_t ws_l2_fill(WsL2Group *group, uint32_t index, uint64_t *tick, WsTally *tallies) {
  WsL2Miss miss = *ws_l2_miss_at(group, index);
  ws_l2_miss_at(group, index)->address = WS_NEVER;
  ws_pool_give(&group->misses, WsL2Miss, index);
  if (!miss.sectors)
    return miss.first_waiter;
  WsL2Slice *slice = &group->slices[miss.slice];
  WsCounters *counters = &tallies[miss.owner].counters;
  counters->l2_miss_cycles += ws_cycle_of(*tick - miss.start);
  if (ws_queue_length(&slice->held_misses)) {
    counters->busy_ticks[WS_UNIT_l2_misses] += *tick - slice->held_since;
    slice->held_since = *tick;
    uint32_t next = *ws_queue_front(&slice->held_misses, uint32_t);
    slice->held_misses.head++;
    send(group, ws_l2_miss_at(group, next), false, next, *tick);
  } else {
    slice->free_mshrs++;
  }
  uint64_t duration = ws_l2_port_ticks(group, miss.sectors);
  counters->busy_ticks[WS_UNIT_l2_write] += duration;
  *tick = ws_port_reserve(&slice->writes, *tick, duration);
  return miss.first_waiter;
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
