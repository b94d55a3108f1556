/* The cache for instructions and constants that the SMs of a GPC share. */
#include "mem/hub_state.h"

static WsCodeLine *line_for(WsHub *hub, uint64_t address) {
  return &hub->code.lines[address / WS_LINE_BYTES % hub->code.line_count];
}

static uint64_t line_address(uint64_t address) {
  return address - address % WS_LINE_BYTES;
}

/* When the range that a launch named for this address is there, or WS_NEVER if it named none. */
static uint64_t preloaded_at(WsHub *hub, const WsEvent *request) {
  WsPreload *preload = &hub->code.preloads[2 * request->owner + !!(request->flags & WS_MESSAGE_CONSTANT)];
  if (request->address - preload->address >= preload->bytes)
    return WS_NEVER;
  if (!preload->ready)
    preload->ready = request->time + hub->gpu->launch.preload_latency;
  return preload->ready;
}

void ws_code_cache_request(WsHub *hub, const WsEvent *request) {
  uint64_t address = line_address(request->address);
  WsCodeLine *line = line_for(hub, address);
  uint64_t preloaded = preloaded_at(hub, request);
  if (line->address != address) {
    /* A preloaded line that another of the same kernel has pushed out must come from L2 like any other. */
    bool replaced = line->address >> 32 == address >> 32;
    *line = (WsCodeLine){.address = address, .present = preloaded != WS_NEVER && !replaced};
    WsEvent fetch = *request;
    fetch.address = address;
    fetch.mask = WS_ALL_SECTORS;
    if (!line->present)
      ws_hub_send_to_l2(hub, &fetch, ws_ticks(request->time));
  }
  uint64_t ready = preloaded == WS_NEVER ? request->time : ws_later(request->time, preloaded);
  if (line->present)
    ws_hub_deliver(hub, request, ready + hub->gpu->gpc.code_cache_latency);
  else
    ws_post(&hub->code.waiting, request);
}

void ws_code_cache_fill(WsHub *hub, const WsEvent *answer, uint64_t tick) {
  WsCodeLine *line = line_for(hub, answer->address);
  if (line->address == answer->address)
    line->present = true;
  uint64_t time = ws_cycle_of(tick) + MAX(hub->gpu->gpc.code_cache_latency, hub->gpu->noc.latency);
  WsQueue *waiting = &hub->code.waiting;
  for (uint32_t left = ws_queue_length(waiting); left > 0; left--) {
    WsEvent request = *ws_queue_front(waiting, WsEvent);
    waiting->head++;
    if (line_address(request.address) == answer->address)
      ws_hub_deliver(hub, &request, time);
    else
      ws_post(waiting, &request);
  }
}

void ws_hub_preload_code(WsHub *hub, unsigned kernel, bool constants, uint64_t address, uint64_t bytes) {
  hub->code.preloads[2 * kernel + constants] = (WsPreload){.address = address, .bytes = bytes};
}

void ws_hub_read_code(WsHub *hub, unsigned kernel, uint64_t address, uint64_t bytes, uint64_t time) {
  WsEvent fetch = {.node = hub->first_sm,
                   .owner = kernel,
                   .kind = WS_MESSAGE_CODE,
                   .mask = WS_ALL_SECTORS,
                   .flags = WS_MESSAGE_PREFETCH};
  for (fetch.address = address; fetch.address < address + bytes; fetch.address += WS_LINE_BYTES)
    ws_hub_send_to_l2(hub, &fetch, ws_ticks(time));
}
