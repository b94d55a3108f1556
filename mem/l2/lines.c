#include "mem/l2/lines.h"

#include "mem/l2/misses.h"

enum { DIRTY_LINES, PARTIAL_LINES };

static unsigned partial_sectors(uint64_t tag) {
  return ws_tag_dirty(tag) & ~ws_tag_valid(tag);
}

static void retag(WsSet *set, WsLine *line, uint64_t tag) {
  set->marks[DIRTY_LINES] += !!ws_tag_dirty(tag) - !!ws_tag_dirty(line->tag);
  set->marks[PARTIAL_LINES] += !!partial_sectors(tag) - !!partial_sectors(line->tag);
  line->tag = tag;
}

static uint32_t detail_of(const WsLine *line) {
  return (uint32_t)(line->note % WS_NOTE_PENDING);
}

/* The miss that brings the line's data, or WS_NONE. */
static uint32_t pending_miss(const WsL2Group *group, const WsLine *line) {
  uint32_t index = (uint32_t)(line->note >> WS_NOTE_SHIFT);
  return line->note & WS_NOTE_PENDING && ws_l2_miss_is_for(group, index, ws_tag_address(line->tag)) ? index
                                                                                                    : WS_NONE;
}

static uint64_t cycle_of_data(const WsLine *line) {
  return line->note & WS_NOTE_PENDING ? 0 : line->note >> WS_NOTE_SHIFT;
}

/* Nobody needs this data, so the visit waits for it only as back-pressure, when the slice is out of MSHRs. */
static void complete(WsL2Visit *visit, unsigned side, uint64_t address, unsigned sectors) {
  bool held = !ws_l2_slice(visit, side)->free_mshrs;
  visit->counters->l2_partial_fills += ws_sector_count(sectors);
  uint32_t miss = ws_l2_read_dram(visit, side, address, sectors);
  if (held && visit->awaited == WS_NONE)
    visit->awaited = miss;
}

static void write_back(WsL2Visit *visit, unsigned side, uint64_t tag) {
  if (partial_sectors(tag))
    complete(visit, side, ws_tag_address(tag), partial_sectors(tag));
  ws_l2_write_dram(visit, side, ws_tag_address(tag), ws_tag_dirty(tag));
}

void ws_l2_allocate(WsL2Visit *visit, WsL2Line *at) {
  WsL2Slice *slice = ws_l2_slice(visit, at->side);
  uint32_t period = visit->group->insertion_period;
  bool distant = visit->request.flags & WS_MESSAGE_EVICT_FIRST ||
                 (period != 1 && (!period || ++slice->insertions % period));
  WsLine evicted;
  at->line = ws_cache_insert(&slice->cache, at->set, ws_l2_cache_request(visit), distant, &evicted.tag);
  visit->counters->l2_allocations++;
  if (!ws_tag_dirty(evicted.tag))
    return;
  write_back(visit, at->side, evicted.tag);
  retag(at->set, &evicted, 0);
}

void ws_l2_validate(const WsL2Visit *visit, const WsL2Line *at, unsigned sectors) {
  WsLine *line = at->line;
  retag(at->set, line, line->tag | sectors);
  if (visit->awaited != WS_NONE)
    line->note = (uint64_t)visit->awaited << WS_NOTE_SHIFT | WS_NOTE_PENDING | detail_of(line);
  else if (pending_miss(visit->group, line) == WS_NONE)
    line->note = ws_later(cycle_of_data(line), ws_cycle_of(visit->done + visit->delay)) << WS_NOTE_SHIFT |
                 detail_of(line);
}

void ws_l2_await_data(WsL2Visit *visit, const WsLine *line, uint64_t delay) {
  uint32_t miss = visit->timed ? pending_miss(visit->group, line) : WS_NONE;
  if (miss == WS_NONE) {
    ws_l2_not_before(visit, ws_ticks(cycle_of_data(line)));
    return;
  }
  visit->awaited = miss;
  visit->delay = delay;
}

/* Of the set's lines that are partly written, or else of its dirty ones, the one with the oldest data. Those
 * that a fill or an untimed write left have no age, and the search starts after `newest` so that they take
 * turns. */
static WsLine *oldest_line(const WsCache *cache, WsSet *set, const WsLine *newest, bool partial) {
  WsLine *lines = ws_cache_lines(cache, set), *oldest = NULL;
  for (unsigned i = 0, way = newest - lines; i < cache->ways; i++) {
    way = way + 1 < cache->ways ? way + 1 : 0;
    WsLine *line = &lines[way];
    if (ws_cache_holds(set, way) && (partial ? partial_sectors(line->tag) : ws_tag_dirty(line->tag)) &&
        (!oldest || cycle_of_data(line) < cycle_of_data(oldest)))
      oldest = line;
  }
  return oldest;
}

static void keep_limits(WsL2Visit *visit, const WsL2Line *at) {
  const WsCache *cache = &ws_l2_slice(visit, at->side)->cache;
  if (at->set->marks[DIRTY_LINES] > visit->group->dirty_ways) {
    WsLine *line = oldest_line(cache, at->set, at->line, false);
    unsigned dirty = ws_tag_dirty(line->tag);
    visit->counters->l2_early_writebacks += ws_sector_count(dirty);
    write_back(visit, at->side, line->tag);
    retag(at->set, line, (line->tag | dirty) & ~(uint64_t)(dirty << 4));
  }
  if (at->set->marks[PARTIAL_LINES] > visit->group->partial_ways) {
    WsLine *line = oldest_line(cache, at->set, at->line, true);
    complete(visit, at->side, ws_tag_address(line->tag), partial_sectors(line->tag));
    retag(at->set, line, line->tag | partial_sectors(line->tag));
  }
}

/* Adds a write's bytes to the `held` ones, and returns the sectors that are now whole. Bytes are only
 * counted, so those that are written twice can make a sector seem whole, which saves at most its one read. */
static unsigned add_bytes(uint32_t *held, unsigned sectors, uint32_t detail) {
  unsigned whole = 0;
  for (; sectors; sectors &= sectors - 1) {
    unsigned sector = (unsigned)__builtin_ctz(sectors), shift = sector * WS_SECTOR_BYTES_BITS;
    unsigned bytes = ws_sector_bytes(detail, sector), sum = bytes + ws_sector_bytes(*held, sector);
    bool is_whole = !bytes || sum >= WS_SECTOR_BYTES;
    *held = (*held & ~((WS_SECTOR_BYTES - 1) << shift)) | (is_whole ? 0 : sum << shift);
    whole |= (unsigned)is_whole << sector;
  }
  return whole;
}

void ws_l2_make_dirty(WsL2Visit *visit, const WsL2Line *at, unsigned sectors, uint32_t detail) {
  WsLine *line = at->line;
  uint32_t held = detail_of(line);
  unsigned whole = detail ? add_bytes(&held, sectors, detail) : sectors;
  visit->counters->l2_dirtied_sectors += ws_sector_count(sectors & ~ws_tag_dirty(line->tag));
  retag(at->set, line, line->tag | whole | sectors << 4);
  if (pending_miss(visit->group, line) == WS_NONE)
    line->note = ws_later(cycle_of_data(line), ws_cycle_of(visit->tick)) << WS_NOTE_SHIFT;
  line->note = line->note - detail_of(line) + held;
  keep_limits(visit, at);
}

void ws_l2_write_around(WsL2Visit *visit, unsigned sectors, uint32_t detail) {
  visit->counters->l2_dirtied_sectors += ws_sector_count(sectors);
  write_back(visit, visit->home,
             visit->request.address << 1 | sectors << 4 | add_bytes(&(uint32_t){0}, sectors, detail));
}
