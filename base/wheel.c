#include "base/wheel.h"

void ws_wheel_init(WsWheel *wheel) {
  *wheel = (WsWheel){.earliest = WS_NEVER};
}

void ws_wheel_clear(WsWheel *wheel) {
  g_free(wheel->open.items);
  g_free(wheel->blocks.items);
  ws_wheel_init(wheel);
}

void ws_wheel_add_block(WsWheel *wheel, unsigned slot) {
  uint32_t index = ws_pool_take(&wheel->blocks, WsWheelBlock);
  WsWheelBlock *blocks = wheel->blocks.items;
  if (wheel->busy_spans >> slot & 1)
    blocks[wheel->spans[slot].last].next = index;
  else
    wheel->spans[slot].first = index;
  wheel->spans[slot].last = index;
  wheel->spans[slot].room = WS_WHEEL_BLOCK_EVENTS;
  wheel->busy_spans |= 1ULL << slot;
}

void ws_wheel_open_span(WsWheel *wheel) {
  wheel->open_span = wheel->earliest / WS_WHEEL_SLOTS;
  unsigned slot = wheel->open_span % WS_WHEEL_SLOTS;
  WsWheelSpan span = wheel->spans[slot];
  wheel->spans[slot].room = 0;
  wheel->busy_spans &= ~(1ULL << slot);
  ws_queue_clear(&wheel->open);
  for (uint32_t index = span.first, next; index != WS_NONE; index = next) {
    const WsWheelBlock *block = ws_pool_at(&wheel->blocks, WsWheelBlock, index);
    next = index == span.last ? WS_NONE : block->next;
    if (next != WS_NONE)
      ws_prefetch_range(ws_pool_at(&wheel->blocks, WsWheelBlock, next), sizeof *block);
    unsigned count = WS_WHEEL_BLOCK_EVENTS - (next == WS_NONE ? span.room : 0);
    /* Events that are due in a later turn of the ring go back into it, which may move the blocks. */
    for (unsigned i = 0; i < count; i++) {
      WsEvent event = ws_pool_at(&wheel->blocks, WsWheelBlock, index)->events[i];
      ws_wheel_push(wheel, &event);
    }
    ws_pool_give(&wheel->blocks, WsWheelBlock, index);
  }
  ws_wheel_find_earliest(wheel);
}
