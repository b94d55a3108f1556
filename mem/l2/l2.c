/* An L2 group as the rest of the GPU sees it: its mailboxes, and the order in which it serves requests. */
#include "mem/clocks.h"
#include "mem/l2/access.h"

/* A request is begun this many places ahead of its turn, to give the host time to fetch its tags. */
enum { AHEAD = 4 };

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

typedef struct {
  WsEvent request;
  WsL2Visit visit;
} Begun;

static void begin(WsL2Group *group, Begun *begun, WsCounters *counters, bool timed) {
  const WsEvent *request = &begun->request;
  begun->visit = (WsL2Visit){.group = group,
                             .counters = counters,
                             .address = request->address,
                             .tick = ws_ticks(request->time),
                             .place = ws_place_of(group->map, request->address),
                             .side = group->gpc_of_sm[request->node] & group->map->side_shift,
                             .flags = request->flags,
                             .timed = timed};
  ws_l2_prefetch(&begun->visit, request);
}

static void serve(WsL2Group *group, const Begun *begun) {
  const WsEvent *request = &begun->request;
  if (G_UNLIKELY(request->kind == WS_MESSAGE_AWAIT)) {
    ws_releases_await(group->releases, request, &group->woken);
    answer_woken(group);
    return;
  }
  const WsL2Visit *visit = &begun->visit;
  uint64_t done = ws_l2_access(visit, request);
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
  Begun ring[AHEAD];
  unsigned served = 0;
  unsigned begun = 0;
  for (; ws_wheel_pop(&group->inbox, end, &ring[begun % AHEAD].request); begun++) {
    Begun *next = &ring[begun % AHEAD];
    begin(group, next, &tallies[next->request.owner].counters, true);
    if (begun - served == AHEAD - 1)
      serve(group, &ring[served++ % AHEAD]);
  }
  while (served < begun)
    serve(group, &ring[served++ % AHEAD]);
  return group->inbox.earliest;
}

void ws_l2_run_untimed(WsL2Group *group, WsCounters *counters) {
  Begun ring[AHEAD];
  uint32_t count = ws_queue_length(&group->untimed);
  for (uint32_t i = 0; i < count + AHEAD; i++) {
    Begun *entry = &ring[i % AHEAD];
    if (i >= AHEAD)
      ws_l2_access(&entry->visit, &entry->request);
    if (i < count) {
      entry->request = *ws_queue_at(&group->untimed, WsEvent, i);
      begin(group, entry, counters, false);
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

WsL2Group *ws_l2_new(WsArena *arena, const WsGpu *gpu, const WsAddressMap *map, unsigned index,
                     const uint16_t *gpc_of_sm, unsigned gpcs, const WsChoices *choices) {
  uint32_t pairs = map->groups * map->pairs_per_group;
  double spread = MIN(gpu->l2.latency_spread, 2 * gpu->l2.latency);
  WsL2Group *group = ws_arena_array(arena, WsL2Group, 1);
  *group = (WsL2Group){
      .map = map,
      .gpc_of_sm = gpc_of_sm,
      .gpcs = gpcs,
      .mailboxes = ws_arena_array(arena, WsL2Mailboxes, gpcs),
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
      .policy = ws_l2_policy(gpu),
      .releases = ws_releases_new(),
  };
  ws_wheel_init(&group->inbox);
  ws_dram_timing_init(&group->dram, gpu);
  group->slices = ws_arena_array(arena, WsL2Slice, group->slice_count);
  for (unsigned i = 0; i < group->slice_count; i++)
    ws_cache_init(&group->slices[i].cache, arena, group->slice_bytes, gpu->l2.ways,
                  &choices->roles[WS_ROLE_L2_REPLACEMENT]);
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
  g_free(group->untimed.items);
}
