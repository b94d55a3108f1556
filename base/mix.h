/* Integer hashing for the hot loop. */
#pragma once

#include <stdint.h>

/* Every input bit affects every output bit. */
static inline uint64_t ws_mix(uint64_t value) {
  value *= 0x9e3779b97f4a7c15ULL;
  value ^= value >> 32;
  value *= 0xd6e8feb86659fd93ULL;
  return value ^ value >> 32;
}

/* A number below `range`, evenly spread, without a division. */
static inline uint32_t ws_mix_below(uint64_t value, uint32_t range) {
  return (uint32_t)((ws_mix(value) >> 32) * range >> 32);
}

/* Deals `index` to one of `count` places so that each run of `count` indices covers every place once, in an
 * order that no stride repeats. `round` gets the run's number. */
static inline uint32_t ws_deal(uint64_t index, uint32_t count, uint64_t *round) {
  *round = index / count;
  uint32_t place = (uint32_t)(index % count) + ws_mix_below(*round, count);
  return place >= count ? place - count : place;
}
