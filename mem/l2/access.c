#include "mem/l2/access.h"

static WsL2Slice *slice_at(const WsL2Visit *visit, unsigned side) {
  return &visit->group->slices[visit->place.pair << visit->group->map->side_shift | side];
}

static uint64_t line_index(const WsL2Visit *visit) {
  const WsAddressMap *map = visit->group->map;
  unsigned line_bits = map->block_shift - 7;
  uint64_t block = visit->place.block << map->side_shift | visit->place.side;
  return block << line_bits | (visit->address / WS_LINE_BYTES & ((1U << line_bits) - 1));
}

static WsCacheRequest request_of(const WsL2Visit *visit) {
  return (WsCacheRequest){visit->address, visit->counters};
}

static WsSet *set_at(const WsL2Visit *visit, unsigned side) {
  return ws_cache_set(&slice_at(visit, side)->cache, line_index(visit));
}

static WsDramChannel *channel_of(const WsL2Group *group, WsPlace place, uint64_t address, uint64_t *offset) {
  const WsAddressMap *map = group->map;
  uint64_t block;
  uint32_t channel = ws_deal(place.block * map->pairs_per_group + place.pair, map->channels_per_side, &block);
  *offset = block << map->block_shift | (address & ((1U << map->block_shift) - 1));
  return &group->channels[channel << map->side_shift | place.side];
}

static uint64_t write_to_dram(const WsL2Visit *visit, uint64_t address, unsigned sectors) {
  WsL2Group *group = visit->group;
  visit->counters->dram_write_sectors += ws_sector_count(sectors);
  if (!visit->timed)
    return 0;
  uint64_t offset;
  WsDramChannel *channel = channel_of(group, ws_place_of(group->map, address), address, &offset);
  return ws_dram_write(channel, &group->dram, visit->tick, offset, ws_sector_count(sectors), visit->counters);
}

static uint64_t read_from_dram(const WsL2Visit *visit, unsigned sectors) {
  WsL2Group *group = visit->group;
  visit->counters->dram_read_sectors += ws_sector_count(sectors);
  if (!visit->timed)
    return 0;
  uint64_t offset;
  WsDramChannel *channel = channel_of(group, visit->place, visit->address, &offset);
  return ws_dram_read(channel, &group->dram, visit->tick, offset, ws_sector_count(sectors), visit->counters);
}

static uint64_t reserve(const WsL2Visit *visit, WsPort *port, uint64_t duration) {
  return visit->timed ? ws_port_reserve(port, visit->tick, duration) : 0;
}

/* The new line's note is the tick at which the one that it replaces has made way. */
static WsLine *allocate(const WsL2Visit *visit, unsigned side, WsSet *set) {
  WsL2Slice *slice = slice_at(visit, side);
  bool distant = visit->flags & WS_MESSAGE_EVICT_FIRST ||
                 ws_l2_inserts_distant(visit->group->policy, &slice->insertions);
  uint64_t evicted;
  WsLine *line = ws_cache_insert(&slice->cache, set, request_of(visit), distant, &evicted);
  visit->counters->l2_allocations++;
  if (ws_tag_dirty(evicted))
    line->note = write_to_dram(visit, ws_tag_address(evicted), ws_tag_dirty(evicted));
  return line;
}

/* Returns the start of the access's last cycle. */
static uint64_t use_port(const WsL2Visit *visit, WsPort *port, WsUnit unit, unsigned sectors) {
  uint64_t cycle = visit->group->cycle_ticks;
  uint64_t duration = ws_later(ws_sector_count(sectors) * visit->group->sector_ticks, cycle);
  visit->counters->busy_ticks[unit] += duration;
  return reserve(visit, port, duration) + duration - cycle;
}

static uint64_t use_read_port(const WsL2Visit *visit, unsigned side, unsigned sectors) {
  return use_port(visit, &slice_at(visit, side)->reads, WS_UNIT_l2, sectors);
}

static uint64_t use_write_port(const WsL2Visit *visit, unsigned side, unsigned sectors) {
  return use_port(visit, &slice_at(visit, side)->writes, WS_UNIT_l2_write, sectors);
}

static uint64_t cross_to(const WsL2Visit *visit, unsigned side, unsigned sectors) {
  uint64_t duration = ws_sector_count(sectors) * visit->group->fabric_sector_ticks;
  visit->counters->l2_fabric_sectors += ws_sector_count(sectors);
  visit->counters->busy_ticks[WS_UNIT_fabric] += duration;
  return reserve(visit, &slice_at(visit, side)->fabric, duration);
}

static unsigned sectors_to_fetch(const WsL2Visit *visit, unsigned missing) {
  if (visit->flags & WS_MESSAGE_WHOLE_LINE || visit->group->fill_sectors == 4)
    return WS_ALL_SECTORS;
  if (visit->group->fill_sectors == 2)
    return missing | (missing & 5) << 1 | (missing & 10) >> 1;
  return missing;
}

/* A slice's look-up for a read. */
typedef struct {
  WsSet *set;
  WsLine *line;
  unsigned hits, fetch; /* sectors */
  uint64_t ready;       /* tick, for the hits */
} Lookup;

static Lookup look_up(const WsL2Visit *visit, unsigned side, unsigned sectors) {
  Lookup lookup = {.set = set_at(visit, side), .ready = use_read_port(visit, side, sectors)};
  lookup.line = ws_cache_find(&slice_at(visit, side)->cache, lookup.set, request_of(visit));
  unsigned valid = lookup.line ? ws_tag_valid(lookup.line->tag) : 0;
  lookup.hits = sectors & valid;
  if (lookup.hits)
    lookup.ready = ws_later(lookup.ready, lookup.line->note);
  if (lookup.hits != sectors)
    lookup.fetch = sectors_to_fetch(visit, sectors & ~valid) & ~valid;
  return lookup;
}

static void fill(const WsL2Visit *visit, unsigned side, Lookup *lookup, uint64_t arrival) {
  WsBypass bypass = visit->group->policy.bypass;
  arrival = ws_later(arrival, use_write_port(visit, side, lookup->fetch));
  lookup->ready = ws_later(lookup->ready, arrival);
  if (!lookup->line) {
    if (bypass == WS_BYPASS_READS || (bypass == WS_BYPASS_STREAMING && visit->flags & WS_MESSAGE_EVICT_FIRST))
      return;
    lookup->line = allocate(visit, side, lookup->set);
  }
  lookup->line->tag |= lookup->fetch;
  lookup->line->note = ws_later(lookup->line->note, arrival);
}

static Lookup read_home(const WsL2Visit *visit, unsigned sectors) {
  Lookup lookup = look_up(visit, visit->place.side, sectors);
  if (lookup.fetch)
    fill(visit, visit->place.side, &lookup, read_from_dram(visit, lookup.fetch));
  return lookup;
}

static Lookup read_through(const WsL2Visit *visit, unsigned side, unsigned sectors) {
  if (side == visit->place.side)
    return read_home(visit, sectors);
  Lookup lookup = look_up(visit, side, sectors);
  if (lookup.fetch) {
    uint64_t ready = ws_later(read_home(visit, lookup.fetch).ready, cross_to(visit, side, lookup.fetch));
    fill(visit, side, &lookup, ready + visit->group->fabric_latency_ticks);
  }
  return lookup;
}

static void drop_copy(const WsL2Visit *visit, unsigned sectors) {
  if (!visit->group->map->side_shift)
    return;
  unsigned side = !visit->place.side;
  WsLine *copy = ws_cache_find(&slice_at(visit, side)->cache, set_at(visit, side), request_of(visit));
  if (copy)
    copy->tag &= ~(uint64_t)sectors;
}

/* Without a line, the sectors go straight to DRAM, and the result is when it accepts them. */
static uint64_t make_dirty(const WsL2Visit *visit, WsLine *line, unsigned sectors) {
  visit->counters->l2_dirtied_sectors += ws_sector_count(line ? sectors & ~ws_tag_dirty(line->tag) : sectors);
  if (!line)
    return write_to_dram(visit, visit->address, sectors);
  line->tag |= sectors << 4;
  return 0;
}

/* Only the home slice's line is dirty. `hit` tells whether the line was there. */
static uint64_t write_slice(const WsL2Visit *visit, unsigned side, unsigned sectors, bool *hit) {
  bool home = side == visit->place.side;
  uint64_t done = use_write_port(visit, side, sectors);
  WsSet *set = set_at(visit, side);
  WsLine *line = ws_cache_find(&slice_at(visit, side)->cache, set, request_of(visit));
  *hit = line != NULL;
  if (!line && visit->group->policy.bypass != WS_BYPASS_WRITES) {
    line = allocate(visit, side, set);
    done = ws_later(done, line->note);
  }
  if (line)
    line->tag |= sectors;
  return home ? ws_later(done, make_dirty(visit, line, sectors)) : done;
}

/* With two partitions a write updates both, as its measured cost and the early write-backs show. */
static uint64_t write_through(const WsL2Visit *visit, unsigned side, unsigned sectors) {
  bool hit;
  uint64_t done = write_slice(visit, side, sectors, &hit);
  visit->counters->l2_write_sectors += ws_sector_count(sectors);
  visit->counters->l2_write_sector_hits += hit ? ws_sector_count(sectors) : 0;
  if (visit->group->map->side_shift)
    done = ws_later(done, write_slice(visit, !side, sectors, &hit));
  if (side == visit->place.side)
    return done;
  return ws_later(done, cross_to(visit, visit->place.side, sectors)) + visit->group->fabric_latency_ticks;
}

static uint64_t update_atomically(const WsL2Visit *visit, unsigned side, unsigned sectors, unsigned passes) {
  visit->counters->l2_atomic_sectors += ws_sector_count(sectors);
  Lookup lookup = read_home(visit, sectors);
  make_dirty(visit, lookup.line, sectors);
  drop_copy(visit, sectors);
  WsL2Slice *home = slice_at(visit, visit->place.side);
  /* Passes beyond the first for each sector meet the word's last update, as a repeat of the last request
   * does. */
  unsigned count = ws_sector_count(sectors);
  unsigned repeats =
      (MAX(passes, count) - 1) / MAX(count, 1) + (home->last_atomic == (visit->address | sectors));
  home->last_atomic = visit->address | sectors;
  uint64_t duration =
      ws_later(passes * visit->group->atomic_ticks, repeats * visit->group->atomic_latency_ticks);
  uint64_t done = ws_later(lookup.ready, reserve(visit, &home->atomic, duration)) + duration;
  if (side == visit->place.side)
    return done;
  done = ws_later(done, use_write_port(visit, side, sectors));
  return ws_later(done, cross_to(visit, visit->place.side, sectors)) + visit->group->fabric_latency_ticks;
}

static void leave_in_slice(const WsL2Visit *visit, unsigned side, bool dirty) {
  WsSet *set = set_at(visit, side);
  WsLine *line = ws_cache_find(&slice_at(visit, side)->cache, set, request_of(visit));
  if (!line)
    line = allocate(visit, side, set);
  line->tag |= WS_ALL_SECTORS | (dirty ? WS_ALL_SECTORS << 4 : 0);
}

static void leave_copied_line(const WsL2Visit *visit, WsLeftBy left_by) {
  leave_in_slice(visit, visit->place.side, left_by == WS_LEFT_BY_WRITES);
  if (left_by == WS_LEFT_BY_READS && visit->group->map->side_shift)
    leave_in_slice(visit, !visit->place.side, false);
  else
    drop_copy(visit, WS_ALL_SECTORS);
}

void ws_l2_prefetch(const WsL2Visit *visit, const WsEvent *request) {
  uint64_t index = line_index(visit);
  ws_cache_prefetch(&slice_at(visit, visit->side)->cache, index);
  bool near_only = request->kind == WS_MESSAGE_READ && visit->side == visit->place.side;
  if (visit->group->map->side_shift && !near_only)
    ws_cache_prefetch(&slice_at(visit, !visit->side)->cache, index);
}

uint64_t ws_l2_access(const WsL2Visit *visit, const WsEvent *request) {
  if (request->kind == WS_MESSAGE_WRITE)
    return write_through(visit, visit->side, request->mask);
  if (request->kind == WS_MESSAGE_ATOMIC)
    return update_atomically(visit, visit->side, request->mask, request->value);
  if (request->kind == WS_MESSAGE_COPY) {
    leave_copied_line(visit, request->value);
    return 0;
  }
  Lookup lookup = read_through(visit, visit->side, request->mask);
  WsCounters *counters = visit->counters;
  if (request->kind == WS_MESSAGE_READ) {
    counters->l2_read_sectors += ws_sector_count(request->mask);
    counters->l2_read_sector_hits += ws_sector_count(lookup.hits);
  } else {
    counters->l2_code_sectors += ws_sector_count(request->mask);
  }
  return lookup.ready;
}
