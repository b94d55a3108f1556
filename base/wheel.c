#include "base/wheel.h"

void ws_wheel_init(WsWheel *wheel) {
  *wheel = (WsWheel){.earliest = WS_NEVER, .open.first = WS_NONE};
}

void ws_wheel_clear(WsWheel *wheel) {
  g_free(wheel->nodes.items);
  g_free(wheel->blocks.items);
  ws_wheel_init(wheel);
}

void ws_wheel_add_block(WsWheel *wheel, WsWheelSpan *span) {
  uint32_t index = ws_pool_take(&wheel->blocks, WsWheelBlock);
  uint64_t bit = span == &wheel->open ? 0 : 1ULL << (span - wheel->spans);
  if (bit ? wheel->busy_spans & bit : span->first != WS_NONE)
    ws_pool_at(&wheel->blocks, WsWheelBlock, span->last)->next = index;
  else
    span->first = index;
  span->last = index;
  span->room = WS_WHEEL_BLOCK_EVENTS;
  wheel->busy_spans |= bit;
}

static uint32_t next_block(const WsWheel *wheel, const WsWheelSpan *span, uint32_t index) {
  return index == span->last ? WS_NONE : ws_pool_at(&wheel->blocks, WsWheelBlock, index)->next;
}

void ws_wheel_open_span(WsWheel *wheel) {
  WsWheelSpan *open = &wheel->open;
  for (uint32_t index = open->first; index != WS_NONE; index = next_block(wheel, open, index))
    ws_pool_give(&wheel->blocks, WsWheelBlock, index);
  wheel->open_span = wheel->earliest / WS_WHEEL_SLOTS;
  unsigned slot = wheel->open_span % WS_WHEEL_SLOTS;
  *open = wheel->spans[slot];
  wheel->spans[slot].room = 0;
  wheel->busy_spans &= ~(1ULL << slot);
  ws_queue_clear(&wheel->nodes);
  for (uint32_t index = open->first, next; index != WS_NONE; index = next) {
    next = next_block(wheel, open, index);
    if (next != WS_NONE)
      ws_prefetch_range(ws_pool_at(&wheel->blocks, WsWheelBlock, next), sizeof(WsWheelBlock));
    unsigned count = WS_WHEEL_BLOCK_EVENTS - (next == WS_NONE ? open->room : 0);
    for (unsigned i = 0; i < count; i++) {
      const WsEvent *event = &ws_pool_at(&wheel->blocks, WsWheelBlock, index)->events[i];
      if (G_LIKELY(event->time / WS_WHEEL_SLOTS == wheel->open_span)) {
        ws_wheel_link(wheel, event, event->time % WS_WHEEL_SLOTS);
      } else {
        /* It is due in a later turn of the ring. Putting it back may move the blocks. */
        WsEvent later = *event;
        ws_wheel_push(wheel, &later);
      }
    }
  }
  ws_wheel_find_earliest(wheel);
}
