/* A DRAM channel. Requests come in order of time and learn at once when they will be served: each reserves
 * its bank and the data bus. The controller reorders ideally, so a request that waits for its bank does not
 * hold up the bus, and one for a row that is still queued joins that visit. */
#pragma once

#include "base/arena.h"
#include "base/port.h"
#include "hardware/counters.h"
#include "hardware/gpu.h"

typedef struct {
  uint64_t sector, latency, activate, activate_interval, row_cycle, turnaround, refresh_interval,
      refresh; /* ticks */
  uint32_t banks, row_bytes, write_batch;
} WsDramTiming;

/* The row that a bank opened last, and the one before. */
typedef struct {
  uint64_t rows[2];      /* number + 1 */
  uint64_t open_tick[2]; /* from when each can be read */
} WsDramBank;

typedef struct {
  WsPort bus, activates;
  uint64_t next_refresh_tick;
  uint32_t waiting_writes; /* sectors */
  bool reading;
  WsDramBank *banks;
} WsDramChannel;

void ws_dram_timing_init(WsDramTiming *timing, const WsGpu *gpu);
void ws_dram_init(WsDramChannel *channel, WsArena *arena, const WsDramTiming *timing, unsigned index,
                  unsigned channels);

/* `offset` counts bytes within the channel. Returns the tick at which the data is in L2. */
uint64_t ws_dram_read(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick, uint64_t offset,
                      unsigned sectors, WsCounters *counters);
/* Writes wait in the controller and take the bus a batch at a time. Returns the tick at which this one is
 * accepted, which is later than `tick` once the channel falls behind. */
uint64_t ws_dram_write(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick, uint64_t offset,
                       unsigned sectors, WsCounters *counters);
