/* Address translation: a small TLB in each SM, emptied at every launch, and a large one in the GPC. Both are
 * direct-mapped. A walk of the page table is a fixed delay, shared by all who wait for that entry. */
#include "mem/hub_state.h"

static uint64_t look_up(WsTlbEntry *entry, uint64_t page, uint64_t time, uint64_t miss_latency) {
  if (entry->page != page)
    *entry = (WsTlbEntry){page, time + miss_latency};
  return ws_later(time, entry->ready);
}

uint64_t ws_tlb_translate(WsHub *hub, unsigned sm, uint64_t address, uint64_t time) {
  uint64_t page = (address >> hub->page_shift) + 1;
  WsTlbEntry *near = &ws_hub_port(hub, sm)->tlb[page % WS_SM_TLB_ENTRIES];
  if (G_LIKELY(near->page == page))
    return ws_later(time, near->ready);
  WsTlbEntry *far = &hub->tlb[page % hub->gpu->tlb.entries];
  return look_up(near, page, look_up(far, page, time, hub->gpu->tlb.walk_latency),
                 hub->gpu->tlb.miss_latency);
}

void ws_hub_flush_tlbs(WsHub *hub, bool all) {
  for (unsigned i = 0; i < hub->sms; i++)
    memset(hub->ports[i].tlb, 0, sizeof hub->ports[i].tlb);
  if (all)
    memset(hub->tlb, 0, hub->gpu->tlb.entries * sizeof *hub->tlb);
}
