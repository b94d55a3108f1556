/* Memory that lives as long as one simulation. Its state is spread over tens of megabytes and visited at
 * random, so it pays to have it in the host's large pages. */
#pragma once

#include <glib.h>

#define WS_HOST_LINE_BYTES 64

typedef struct WsArena WsArena;

WsArena *ws_arena_new(void);
void ws_arena_free(WsArena *arena);
/* Zeroed, and on cache lines of its own, so that threads working on different objects never share one. */
void *ws_arena_allocate(WsArena *arena, size_t bytes);
#define ws_arena_array(arena, Type, count) ((Type *)ws_arena_allocate(arena, sizeof(Type) * (size_t)(count)))

/* Asks the host for all of a range at once, which is far quicker than missing on each line in turn. */
static inline void ws_prefetch_range(const void *start, size_t bytes) {
  for (size_t offset = 0; start && offset < bytes; offset += WS_HOST_LINE_BYTES)
    __builtin_prefetch((const char *)start + offset);
}
