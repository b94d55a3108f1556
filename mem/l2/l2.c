/* An L2 group as the rest of the GPU sees it: its mailboxes, and the order in which it serves requests. */
#include "mem/clocks.h"
#include "mem/l2/access.h"
#include "mem/l2/host_link.h"
#include "mem/l2/misses.h"

/* A request is begun this many places ahead of its turn, to give the host time to fetch its tags. */
enum { AHEAD = 8 };
/* Bimodal insertion (Qureshi et al., ISCA 2007) lets one line in this many stay. */
enum { BIMODAL_PERIOD = 32 };

static void answer(WsL2Group *group, const WsEvent *request, uint64_t tick) {
  WsEvent *message = ws_queue_push(&group->mailboxes[group->gpc_of_sm[request->node]].answers, WsEvent);
  *message = *request;
  message->time = ws_cycle_of(tick + group->latency_ticks);
  message->flags = request->flags | WS_MESSAGE_ANSWER;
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

static void finish(WsL2Group *group, const WsEvent *request, uint64_t tick, uint32_t distance) {
  if (G_UNLIKELY(request->flags & WS_MESSAGE_RELEASES))
    count_releases(group, request, tick);
  answer(group, request, tick + distance);
}

static void finish_waiter(WsL2Group *group, const WsL2Waiter *waiter, uint64_t tick) {
  finish(group, &waiter->request, ws_later(waiter->request.time, tick + waiter->delay), waiter->distance);
}

static void fill(WsL2Group *group, const WsEvent *event, WsTally *tallies) {
  uint64_t tick = ws_l2_fill(group, event->token, ws_ticks(event->time), tallies);
  const WsL2Miss *miss = ws_l2_miss_at(group, event->token);
  if (miss->last_waiter == WS_NONE)
    return;
  finish_waiter(group, &miss->first, tick);
  for (uint32_t index = miss->first.next; index != WS_NONE;) {
    const WsL2Waiter *waiter = ws_pool_at(&group->waiters, WsL2Waiter, index);
    finish_waiter(group, waiter, tick);
    ws_pool_give(&group->waiters, WsL2Waiter, index);
    index = waiter->next;
  }
}

/* Fills in the rest of a visit whose `request` is set. */
static void begin(WsL2Group *group, WsL2Visit *visit, WsCounters *counters, bool timed) {
  const WsAddressMap *map = group->map;
  const WsEvent *request = &visit->request;
  if (request->kind == WS_MESSAGE_FILL) {
    __builtin_prefetch(ws_l2_miss_at(group, request->token));
    return;
  }
  WsPlace place = ws_place_of(map, request->address);
  uint32_t placed = G_UNLIKELY(map->pages) ? ws_side_of_page(map, request->address) : WS_NONE;
  unsigned line_bits = map->block_shift - 7;
  visit->group = group;
  visit->counters = counters;
  visit->done = visit->tick = timed ? ws_ticks(request->time) : 0;
  visit->place = place;
  visit->slices = &group->slices[(size_t)place.column * map->sides];
  visit->set = ws_cache_locate(&visit->slices->cache,
                               (place.block * map->sides + place.side) << line_bits |
                                   (request->address / WS_LINE_BYTES & ((1U << line_bits) - 1)));
  visit->side = ws_side_of_gpc(map, group->gpc_of_sm[request->node]);
  visit->home = placed == WS_NONE ? place.side : placed;
  visit->timed = timed;
  visit->delay = 0;
  visit->awaited = WS_NONE;
  ws_cache_prefetch(&visit->slices[visit->home].cache, visit->set);
  /* A read looks in its own partition too, and a write for copies. */
  ws_cache_prefetch(
      &visit->slices[request->kind != WS_MESSAGE_READ && map->sides == 2 ? !visit->home : visit->side].cache,
      visit->set);
}

static void access_memory(WsL2Visit *visit) {
  const WsAddressMap *map = visit->group->map;
  if (G_LIKELY(!map->host_ranges->len) || !ws_is_host_memory(map, visit->request.address))
    ws_l2_access(visit);
  else if (visit->request.kind != WS_MESSAGE_COPY && visit->request.kind != WS_MESSAGE_PREFETCH_LINE)
    ws_host_link_access(visit);
}

static void serve(WsL2Group *group, WsL2Visit *visit, WsTally *tallies) {
  const WsEvent *request = &visit->request;
  if (request->kind == WS_MESSAGE_FILL) {
    fill(group, request, tallies);
    return;
  }
  if (G_UNLIKELY(request->kind == WS_MESSAGE_AWAIT)) {
    ws_releases_await(group->releases, request, &group->woken);
    answer_woken(group);
    return;
  }
  access_memory(visit);
  if (request->kind == WS_MESSAGE_PREFETCH_LINE)
    return;
  /* Slices lie at different distances from each GPC. */
  uint64_t route = (uint64_t)(visit->place.column * group->map->groups + visit->place.group) << 16 |
                   group->gpc_of_sm[request->node];
  uint32_t distance = ws_mix_below(route, (uint32_t)group->spread_ticks);
  if (visit->awaited == WS_NONE)
    finish(group, request, visit->done, distance);
  else
    ws_l2_wait(visit, distance);
}

static void serve_until(WsL2Group *group, uint64_t end, WsTally *tallies) {
  WsL2Visit ring[AHEAD];
  unsigned served = 0;
  unsigned begun = 0;
  for (; ws_wheel_pop(&group->inbox, end, &ring[begun % AHEAD].request); begun++) {
    WsL2Visit *next = &ring[begun % AHEAD];
    begin(group, next, &tallies[next->request.owner].counters, true);
    if (begun - served == AHEAD - 1)
      serve(group, &ring[served++ % AHEAD], tallies);
  }
  while (served < begun)
    serve(group, &ring[served++ % AHEAD], tallies);
}

static uint64_t next_time(const WsL2Group *group) {
  return ws_earlier(group->inbox.earliest,
                    group->next_dram_tick == WS_NEVER ? WS_NEVER : ws_cycle_of(group->next_dram_tick));
}

/* Slices and channels take turns, in steps so short that no fill is due in the step that promises it. */
uint64_t ws_l2_run(WsL2Group *group, uint64_t end, WsTally *tallies) {
  for (unsigned gpc = 0; gpc < group->gpcs; gpc++)
    ws_mailbox_prefetch(&group->mailboxes[gpc].requests);
  for (unsigned gpc = 0; gpc < group->gpcs; gpc++)
    ws_wheel_collect(&group->inbox, &group->mailboxes[gpc].requests);
  for (uint64_t now; (now = next_time(group)) < end;) {
    uint64_t step_end = ws_earlier(now + group->step, end);
    serve_until(group, step_end, tallies);
    ws_l2_run_dram(group, step_end, tallies);
  }
  return next_time(group);
}

void ws_l2_run_untimed(WsL2Group *group, WsCounters *counters) {
  WsL2Visit ring[AHEAD];
  uint32_t count = ws_queue_length(&group->untimed);
  for (uint32_t i = 0; i < count + AHEAD; i++) {
    WsL2Visit *visit = &ring[i % AHEAD];
    if (i >= AHEAD)
      access_memory(visit);
    if (i < count) {
      visit->request = *ws_queue_at(&group->untimed, WsEvent, i);
      begin(group, visit, counters, false);
    }
  }
  ws_queue_clear(&group->untimed);
}

void ws_l2_flush(WsL2Group *group) {
  for (unsigned i = 0; i < group->slice_count; i++)
    ws_cache_flush(&group->slices[i].cache, group->slice_bytes);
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

WsQueue *ws_l2_untimed_requests(WsL2Group *group) {
  return &group->untimed;
}

static void build_slices(WsL2Group *group, WsArena *arena, const WsGpu *gpu, const WsChoices *choices) {
  group->slices = ws_arena_array(arena, WsL2Slice, group->slice_count);
  group->fabric = ws_arena_array(arena, WsPort, group->slice_count * group->map->sides);
  for (unsigned i = 0; i < group->slice_count; i++) {
    ws_cache_init(&group->slices[i].cache, arena, group->slice_bytes, gpu->l2.ways,
                  &choices->roles[WS_ROLE_L2_REPLACEMENT]);
    ws_bind(&group->slices[i].bypass, arena, &choices->roles[WS_ROLE_L2_BYPASS]);
    group->slices[i].free_mshrs = gpu->l2.misses;
  }
}

WsL2Group *ws_l2_new(WsArena *arena, const WsGpu *gpu, const WsAddressMap *map, unsigned index,
                     const uint16_t *gpc_of_sm, unsigned gpcs, const WsChoices *choices) {
  double spread = MIN(gpu->l2.latency_spread, 2 * gpu->l2.latency);
  double fabric_sector = WS_SECTOR_BYTES * map->groups * map->columns_per_group / gpu->l2.fabric_bytes;
  WsL2Group *group = ws_arena_array(arena, WsL2Group, 1);
  *group = (WsL2Group){
      .map = map,
      .gpc_of_sm = gpc_of_sm,
      .gpcs = gpcs,
      .mailboxes = ws_arena_array(arena, WsL2Mailboxes, gpcs),
      .slice_count = map->columns_per_group * map->sides,
      .channel_count = map->channels_per_side * map->sides,
      .next_dram_tick = WS_NEVER,
      .sector_ticks = ws_l2_ticks(gpu, WS_SECTOR_BYTES / gpu->l2.slice_bytes),
      .cycle_ticks = ws_l2_ticks(gpu, 1),
      .latency_ticks = ws_l2_ticks(gpu, gpu->l2.latency - spread / 2),
      .spread_ticks = ws_l2_ticks(gpu, spread),
      .fabric_sector_ticks = ws_l2_ticks(gpu, fabric_sector),
      .fabric_partial_ticks = ws_l2_ticks(gpu, fabric_sector * gpu->noc.partial_sector_cost),
      .fabric_latency_ticks = ws_l2_ticks(gpu, gpu->l2.fabric_latency),
      .atomic_ticks = {ws_l2_ticks(gpu, gpu->l2.atomic_interval),
                       ws_l2_ticks(gpu, gpu->l2.f64_atomic_interval)},
      .atomic_latency_ticks = {ws_l2_ticks(gpu, gpu->l2.integer_atomic_latency),
                               ws_l2_ticks(gpu, gpu->l2.atomic_latency)},
      .slice_bytes = gpu->l2.size / gpu->l2.slices,
      .fill_sectors = (unsigned)gpu->l2.fill / WS_SECTOR_BYTES,
      .dirty_ways = gpu->l2.write_through ? 0 : (unsigned)(gpu->l2.dirty_share * gpu->l2.ways + 0.5),
      .partial_ways = (unsigned)(gpu->l2.partial_share * gpu->l2.ways + 0.5),
      .remote_copies = gpu->l2.remote_copies,
      .insertion_period =
          g_str_equal(gpu->l2.insertion, "bimodal") ? BIMODAL_PERIOD : g_str_equal(gpu->l2.insertion, "mru"),
      .releases = ws_releases_new(),
  };
  ws_wheel_init(&group->inbox);
  ws_host_link_init(&group->host, gpu);
  build_slices(group, arena, gpu, choices);
  ws_dram_timing_init(&group->dram, gpu, choices);
  group->step = MAX(ws_cycle_of(group->dram.latency), 1);
  group->channels = ws_arena_array(arena, WsDramChannel, group->channel_count);
  for (unsigned i = 0; i < group->channel_count; i++)
    ws_dram_init(&group->channels[i], arena, &group->dram, choices, i * map->groups + index,
                 gpu->dram.channels);
  return group;
}

void ws_l2_free(WsL2Group *group) {
  if (!group)
    return;
  for (unsigned gpc = 0; gpc < group->gpcs; gpc++) {
    g_free(group->mailboxes[gpc].requests.items);
    g_free(group->mailboxes[gpc].answers.items);
  }
  for (unsigned i = 0; i < group->slice_count; i++)
    g_free(group->slices[i].held_misses.items);
  for (unsigned i = 0; i < group->channel_count; i++)
    ws_dram_clear(&group->channels[i]);
  ws_releases_free(group->releases);
  ws_wheel_clear(&group->inbox);
  void *owned[] = {group->misses.items, group->waiters.items, group->woken.items, group->untimed.items,
                   group->dram_answers.items};
  for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
    g_free(owned[i]);
}
