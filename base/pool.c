#include "base/pool.h"

void ws_grow(void **items, uint32_t *capacity, size_t item_size) {
  *capacity = *capacity ? *capacity * 2 : 8;
  *items = g_realloc_n(*items, *capacity, item_size);
}

void ws_queue_grow(WsQueue *queue, size_t item_size) {
  size_t bytes = queue->capacity * item_size;
  ws_grow(&queue->items, &queue->capacity, item_size);
  /* With the old contents in both halves, every sequence number finds its item under the wider mask. */
  memcpy((char *)queue->items + bytes, queue->items, bytes);
}
