/* The cache for instructions and constants that the SMs of a GPC share. */
#include "mem/hub_state.h"

static WsCodeLine *line_for(WsHub *hub, uint64_t address) {
  return &hub->code.lines[address / WS_LINE_BYTES % hub->code.line_count];
}

static uint64_t line_address(uint64_t address) {
  return address - address % WS_LINE_BYTES;
}

static void fetch(WsHub *hub, const WsEvent *cause, uint64_t address) {
  WsCodeLine *line = line_for(hub, address);
  if (line->address == address)
    return;
  *line = (WsCodeLine){.address = address};
  WsEvent request = *cause;
  request.address = address;
  request.mask = WS_ALL_SECTORS;
  ws_hub_send_to_l2(hub, &request, ws_ticks(cause->time));
}

void ws_code_cache_request(WsHub *hub, const WsEvent *request) {
  uint64_t address = line_address(request->address);
  fetch(hub, request, address);
  if (line_for(hub, address)->present)
    ws_hub_deliver(hub, request, request->time + hub->gpu->gpc.code_cache_latency);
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

void ws_hub_preload_code(WsHub *hub, uint64_t address, uint64_t bytes) {
  for (uint64_t offset = 0; offset < bytes; offset += WS_LINE_BYTES)
    *line_for(hub, address + offset) = (WsCodeLine){.address = address + offset, .present = true};
}
