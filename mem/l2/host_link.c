#include "mem/l2/host_link.h"

#include "mem/clocks.h"

void ws_host_link_init(WsHostLink *link, const WsGpu *gpu) {
  *link = (WsHostLink){.to_gpu_sector = ws_ns_ticks(gpu, WS_SECTOR_BYTES / gpu->host_link.to_gpu_rate),
                       .to_host_sector = ws_ns_ticks(gpu, WS_SECTOR_BYTES / gpu->host_link.to_host_rate),
                       .request = ws_ns_ticks(gpu, gpu->host_link.request_ns),
                       .latency = ws_ns_ticks(gpu, gpu->host_link.latency_ns)};
}

/* Addresses are spread evenly over the groups, so each gets an equal share of the link's time. */
static void use_link(WsL2Visit *visit, WsPort *port, WsUnit unit, uint64_t duration) {
  visit->counters->busy_ticks[unit] += duration;
  ws_l2_not_before(visit, ws_l2_reserve(visit, port, duration * visit->group->map->groups) + duration);
}

void ws_host_link_access(WsL2Visit *visit) {
  WsHostLink *link = &visit->group->host;
  WsCounters *counters = visit->counters;
  unsigned kind = visit->request.kind, sectors = ws_sector_count(visit->request.mask);
  unsigned read = kind == WS_MESSAGE_WRITE ? 0 : sectors, written = kind == WS_MESSAGE_READ ? 0 : sectors;
  *(!written ? &counters->l2_read_sectors
    : !read  ? &counters->l2_write_sectors
             : &counters->l2_atomic_sectors) += sectors;
  counters->host_read_sectors += read;
  counters->host_write_sectors += written;
  use_link(visit, &link->to_host, WS_UNIT_host_write,
           ws_later(link->request, written * link->to_host_sector));
  if (!read)
    return;
  use_link(visit, &link->to_gpu, WS_UNIT_host_read, read * link->to_gpu_sector);
  visit->done += link->latency;
}
