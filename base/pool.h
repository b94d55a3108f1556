/* Containers for the hot loop. They grow to their peak and then never allocate; zeroed memory is an empty
 * one. Growth moves the items, so keep indices rather than pointers. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define WS_NONE UINT32_MAX

/* Items handed out and taken back by index. The free ones are listed behind them all, in the same allocation,
 * so that taking one does not wait for its own memory. */
typedef struct {
  void *items;
  uint32_t capacity, used, free_count;
} WsPool;

#define ws_pool_at(pool, Type, index) (&((Type *)(pool)->items)[index])
#define ws_pool_take(pool, Type) ws_pool_take_sized(pool, sizeof(Type))
#define ws_pool_prefetch(pool, Type) \
  __builtin_prefetch(ws_pool_free_list(pool, sizeof(Type)) + (pool)->free_count)
#define ws_pool_give(pool, Type, index) \
  (ws_pool_free_list(pool, sizeof(Type))[(pool)->free_count++] = (index))

void ws_grow(void **items, uint32_t *capacity, size_t item_size);

static inline uint32_t *ws_pool_free_list(const WsPool *pool, size_t size) {
  return (uint32_t *)((char *)pool->items + pool->capacity * size);
}

static inline uint32_t ws_pool_take_sized(WsPool *pool, size_t size) {
  if (pool->free_count)
    return ws_pool_free_list(pool, size)[--pool->free_count];
  if (G_UNLIKELY(pool->used == pool->capacity))
    ws_grow(&pool->items, &pool->capacity, size + sizeof(uint32_t));
  return pool->used++;
}

/* First in, first out. An item keeps its sequence number, from `head` up to `tail`, for as long as it stays.
 */
typedef struct {
  void *items;
  uint32_t capacity, head, tail;
} WsQueue;

#define ws_queue_at(queue, Type, sequence) (&((Type *)(queue)->items)[(sequence) & ((queue)->capacity - 1)])
#define ws_queue_front(queue, Type) ws_queue_at(queue, Type, (queue)->head)
#define ws_queue_push(queue, Type) ((Type *)ws_queue_push_sized(queue, sizeof(Type)))

void ws_queue_grow(WsQueue *queue, size_t item_size);

static inline uint32_t ws_queue_length(const WsQueue *queue) {
  return queue->tail - queue->head;
}

static inline void *ws_queue_push_sized(WsQueue *queue, size_t size) {
  if (G_UNLIKELY(ws_queue_length(queue) == queue->capacity))
    ws_queue_grow(queue, size);
  return (char *)queue->items + (queue->tail++ & (queue->capacity - 1)) * size;
}

/* Starts again from the first item's memory, which the host's cache is likely to hold. */
static inline void ws_queue_clear(WsQueue *queue) {
  queue->head = queue->tail = 0;
}
