/* A set of byte offsets, kept by pages: a page that is wholly inside or outside takes no bitmap. Threads may
 * change different bytes at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct WsByteSet WsByteSet;

/* An empty set for offsets below `span`. */
WsByteSet *ws_byte_set_new(uint64_t span);
void ws_byte_set_free(WsByteSet *set);
void ws_byte_set_assign(WsByteSet *set, uint64_t first, uint64_t bytes, bool inside);
bool ws_byte_set_has_any(const WsByteSet *set, uint64_t first, uint64_t bytes);
