#include "mem/dram/dram.h"

#include "base/mix.h"
#include "mem/clocks.h"
#include "mem/message.h"

void ws_dram_timing_init(WsDramTiming *timing, const WsGpu *gpu) {
  double bytes_per_ns = ws_gpu_dram_bytes_per_second(gpu) / gpu->dram.channels / 1e9;
  *timing = (WsDramTiming){.sector = ws_ns_ticks(gpu, WS_SECTOR_BYTES / bytes_per_ns),
                           .latency = ws_ns_ticks(gpu, gpu->dram.latency_ns),
                           .activate = ws_ns_ticks(gpu, gpu->dram.activate_ns),
                           .activate_interval = ws_ns_ticks(gpu, gpu->dram.activate_interval_ns),
                           .row_cycle = ws_ns_ticks(gpu, gpu->dram.row_cycle_ns),
                           .turnaround = ws_ns_ticks(gpu, gpu->dram.turnaround_ns),
                           .refresh_interval = ws_ns_ticks(gpu, gpu->dram.refresh_interval_ns),
                           .refresh = ws_ns_ticks(gpu, gpu->dram.refresh_ns),
                           .banks = gpu->dram.banks,
                           .row_bytes = (uint32_t)gpu->dram.row_size,
                           .write_batch = gpu->dram.write_batch};
}

void ws_dram_init(WsDramChannel *channel, WsArena *arena, const WsDramTiming *timing, unsigned index,
                  unsigned channels) {
  /* Channels take turns to refresh. */
  *channel = (WsDramChannel){.next_refresh_tick = timing->refresh_interval * (index + 1) / channels,
                             .banks = ws_arena_array(arena, WsDramBank, timing->banks)};
}

static uint64_t reserve_bus(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick,
                            uint64_t duration) {
  uint64_t start = ws_later(tick, channel->bus.free_tick);
  if (start >= channel->next_refresh_tick) {
    /* Of the refreshes due, only the last can still be in the way. */
    uint64_t last = start - (start - channel->next_refresh_tick) % timing->refresh_interval;
    ws_port_reserve(&channel->bus, last, timing->refresh);
    channel->next_refresh_tick = last + timing->refresh_interval;
  }
  return ws_port_reserve(&channel->bus, tick, duration);
}

/* Returns the tick from which the row that holds `offset` can be read. */
static uint64_t open_row(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick, uint64_t offset,
                         WsCounters *counters) {
  uint64_t row = offset / timing->row_bytes + 1;
  WsDramBank *bank = &channel->banks[ws_mix_below(row, timing->banks)];
  bool queued = bank->rows[1] == row && tick + timing->activate <= bank->open_tick[0];
  if (bank->rows[0] == row || queued) {
    counters->dram_row_hits++;
    return bank->open_tick[bank->rows[0] != row];
  }
  counters->dram_row_misses++;
  uint64_t after_last = bank->rows[0] ? bank->open_tick[0] + timing->row_cycle : 0;
  bank->rows[1] = bank->rows[0];
  bank->open_tick[1] = bank->open_tick[0];
  bank->rows[0] = row;
  bank->open_tick[0] = ws_later(
      ws_port_reserve(&channel->activates, tick, timing->activate_interval) + timing->activate, after_last);
  return bank->open_tick[0];
}

uint64_t ws_dram_read(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick, uint64_t offset,
                      unsigned sectors, WsCounters *counters) {
  uint64_t duration = sectors * timing->sector;
  channel->reading = true;
  counters->busy_ticks[WS_UNIT_dram] += duration;
  uint64_t row_ready = open_row(channel, timing, tick, offset, counters);
  return ws_later(row_ready, reserve_bus(channel, timing, tick, duration)) + duration + timing->latency;
}

uint64_t ws_dram_write(WsDramChannel *channel, const WsDramTiming *timing, uint64_t tick, uint64_t offset,
                       unsigned sectors, WsCounters *counters) {
  counters->busy_ticks[WS_UNIT_dram] += sectors * timing->sector;
  open_row(channel, timing, tick, offset, counters);
  uint64_t batch = timing->write_batch * timing->sector + timing->turnaround;
  for (channel->waiting_writes += sectors; channel->waiting_writes >= timing->write_batch;
       channel->waiting_writes -= timing->write_batch) {
    /* The bus turns only if there were reads since the last batch. */
    reserve_bus(channel, timing, tick, batch - (channel->reading ? 0 : timing->turnaround));
    channel->reading = false;
  }
  return ws_later(tick + batch, channel->bus.free_tick) - batch;
}
