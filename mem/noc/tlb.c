#include "mem/noc/tlb.h"

uint64_t ws_tlb_translate(WsGpcPort *port, const WsEvent *request) {
  enum { WAYS = 8 };
  if (request->address >= WS_OWN_ADDRESSES || !request->mask)
    return 0;
  uint64_t page = (request->address >> port->page_shift) + 1;
  uint32_t entries = port->gpu->tlb.entries;
  for (uint32_t way = 0; way < WAYS; way++) {
    WsTlbEntry *entry = &port->tlb[((uint32_t)page + way) % entries];
    if (!entry->page)
      entry->page = page;
    if (entry->page == page)
      return ws_ticks(entry->ready);
  }
  WsTlbEntry *victim = &port->tlb[((uint32_t)page + ws_mix_below(request->time, WAYS)) % entries];
  *victim = (WsTlbEntry){page, request->time + port->gpu->tlb.walk_latency};
  return ws_ticks(victim->ready);
}
