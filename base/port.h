/* A pipelined resource as its next free moment. Time is in ticks, fractions of a cycle, so that other clocks
 * and fractional rates add up without drift. */
#pragma once

#include <stdint.h>

#define WS_TICKS_PER_CYCLE 1024U

typedef struct {
  uint64_t free_tick;
} WsPort;

static inline uint64_t ws_ticks(uint64_t cycles) {
  return cycles * WS_TICKS_PER_CYCLE;
}

/* Never 0, so that even the fastest unit has a peak rate. */
static inline uint64_t ws_ticks_of(double cycles) {
  uint64_t ticks = (uint64_t)(cycles * WS_TICKS_PER_CYCLE + 0.5);
  return ticks ? ticks : 1;
}

/* The cycle in which a tick falls. */
static inline uint64_t ws_cycle_of(uint64_t tick) {
  return tick / WS_TICKS_PER_CYCLE;
}

static inline uint64_t ws_later(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

static inline uint64_t ws_earlier(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

/* Holds the port for `duration` from the first free moment at or after `tick`, and returns that moment. */
static inline uint64_t ws_port_reserve(WsPort *port, uint64_t tick, uint64_t duration) {
  uint64_t start = ws_later(port->free_tick, tick);
  port->free_tick = start + duration;
  return start;
}
