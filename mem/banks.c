#include "mem/banks.h"

/* The busiest bank's words among `lanes`. A wide access is aligned, so its first word stands for the rest. */
static unsigned deepest_bank(const uint64_t addresses[WS_LANES], uint32_t lanes, unsigned element_shift,
                             bool broadcast, unsigned columns) {
  uint8_t depth[WS_MAX_BANKS] = {0};
  uint32_t elements[WS_LANES];
  uint8_t previous[WS_LANES];       /* the entry before in the same column, plus one */
  uint8_t last[WS_MAX_BANKS] = {0}; /* likewise */
  unsigned count = 0;
  unsigned deepest = 0;
  for (; lanes; lanes &= lanes - 1) {
    uint32_t element = (uint32_t)addresses[__builtin_ctz(lanes)] >> element_shift;
    unsigned column = G_LIKELY(!(columns & (columns - 1))) ? element & (columns - 1) : element % columns;
    unsigned entry = broadcast ? last[column] : 0;
    while (entry && elements[entry - 1] != element)
      entry = previous[entry - 1];
    if (entry)
      continue;
    elements[count] = element;
    previous[count] = last[column];
    last[column] = ++count;
    depth[column]++;
    deepest = MAX(deepest, depth[column]);
  }
  return deepest;
}

/* The same with broadcast and no branch that the host could not predict, or 0 if the words lie too far apart.
 */
static unsigned deepest_of_near_words(const uint64_t addresses[WS_LANES], uint32_t lanes,
                                      unsigned element_shift, unsigned columns) {
  enum { ROWS = 64 };
  uint64_t rows[WS_MAX_BANKS];
  memset(rows, 0, columns * sizeof *rows);
  uint32_t first = UINT32_MAX, last = 0;
  unsigned deepest = 0, row_shift = (unsigned)__builtin_ctz(columns);
  for (; lanes; lanes &= lanes - 1) {
    uint32_t element = (uint32_t)addresses[__builtin_ctz(lanes)] >> element_shift, row = element >> row_shift;
    unsigned depth = (unsigned)__builtin_popcountll(rows[element & (columns - 1)] |= 1ULL << row % ROWS);
    deepest = MAX(deepest, depth);
    first = MIN(first, row);
    last = MAX(last, row);
  }
  return last - first < ROWS ? deepest : 0;
}

static bool partners_agree(const uint64_t addresses[WS_LANES], uint32_t mask, unsigned distance) {
  for (unsigned lane = 0; lane < WS_LANES; lane++)
    if (mask >> lane & mask >> (lane ^ distance) & 1 && addresses[lane] != addresses[lane ^ distance])
      return false;
  return true;
}

WsBankCost ws_bank_cost(const uint64_t addresses[WS_LANES], uint32_t mask, unsigned width, WsBankMode mode,
                        unsigned banks) {
  if (mode == WS_BANKS_MATRIX) {
    mask &= width >= 16 ? WS_ALL_LANES : (1U << 2 * MAX(width, 4)) - 1;
    width = 16;
  }
  unsigned words = CLAMP(width / 4, 1, 8);
  unsigned columns = MAX(banks / words, 1);
  /* Wide accesses go a half or a quarter of a warp at a time; twice as many where neighbours share. */
  unsigned group = MIN(WS_LANES, MAX(banks, WS_LANES) / words);
  if (group < WS_LANES && mode == WS_BANKS_BROADCAST &&
      (partners_agree(addresses, mask, 1) || partners_agree(addresses, mask, 2)))
    group = MIN(WS_LANES, group * 2);

  WsBankCost cost = {0};
  uint64_t group_mask = (1ULL << group) - 1;
  for (unsigned first = 0; first < WS_LANES; first += group) {
    uint32_t lanes = mask & (uint32_t)(group_mask << first);
    if (!lanes)
      continue;
    unsigned shift = (unsigned)__builtin_ctz(words * 4);
    bool broadcast = mode != WS_BANKS_SERIAL;
    unsigned depth =
        broadcast && !(columns & (columns - 1)) ? deepest_of_near_words(addresses, lanes, shift, columns) : 0;
    depth = depth ? depth : deepest_bank(addresses, lanes, shift, broadcast, columns);
    cost.wavefronts += depth;
    cost.conflicts += depth - 1;
  }
  cost.wavefronts = MAX(cost.wavefronts, 1);
  return cost;
}
