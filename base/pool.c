#include "base/pool.h"

#include "base/arena.h"

/* Aligned, so that no item lies on more of the host's cache lines than it must. */
void ws_grow(void **items, uint32_t *capacity, size_t item_size) {
  size_t bytes = *capacity * item_size;
  *capacity = *capacity ? *capacity * 2 : 8;
  void *grown = NULL;
  if (posix_memalign(&grown, WS_HOST_LINE_BYTES, *capacity * item_size))
    g_error("out of memory");
  if (bytes)
    memcpy(grown, *items, bytes);
  g_free(*items);
  *items = grown;
}

void ws_queue_grow(WsQueue *queue, size_t item_size) {
  size_t bytes = queue->capacity * item_size;
  ws_grow(&queue->items, &queue->capacity, item_size);
  /* With the old contents in both halves, every sequence number finds its item under the wider mask. */
  memcpy((char *)queue->items + bytes, queue->items, bytes);
}
