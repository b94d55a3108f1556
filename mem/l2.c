#include "mem/l2.h"

#include "base/error.h"
#include "mem/cache.h"
#include "mem/clocks.h"
#include "mem/dram.h"
#include "mem/releases.h"

typedef enum { INSERT_MRU, INSERT_LRU, INSERT_BIMODAL } Insertion;
typedef enum { BYPASS_NONE, BYPASS_READS, BYPASS_WRITES, BYPASS_STREAMING } Bypass;

/* Bimodal insertion (Qureshi et al., ISCA 2007) lets one line in this many stay. */
enum { BIMODAL_PERIOD = 32 };

typedef struct {
  WsCache cache;                /* a line's note is the tick at which its data is there */
  WsPort reads, writes, atomic; /* fills count as writes */
  WsPort fabric;                /* towards this slice from its twin */
  uint64_t last_atomic;         /* its line | its sectors */
  uint32_t insertions;
} Slice;

/* Apart, so that two threads never write one cache line. */
typedef struct {
  WsQueue requests, answers;
  char padding[16];
} Mailboxes;

struct WsL2Group {
  WsWheel inbox;
  const WsAddressMap *map;
  const uint16_t *gpc_of_sm;
  unsigned gpcs;
  Mailboxes *mailboxes;
  Slice *slices;           /* pair << side_shift | side */
  WsDramChannel *channels; /* likewise */
  unsigned slice_count, channel_count;
  WsDramTiming dram;
  uint64_t sector_ticks, latency_ticks, fabric_sector_ticks, fabric_latency_ticks, atomic_ticks;
  uint64_t cycle_ticks, atomic_latency_ticks, spread_ticks;
  uint64_t slice_bytes;
  unsigned fill_sectors;
  Insertion insertion;
  Bypass bypass;
  WsReleases *releases;
  WsQueue woken;
};

/* One request on its way through the group. */
typedef struct {
  WsL2Group *group;
  WsCounters *counters;
  uint64_t address;
  uint64_t tick; /* of its arrival */
  WsPlace place;
  unsigned flags;
} Visit;

static Slice *slice_at(const Visit *visit, unsigned side) {
  return &visit->group->slices[visit->place.pair << visit->group->map->side_shift | side];
}

static uint64_t line_index(const Visit *visit) {
  const WsAddressMap *map = visit->group->map;
  unsigned line_bits = map->block_shift - 7;
  uint64_t block = visit->place.block << map->side_shift | visit->place.side;
  return block << line_bits | (visit->address / WS_LINE_BYTES & ((1U << line_bits) - 1));
}

static WsSet *set_at(const Visit *visit, unsigned side) {
  return ws_cache_set(&slice_at(visit, side)->cache, line_index(visit));
}

static WsDramChannel *channel_of(const WsL2Group *group, WsPlace place, uint64_t address, uint64_t *offset) {
  const WsAddressMap *map = group->map;
  uint64_t block;
  uint32_t channel = ws_deal(place.block * map->pairs_per_group + place.pair, map->channels_per_side, &block);
  *offset = block << map->block_shift | (address & ((1U << map->block_shift) - 1));
  return &group->channels[channel << map->side_shift | place.side];
}

static uint64_t write_to_dram(const Visit *visit, uint64_t address, unsigned sectors) {
  WsL2Group *group = visit->group;
  uint64_t offset;
  WsDramChannel *channel = channel_of(group, ws_place_of(group->map, address), address, &offset);
  return ws_dram_write(channel, &group->dram, visit->tick, offset, ws_sector_count(sectors), visit->counters);
}

/* The new line's note is the tick at which the one that it replaces has made way. */
static WsLine *allocate(const Visit *visit, unsigned side, WsSet *set) {
  Slice *slice = slice_at(visit, side);
  Insertion insertion = visit->group->insertion;
  bool distant = visit->flags & WS_MESSAGE_EVICT_FIRST || insertion == INSERT_LRU ||
                 (insertion == INSERT_BIMODAL && ++slice->insertions % BIMODAL_PERIOD);
  uint64_t evicted;
  WsLine *line = ws_cache_insert(&slice->cache, set, visit->address, distant, &evicted);
  if (!visit->counters)
    return line;
  visit->counters->l2_allocations++;
  if (ws_tag_dirty(evicted))
    line->note = write_to_dram(visit, ws_tag_address(evicted), ws_tag_dirty(evicted));
  return line;
}

/* Returns the start of the access's last cycle. */
static uint64_t use_port(const Visit *visit, WsPort *port, WsUnit unit, unsigned sectors) {
  uint64_t cycle = visit->group->cycle_ticks;
  uint64_t duration = ws_later(ws_sector_count(sectors) * visit->group->sector_ticks, cycle);
  visit->counters->busy_ticks[unit] += duration;
  return ws_port_reserve(port, visit->tick, duration) + duration - cycle;
}

static uint64_t use_read_port(const Visit *visit, unsigned side, unsigned sectors) {
  return use_port(visit, &slice_at(visit, side)->reads, WS_UNIT_l2, sectors);
}

static uint64_t use_write_port(const Visit *visit, unsigned side, unsigned sectors) {
  return use_port(visit, &slice_at(visit, side)->writes, WS_UNIT_l2_write, sectors);
}

static uint64_t cross_to(const Visit *visit, unsigned side, unsigned sectors) {
  uint64_t duration = ws_sector_count(sectors) * visit->group->fabric_sector_ticks;
  visit->counters->l2_fabric_sectors += ws_sector_count(sectors);
  visit->counters->busy_ticks[WS_UNIT_fabric] += duration;
  return ws_port_reserve(&slice_at(visit, side)->fabric, visit->tick, duration);
}

static unsigned sectors_to_fetch(const Visit *visit, unsigned missing) {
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

static Lookup look_up(const Visit *visit, unsigned side, unsigned sectors) {
  Lookup lookup = {.set = set_at(visit, side), .ready = use_read_port(visit, side, sectors)};
  lookup.line = ws_cache_find(&slice_at(visit, side)->cache, lookup.set, visit->address);
  unsigned valid = lookup.line ? ws_tag_valid(lookup.line->tag) : 0;
  lookup.hits = sectors & valid;
  if (lookup.hits)
    lookup.ready = ws_later(lookup.ready, lookup.line->note);
  if (lookup.hits != sectors)
    lookup.fetch = sectors_to_fetch(visit, sectors & ~valid) & ~valid;
  return lookup;
}

static void fill(const Visit *visit, unsigned side, Lookup *lookup, uint64_t arrival) {
  Bypass bypass = visit->group->bypass;
  arrival = ws_later(arrival, use_write_port(visit, side, lookup->fetch));
  lookup->ready = ws_later(lookup->ready, arrival);
  if (!lookup->line) {
    if (bypass == BYPASS_READS || (bypass == BYPASS_STREAMING && visit->flags & WS_MESSAGE_EVICT_FIRST))
      return;
    lookup->line = allocate(visit, side, lookup->set);
  }
  lookup->line->tag |= lookup->fetch;
  lookup->line->note = ws_later(lookup->line->note, arrival);
}

static Lookup read_home(const Visit *visit, unsigned sectors) {
  Lookup lookup = look_up(visit, visit->place.side, sectors);
  if (lookup.fetch) {
    uint64_t offset;
    WsDramChannel *channel = channel_of(visit->group, visit->place, visit->address, &offset);
    fill(visit, visit->place.side, &lookup,
         ws_dram_read(channel, &visit->group->dram, visit->tick, offset, ws_sector_count(lookup.fetch),
                      visit->counters));
  }
  return lookup;
}

static Lookup read_through(const Visit *visit, unsigned side, unsigned sectors) {
  if (side == visit->place.side)
    return read_home(visit, sectors);
  Lookup lookup = look_up(visit, side, sectors);
  if (lookup.fetch) {
    uint64_t ready = ws_later(read_home(visit, lookup.fetch).ready, cross_to(visit, side, lookup.fetch));
    fill(visit, side, &lookup, ready + visit->group->fabric_latency_ticks);
  }
  return lookup;
}

static void drop_copy(const Visit *visit, unsigned sectors) {
  if (!visit->group->map->side_shift)
    return;
  unsigned side = !visit->place.side;
  WsLine *copy = ws_cache_find(&slice_at(visit, side)->cache, set_at(visit, side), visit->address);
  if (copy)
    copy->tag &= ~(uint64_t)sectors;
}

/* Only the home slice's line is dirty. `hit` tells whether the line was there. */
static uint64_t write_slice(const Visit *visit, unsigned side, unsigned sectors, bool *hit) {
  bool home = side == visit->place.side;
  uint64_t done = use_write_port(visit, side, sectors);
  WsSet *set = set_at(visit, side);
  WsLine *line = ws_cache_find(&slice_at(visit, side)->cache, set, visit->address);
  *hit = line != NULL;
  if (!line && visit->group->bypass == BYPASS_WRITES)
    return home ? ws_later(done, write_to_dram(visit, visit->address, sectors)) : done;
  if (!line) {
    line = allocate(visit, side, set);
    done = ws_later(done, line->note);
  }
  line->tag |= home ? sectors | sectors << 4 : sectors;
  return done;
}

/* With two partitions a write updates both, as its measured cost and the early write-backs show. */
static uint64_t write_through(const Visit *visit, unsigned side, unsigned sectors) {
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

static uint64_t update_atomically(const Visit *visit, unsigned side, unsigned sectors, unsigned passes) {
  visit->counters->l2_atomic_sectors += ws_sector_count(sectors);
  Lookup lookup = read_home(visit, sectors);
  if (lookup.line)
    lookup.line->tag |= sectors << 4;
  else
    write_to_dram(visit, visit->address, sectors);
  drop_copy(visit, sectors);
  Slice *home = slice_at(visit, visit->place.side);
  /* Passes beyond the first for each sector meet the word's last update, as a repeat of the last request
   * does. */
  unsigned count = ws_sector_count(sectors);
  unsigned repeats =
      (MAX(passes, count) - 1) / MAX(count, 1) + (home->last_atomic == (visit->address | sectors));
  home->last_atomic = visit->address | sectors;
  uint64_t duration =
      ws_later(passes * visit->group->atomic_ticks, repeats * visit->group->atomic_latency_ticks);
  WsPort *unit = &home->atomic;
  uint64_t done = ws_later(lookup.ready, ws_port_reserve(unit, visit->tick, duration)) + duration;
  if (side == visit->place.side)
    return done;
  done = ws_later(done, use_write_port(visit, side, sectors));
  return ws_later(done, cross_to(visit, visit->place.side, sectors)) + visit->group->fabric_latency_ticks;
}

static void answer(WsL2Group *group, const WsEvent *request, uint64_t tick) {
  WsEvent *message = ws_queue_push(&group->mailboxes[group->gpc_of_sm[request->node]].answers, WsEvent);
  *message = *request;
  message->time = ws_cycle_of(tick + group->latency_ticks);
  message->flags |= WS_MESSAGE_ANSWER;
}

static void answer_woken(WsL2Group *group) {
  for (; ws_queue_length(&group->woken); group->woken.head++) {
    const WsEvent *request = ws_queue_front(&group->woken, WsEvent);
    answer(group, request, ws_ticks(request->time));
  }
}

static void count_releases(WsL2Group *group, const WsEvent *request, uint64_t tick) {
  for (unsigned sectors = request->mask; sectors; sectors &= sectors - 1) {
    uint64_t sector = request->address + (uint64_t)__builtin_ctz(sectors) * WS_SECTOR_BYTES;
    ws_releases_count(group->releases, request->owner, sector, ws_cycle_of(tick), &group->woken);
  }
  answer_woken(group);
}

/* A request is begun a few places ahead of its turn, to give the host time to fetch its tags. */
typedef struct {
  WsEvent request;
  Visit visit;
  unsigned side;
} Begun;

static void begin(WsL2Group *group, Begun *begun, WsTally *tallies) {
  const WsEvent *request = &begun->request;
  begun->visit = (Visit){.group = group,
                         .counters = &tallies[request->owner].counters,
                         .address = request->address,
                         .tick = ws_ticks(request->time),
                         .place = ws_place_of(group->map, request->address),
                         .flags = request->flags};
  begun->side = group->gpc_of_sm[request->node] & group->map->side_shift;
  uint64_t index = line_index(&begun->visit);
  ws_cache_prefetch(&slice_at(&begun->visit, begun->side)->cache, index);
  if (group->map->side_shift && (begun->side != begun->visit.place.side || request->kind == WS_MESSAGE_WRITE))
    ws_cache_prefetch(&slice_at(&begun->visit, !begun->side)->cache, index);
}

static void serve(WsL2Group *group, const Begun *begun) {
  const WsEvent *request = &begun->request;
  if (G_UNLIKELY(request->kind == WS_MESSAGE_AWAIT)) {
    ws_releases_await(group->releases, request, &group->woken);
    answer_woken(group);
    return;
  }
  const Visit *visit = &begun->visit;
  WsCounters *counters = visit->counters;
  unsigned side = begun->side;
  uint64_t done;
  if (request->kind == WS_MESSAGE_WRITE) {
    done = write_through(visit, side, request->mask);
  } else if (request->kind == WS_MESSAGE_ATOMIC) {
    done = update_atomically(visit, side, request->mask, request->value);
  } else {
    Lookup lookup = read_through(visit, side, request->mask);
    done = lookup.ready;
    if (request->kind == WS_MESSAGE_READ) {
      counters->l2_read_sectors += ws_sector_count(request->mask);
      counters->l2_read_sector_hits += ws_sector_count(lookup.hits);
    } else {
      counters->l2_code_sectors += ws_sector_count(request->mask);
    }
  }
  if (G_UNLIKELY(request->flags & WS_MESSAGE_RELEASES))
    count_releases(group, request, done);
  /* Slices lie at different distances from each GPC. */
  uint64_t route = (uint64_t)(visit->place.pair * group->map->groups + visit->place.group) << 16 |
                   group->gpc_of_sm[request->node];
  answer(group, request, done + ws_mix_below(route, (uint32_t)group->spread_ticks));
}

uint64_t ws_l2_run(WsL2Group *group, uint64_t end, WsTally *tallies) {
  for (unsigned gpc = 0; gpc < group->gpcs; gpc++)
    ws_wheel_collect(&group->inbox, &group->mailboxes[gpc].requests);
  enum { AHEAD = 4 };
  Begun ring[AHEAD];
  unsigned served = 0;
  unsigned begun = 0;
  for (; ws_wheel_pop(&group->inbox, end, &ring[begun % AHEAD].request); begun++) {
    begin(group, &ring[begun % AHEAD], tallies);
    if (begun - served == AHEAD - 1)
      serve(group, &ring[served++ % AHEAD]);
  }
  while (served < begun)
    serve(group, &ring[served++ % AHEAD]);
  return group->inbox.earliest;
}

void ws_l2_flush(WsL2Group *group) {
  for (unsigned i = 0; i < group->slice_count; i++)
    ws_cache_flush(&group->slices[i].cache, group->slice_bytes);
}

static void preload_slice(const Visit *visit, unsigned side, bool dirty) {
  WsSet *set = set_at(visit, side);
  WsLine *line = ws_cache_find(&slice_at(visit, side)->cache, set, visit->address);
  if (!line)
    line = allocate(visit, side, set);
  line->tag |= WS_ALL_SECTORS | (dirty ? WS_ALL_SECTORS << 4 : 0);
}

void ws_l2_preload(WsL2Group *group, uint64_t address, WsLeftBy left_by) {
  Visit visit = {.group = group, .address = address, .place = ws_place_of(group->map, address)};
  preload_slice(&visit, visit.place.side, left_by == WS_LEFT_BY_WRITES);
  if (left_by == WS_LEFT_BY_READS && group->map->side_shift)
    preload_slice(&visit, !visit.place.side, false);
  else
    drop_copy(&visit, WS_ALL_SECTORS);
}

void ws_l2_forget_kernel(WsL2Group *group, unsigned kernel) {
  ws_releases_forget(group->releases, kernel);
}

WsQueue *ws_l2_requests(WsL2Group *group, unsigned gpc) {
  return &group->mailboxes[gpc].requests;
}

WsQueue *ws_l2_answers(WsL2Group *group, unsigned gpc) {
  return &group->mailboxes[gpc].answers;
}

/* Returns the position of `value` among the comma-separated `choices`, or -1 with `error` set. */
static int choose(const char *key, const char *value, const char *choices, GError **error) {
  g_auto(GStrv) names = g_strsplit(choices, ", ", -1);
  for (int i = 0; names[i]; i++)
    if (g_ascii_strcasecmp(names[i], value) == 0)
      return i;
  g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s is \"%s\"; choose one of %s", key, value, choices);
  return -1;
}

WsL2Group *ws_l2_new(WsArena *arena, const WsGpu *gpu, const WsAddressMap *map, unsigned index,
                     const uint16_t *gpc_of_sm, unsigned gpcs, const WsReplacementPolicy *replacement,
                     GError **error) {
  int insertion = choose("l2.insertion", gpu->l2.insertion, "mru, lru, bimodal", error);
  int bypass =
      insertion < 0 ? -1 : choose("l2.bypass", gpu->l2.bypass, "none, reads, writes, streaming", error);
  if (bypass < 0)
    return NULL;
  uint32_t pairs = map->groups * map->pairs_per_group;
  double spread = MIN(gpu->l2.latency_spread, 2 * gpu->l2.latency);
  WsL2Group *group = ws_arena_array(arena, WsL2Group, 1);
  *group = (WsL2Group){
      .map = map,
      .gpc_of_sm = gpc_of_sm,
      .gpcs = gpcs,
      .mailboxes = ws_arena_array(arena, Mailboxes, gpcs),
      .slice_count = map->pairs_per_group << map->side_shift,
      .channel_count = map->channels_per_side << map->side_shift,
      .sector_ticks = ws_l2_ticks(gpu, WS_SECTOR_BYTES / gpu->l2.slice_bytes),
      .cycle_ticks = ws_l2_ticks(gpu, 1),
      .latency_ticks = ws_l2_ticks(gpu, gpu->l2.latency - spread / 2),
      .spread_ticks = ws_l2_ticks(gpu, spread),
      .atomic_latency_ticks = ws_l2_ticks(gpu, gpu->l2.atomic_latency),
      .fabric_sector_ticks = ws_l2_ticks(gpu, WS_SECTOR_BYTES / (gpu->l2.fabric_bytes / pairs)),
      .fabric_latency_ticks = ws_l2_ticks(gpu, gpu->l2.fabric_latency),
      .atomic_ticks = ws_l2_ticks(gpu, gpu->l2.atomic_interval),
      .slice_bytes = gpu->l2.size / gpu->l2.slices,
      .fill_sectors = (unsigned)gpu->l2.fill / WS_SECTOR_BYTES,
      .insertion = (Insertion)insertion,
      .bypass = (Bypass)bypass,
      .releases = ws_releases_new(),
  };
  ws_wheel_init(&group->inbox);
  ws_dram_timing_init(&group->dram, gpu);
  group->slices = ws_arena_array(arena, Slice, group->slice_count);
  for (unsigned i = 0; i < group->slice_count; i++)
    ws_cache_init(&group->slices[i].cache, arena, group->slice_bytes, gpu->l2.ways, replacement);
  group->channels = ws_arena_array(arena, WsDramChannel, group->channel_count);
  for (unsigned i = 0; i < group->channel_count; i++)
    ws_dram_init(&group->channels[i], arena, &group->dram, i * map->groups + index, gpu->dram.channels);
  return group;
}

void ws_l2_free(WsL2Group *group) {
  if (!group)
    return;

  for (unsigned gpc = 0; gpc < group->gpcs; gpc++) {
    g_free(group->mailboxes[gpc].requests.items);
    g_free(group->mailboxes[gpc].answers.items);
  }
  ws_releases_free(group->releases);
  ws_wheel_clear(&group->inbox);
  g_free(group->woken.items);
}
