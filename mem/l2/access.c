#include "mem/l2/access.h"

#include "mem/l2/lines.h"
#include "mem/l2/misses.h"

/* The visit is done no sooner than the start of its last cycle there. */
static inline void use_port(WsL2Visit *visit, WsPort *port, WsUnit unit, unsigned sectors) {
  uint64_t duration = ws_l2_port_ticks(visit->group, sectors);
  visit->counters->busy_ticks[unit] += duration;
  ws_l2_not_before(visit, ws_l2_reserve(visit, port, duration) + duration - visit->group->cycle_ticks);
}

static uint64_t round_trip(const WsL2Visit *visit) {
  uint64_t ticks = 0;
  for (unsigned at = visit->side; at != visit->home; at = visit->group->map->next_side[at][visit->home])
    ticks += visit->group->fabric_latency_ticks;
  return ticks;
}

/* Carries data over each link between two partitions. */
static void cross(WsL2Visit *visit, unsigned from, unsigned to, unsigned sectors, bool partial) {
  WsL2Group *group = visit->group;
  const WsAddressMap *map = group->map;
  uint64_t duration = sectors * (partial ? group->fabric_partial_ticks : group->fabric_sector_ticks);
  /* As on an SM's link, a write takes as long as two sectors at least. */
  if (visit->request.kind == WS_MESSAGE_WRITE)
    duration = ws_later(duration, 2 * group->fabric_sector_ticks);
  for (unsigned next; from != to; from = next) {
    next = map->next_side[from][to];
    visit->counters->l2_fabric_sectors += sectors;
    /* The unit counts as one for each slice, however many links a column has. */
    visit->counters->busy_ticks[WS_UNIT_fabric] +=
        map->links == map->sides ? duration : duration * map->sides / map->links;
    ws_l2_not_before(
        visit,
        ws_l2_reserve(visit, &group->fabric[(visit->place.column * map->sides + from) * map->sides + next],
                      duration));
  }
}

/* Whatever the visit waits for so far, it ends this much later. */
static void prolong(WsL2Visit *visit, uint64_t ticks) {
  visit->done += ticks;
  visit->delay += ticks;
}

static unsigned sectors_to_fetch(const WsL2Visit *visit, unsigned missing) {
  if (visit->request.flags & WS_MESSAGE_WHOLE_LINE || visit->group->fill_sectors == 4)
    return WS_ALL_SECTORS;
  if (visit->group->fill_sectors == 2)
    return missing | (missing & 5) << 1 | (missing & 10) >> 1;
  return missing;
}

/* A slice's look-up for a read. */
typedef struct {
  unsigned hits, fetch; /* sectors */
} WsL2Lookup;

static inline WsL2Lookup look_up(WsL2Visit *visit, unsigned side, unsigned sectors, WsL2Line *at) {
  use_port(visit, &ws_l2_slice(visit, side)->reads, WS_UNIT_l2, sectors);
  *at = ws_l2_find(visit, side);
  unsigned valid = at->line ? ws_tag_valid(at->line->tag) : 0;
  WsL2Lookup lookup = {sectors & valid};
  if (lookup.hits != sectors)
    lookup.fetch = sectors_to_fetch(visit, sectors & ~valid) & ~valid;
  return lookup;
}

static inline void keep_fetched(WsL2Visit *visit, WsL2Line *at, unsigned sectors) {
  if (!at->line) {
    if (at->bypassed && visit->request.kind != WS_MESSAGE_ATOMIC)
      return;
    ws_l2_allocate(visit, at);
  }
  ws_l2_validate(visit, at, sectors);
}

/* Returns the sectors that hit. */
static unsigned read_home(WsL2Visit *visit, unsigned sectors, WsL2Line *at) {
  WsL2Lookup lookup = look_up(visit, visit->home, sectors, at);
  if (lookup.hits)
    ws_l2_await_data(visit, at->line, 0);
  if (lookup.fetch) {
    visit->awaited = ws_l2_read_dram(visit, visit->home, visit->request.address, lookup.fetch);
    keep_fetched(visit, at, lookup.fetch);
  }
  return lookup.hits;
}

/* Returns the sectors that hit in the first slice asked. */
static unsigned read_line(WsL2Visit *visit, unsigned sectors) {
  WsL2Line home, copy;
  if (visit->side == visit->home)
    return read_home(visit, sectors, &home);
  if (!visit->group->remote_copies) {
    unsigned hits = read_home(visit, sectors, &home);
    cross(visit, visit->home, visit->side, ws_sector_count(sectors), false);
    prolong(visit, round_trip(visit));
    return hits;
  }
  WsL2Lookup near = look_up(visit, visit->side, sectors, &copy);
  if (near.fetch) {
    read_home(visit, near.fetch, &home);
    cross(visit, visit->home, visit->side, ws_sector_count(near.fetch), false);
    use_port(visit, &ws_l2_slice(visit, visit->side)->writes, WS_UNIT_l2_write, near.fetch);
    prolong(visit, round_trip(visit));
  }
  if (near.hits && visit->awaited == WS_NONE)
    ws_l2_await_data(visit, copy.line, round_trip(visit));
  if (near.fetch)
    keep_fetched(visit, &copy, near.fetch);
  return near.hits;
}

/* The copy in partition `spared`, if there is one, is updated instead. */
static void drop_copies(const WsL2Visit *visit, unsigned sectors, unsigned spared) {
  for (unsigned side = 0; visit->group->remote_copies && side < visit->group->map->sides; side++) {
    if (side == visit->home || side == spared)
      continue;
    WsCache *cache = &ws_l2_slice(visit, side)->cache;
    WsLine *copy = ws_cache_peek(cache, ws_cache_set(cache, visit->set), visit->request.address);
    if (copy)
      copy->tag &= ~(uint64_t)sectors;
  }
}

static void write_line(WsL2Visit *visit, unsigned sectors) {
  bool partial = visit->request.flags & WS_MESSAGE_PARTIAL;
  uint32_t detail = partial ? ws_request_detail(&visit->request) : 0;
  use_port(visit, &ws_l2_slice(visit, visit->home)->writes, WS_UNIT_l2_write, sectors);
  WsL2Line at = ws_l2_find(visit, visit->home);
  visit->counters->l2_write_sectors += ws_sector_count(sectors);
  visit->counters->l2_write_sector_hits += at.line ? ws_sector_count(sectors) : 0;
  if (!at.line && !at.bypassed)
    ws_l2_allocate(visit, &at);
  if (at.line)
    ws_l2_make_dirty(visit, &at, sectors, detail);
  else
    ws_l2_write_around(visit, sectors, detail);
  drop_copies(visit, sectors, visit->side);
  cross(visit, visit->side, visit->home, ws_sector_count(sectors), partial);
  prolong(visit, round_trip(visit));
}

static void update_atomically(WsL2Visit *visit, unsigned sectors) {
  const WsL2Group *group = visit->group;
  const WsEvent *request = &visit->request;
  unsigned count = ws_sector_count(sectors), passes = MAX(ws_request_detail(request), count);
  visit->counters->l2_atomic_sectors += count;
  WsL2Line at;
  read_home(visit, sectors, &at);
  if (at.line)
    ws_l2_make_dirty(visit, &at, sectors, 0);
  else
    ws_l2_write_around(visit, sectors, 0);
  drop_copies(visit, sectors, visit->home);
  WsL2Slice *home = ws_l2_slice(visit, visit->home);
  /* Passes beyond the first for each sector meet the word's last update, as a repeat of the last request
   * does. */
  unsigned repeats =
      (MAX(passes, 1) - 1) / MAX(count, 1) + (home->last_atomic == (request->address | sectors));
  home->last_atomic = request->address | sectors;
  uint64_t duration = ws_later(passes * group->atomic_ticks[!!(request->flags & WS_MESSAGE_DOUBLE)],
                               repeats * group->atomic_latency_ticks[!!(request->flags & WS_MESSAGE_FLOAT)]);
  visit->counters->busy_ticks[WS_UNIT_l2_atomic] += duration;
  ws_l2_not_before(visit, ws_l2_reserve(visit, &home->atomic, duration));
  cross(visit, visit->side, visit->home, ws_carried_sectors(request), request->flags & WS_MESSAGE_PARTIAL);
  prolong(visit, duration + round_trip(visit));
}

static void leave_in_slice(WsL2Visit *visit, unsigned side, bool dirty) {
  WsL2Line at = ws_l2_find(visit, side);
  if (!at.line)
    ws_l2_allocate(visit, &at);
  ws_l2_validate(visit, &at, WS_ALL_SECTORS);
  if (dirty)
    ws_l2_make_dirty(visit, &at, WS_ALL_SECTORS, 0);
}

static void leave_copied_line(WsL2Visit *visit, WsLeftBy left_by) {
  leave_in_slice(visit, visit->home, left_by == WS_LEFT_BY_WRITES);
  if (left_by != WS_LEFT_BY_READS) {
    drop_copies(visit, WS_ALL_SECTORS, visit->home);
    return;
  }
  for (unsigned side = 0; visit->group->remote_copies && side < visit->group->map->sides; side++)
    if (side != visit->home)
      leave_in_slice(visit, side, false);
}

void ws_l2_access(WsL2Visit *visit) {
  unsigned sectors = visit->request.mask;
  switch (visit->request.kind) {
  case WS_MESSAGE_WRITE: write_line(visit, sectors); break;
  case WS_MESSAGE_ATOMIC: update_atomically(visit, sectors); break;
  case WS_MESSAGE_COPY: leave_copied_line(visit, visit->request.value); break;
  case WS_MESSAGE_READ:
    visit->counters->l2_read_sectors += ws_sector_count(sectors);
    visit->counters->l2_read_sector_hits += ws_sector_count(read_line(visit, sectors));
    break;
  case WS_MESSAGE_PREFETCH_LINE:
    /* Nothing holds a prefetcher back, so it gets only the MSHRs that are free. */
    if (ws_l2_slice(visit, visit->home)->free_mshrs)
      visit->counters->l2_prefetched_sectors += ws_sector_count(sectors & ~read_line(visit, sectors));
    break;
  default:
    visit->counters->l2_code_sectors += ws_sector_count(sectors);
    read_line(visit, sectors);
    break;
  }
}
