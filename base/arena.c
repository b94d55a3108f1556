#include "base/arena.h"

#include <stdint.h>
#include <sys/mman.h>

#define LARGE_PAGE_BYTES ((size_t)2 << 20)
#define BLOCK_BYTES (16 * LARGE_PAGE_BYTES)

struct WsArena {
  GPtrArray *blocks;
  char *next;
  size_t left;
};

WsArena *ws_arena_new(void) {
  WsArena *arena = g_new0(WsArena, 1);
  arena->blocks = g_ptr_array_new_with_free_func(g_free);
  return arena;
}

void ws_arena_free(WsArena *arena) {
  g_ptr_array_unref(arena->blocks);
  g_free(arena);
}

/* All but the first, which is for small GPUs, are large enough to come straight from the system. It commits
 * their pages only when they are touched. */
static void add_block(WsArena *arena, size_t bytes) {
  char *block = g_malloc0(bytes + LARGE_PAGE_BYTES);
  g_ptr_array_add(arena->blocks, block);
  arena->next = block + -(uintptr_t)block % LARGE_PAGE_BYTES;
  arena->left = bytes;
#ifdef MADV_HUGEPAGE
  madvise(arena->next, bytes, MADV_HUGEPAGE);
#endif
}

void *ws_arena_allocate(WsArena *arena, size_t bytes) {
  bytes += -bytes % WS_HOST_LINE_BYTES;
  if (bytes > arena->left)
    add_block(arena, MAX(bytes, arena->blocks->len ? BLOCK_BYTES : LARGE_PAGE_BYTES));
  void *memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}
