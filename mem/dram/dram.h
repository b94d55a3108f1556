/* A DRAM channel and its controller. Reads and writes wait in a bounded queue each, and those that find no
 * room wait in order before it. The scheduler picks one request at a time, as far ahead of the bus as it
 * takes to close a row and open another. Writes are gathered, and drained in batches. */
#pragma once

#include "base/pool.h"
#include "base/port.h"
#include "hardware/registry.h"
#include "mem/dram/controller.h"
#include "mem/maps/address_map.h"

/* The same for all channels. */
typedef struct {
  /* Ticks; the first two for each sector. */
  uint64_t burst, group_burst, latency, activate, precharge, write_recovery, activate_interval, row_cycle,
      turnaround, refresh_interval, refresh;
  uint32_t banks, groups, row_bytes, queue, write_batch, refresh_banks;
  WsAddressMapOps map;
  WsInstance map_instance;
} WsDramTiming;

typedef struct {
  WsDramRequest *requests, *memory; /* those that the scheduler sees, and what they lie within */
  uint32_t count;
  WsQueue overflow; /* WsDramRequest */
  uint32_t sectors; /* in `requests` */
} WsDramQueue;

typedef struct {
  uint64_t next_decision; /* tick; UINT64_MAX if it has nothing to do */
  WsDramQueue queues[2];  /* reads, writes */
  bool writing;
  uint32_t batch_sectors; /* served since the bus last turned */
  uint64_t bus_free, activates_free, next_refresh, last_decision;
  uint32_t next_refreshed_bank;
  uint8_t owner; /* of the latest request: a write outlives its own kernel, so it counts for this one */
  WsDramBank *banks;
  uint64_t *group_free;
  WsBinding scheduler, page_policy;
} WsDramChannel;

/* A read's data is in L2 at `tick`, or a write that was waited for has entered the queue. */
typedef struct {
  uint64_t tick;
  uint32_t token;
} WsDramAnswer;

void ws_dram_timing_init(WsDramTiming *timing, const WsGpu *gpu, const WsChoices *choices);
void ws_dram_init(WsDramChannel *channel, WsArena *arena, const WsDramTiming *timing,
                  const WsChoices *choices, unsigned index, unsigned channels);
void ws_dram_clear(WsDramChannel *channel);

/* Whether a write would have to wait for room. */
static inline bool ws_dram_is_full(const WsDramChannel *channel, const WsDramTiming *timing) {
  return channel->queues[1].count + ws_queue_length(&channel->queues[1].overflow) >= timing->queue;
}

/* `offset` counts bytes within the channel, and gives the request its row and bank. Requests come in order of
 * arrival. The caller fills in the rest; a write whose token is WS_NONE gets no answer. */
WsDramRequest *ws_dram_add(WsDramChannel *channel, const WsDramTiming *timing, bool write, uint64_t offset,
                           uint64_t arrival, unsigned owner);
/* Makes the decisions that are due before `tick`, and appends WsDramAnswer to `answers`. */
void ws_dram_run(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick, WsTally *tallies,
                 WsQueue *answers);
