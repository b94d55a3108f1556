#include "mem/coalescer.h"

#include "mem/message.h"

/* `seen` has a bit for each line so far, by a hash, which spares scattered accesses most of the search. */
static inline void add(WsFootprint *footprint, uint64_t *seen, uint64_t line, unsigned sectors) {
  uint64_t bit = 1ULL << (line * 0x9e3779b97f4a7c15ULL >> 58);
  if (*seen & bit) {
    for (unsigned i = footprint->count; i-- > 0;) {
      if (footprint->lines[i] == line) {
        footprint->sectors[i] |= sectors;
        return;
      }
    }
  }
  *seen |= bit;
  footprint->lines[footprint->count] = line;
  footprint->sectors[footprint->count++] = sectors;
}

void ws_coalesce(const uint64_t addresses[WS_LANES], uint32_t mask, unsigned width, WsFootprint *footprint) {
  uint64_t seen = 0;
  footprint->count = 0;
  footprint->partial = false;
  for (; mask; mask &= mask - 1) {
    uint64_t address = addresses[__builtin_ctz(mask)];
    unsigned offset = address % WS_LINE_BYTES;
    unsigned inside = MIN(width, WS_LINE_BYTES - offset);
    add(footprint, &seen, address - offset, ws_sectors_of(offset, inside));
    if (G_UNLIKELY(inside < width))
      add(footprint, &seen, address - offset + WS_LINE_BYTES, ws_sectors_of(0, width - inside));
  }
}

void ws_cover(const uint64_t addresses[WS_LANES], uint32_t mask, unsigned width, WsFootprint *footprint) {
  memset(footprint->bytes, 0, footprint->count * sizeof *footprint->bytes);
  for (unsigned line = 0; mask; mask &= mask - 1) {
    uint64_t address = addresses[__builtin_ctz(mask)];
    uint64_t bits = ((1ULL << width) - 1) << address % WS_SECTOR_BYTES;
    for (; bits; bits >>= WS_SECTOR_BYTES, address += WS_SECTOR_BYTES) {
      while (address - footprint->lines[line] >= WS_LINE_BYTES)
        line = line + 1 < footprint->count ? line + 1 : 0;
      footprint->bytes[line].sectors[address % WS_LINE_BYTES / WS_SECTOR_BYTES] |= (uint32_t)bits;
    }
  }
  for (unsigned line = 0; line < footprint->count; line++)
    for (unsigned sector = 0; sector < 4; sector++)
      footprint->partial |= footprint->bytes[line].sectors[sector] + 1 > 1;
}

unsigned ws_atomic_passes(const uint64_t addresses[WS_LANES], uint32_t mask, uint64_t line, unsigned *lanes) {
  *lanes = 0;
  uint8_t by_word[WS_LINE_BYTES / 4] = {0};
  uint8_t by_sector[WS_LINE_BYTES / WS_SECTOR_BYTES] = {0};
  for (; mask; mask &= mask - 1) {
    uint64_t offset = addresses[__builtin_ctz(mask)] - line;
    *lanes += offset < WS_LINE_BYTES;
    if (offset < WS_LINE_BYTES && ++by_word[offset / 4] > by_sector[offset / WS_SECTOR_BYTES])
      by_sector[offset / WS_SECTOR_BYTES]++;
  }
  return MAX(by_sector[0] + by_sector[1] + by_sector[2] + by_sector[3], 1);
}
