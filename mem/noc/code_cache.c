#include "mem/noc/code_cache.h"

#include "mem/noc/links.h"

static WsCodeCacheLine *line_for(WsGpcPort *port, uint64_t address) {
  return &port->code.lines[address / WS_LINE_BYTES % port->code.line_count];
}

static uint64_t line_address(uint64_t address) {
  return address - address % WS_LINE_BYTES;
}

/* When the range that a launch named for this address is there, or WS_NEVER if it named none. */
static uint64_t preloaded_at(WsGpcPort *port, const WsEvent *request) {
  WsPreload *preload = &port->code.preloads[2 * request->owner + !!(request->flags & WS_MESSAGE_CONSTANT)];
  if (request->address - preload->address >= preload->bytes)
    return WS_NEVER;
  if (!preload->ready)
    preload->ready = request->time + port->gpu->launch.preload_latency;
  return preload->ready;
}

/* Takes the line in unless it is there or on its way. */
static const WsCodeCacheLine *fetch_line(WsGpcPort *port, const WsEvent *request, uint64_t address,
                                         bool preloaded) {
  WsCodeCacheLine *line = line_for(port, address);
  if (line->address == address)
    return line;
  /* A preloaded line that another of the same kernel has pushed out must come from L2 like any other. */
  bool replaced = line->address - address + WS_KERNEL_SPACING / 2 < WS_KERNEL_SPACING;
  *line = (WsCodeCacheLine){.address = address, .present = preloaded && !replaced};
  WsEvent fetch = *request;
  fetch.address = address;
  fetch.mask = WS_ALL_SECTORS;
  if (!line->present)
    ws_gpc_send_to_l2(port, &fetch, ws_ticks(request->time));
  return line;
}

void ws_code_cache_request(WsGpcPort *port, const WsEvent *request) {
  uint64_t preloaded = preloaded_at(port, request);
  const WsCodeCacheLine *line =
      fetch_line(port, request, line_address(request->address), preloaded != WS_NEVER);
  uint64_t ready = preloaded == WS_NEVER ? request->time : ws_later(request->time, preloaded);
  if (line->present) {
    ws_gpc_deliver(port, request, ready + port->gpu->gpc.code_cache_latency);
    return;
  }
  ws_post(&port->code.waiting, request);
  uint64_t fill = request->flags & WS_MESSAGE_CONSTANT ? port->gpu->gpc.constant_fill : 0;
  for (uint64_t offset = 0; offset < fill; offset += WS_LINE_BYTES)
    fetch_line(port, request, (request->address & -fill) + offset, false);
}

void ws_code_cache_fill(WsGpcPort *port, const WsEvent *answer, uint64_t tick) {
  WsCodeCacheLine *line = line_for(port, answer->address);
  if (line->address == answer->address)
    line->present = true;
  uint64_t time = ws_cycle_of(tick) + MAX(port->gpu->gpc.code_cache_latency, port->gpu->noc.latency);
  WsQueue *waiting = &port->code.waiting;
  for (uint32_t left = ws_queue_length(waiting); left > 0; left--) {
    WsEvent request = *ws_queue_front(waiting, WsEvent);
    waiting->head++;
    if (line_address(request.address) == answer->address)
      ws_gpc_deliver(port, &request, time);
    else
      ws_post(waiting, &request);
  }
}

void ws_gpc_preload_code(WsGpcPort *port, unsigned kernel, bool constants, uint64_t address, uint64_t bytes) {
  port->code.preloads[2 * kernel + constants] = (WsPreload){.address = address, .bytes = bytes};
}

void ws_gpc_read_code(WsGpcPort *port, unsigned kernel, uint64_t address, uint64_t bytes, uint64_t time) {
  WsEvent fetch = {.node = port->first_sm,
                   .owner = kernel,
                   .kind = WS_MESSAGE_CODE,
                   .mask = WS_ALL_SECTORS,
                   .flags = WS_MESSAGE_PREFETCH};
  for (fetch.address = address; fetch.address < address + bytes; fetch.address += WS_LINE_BYTES)
    ws_gpc_send_to_l2(port, &fetch, ws_ticks(time));
}
