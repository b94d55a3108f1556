#include "base/wheel.h"

void ws_wheel_init(WsWheel *wheel) {
  *wheel = (WsWheel){.earliest = WS_NEVER};
  memset(wheel->spans, 0xff, sizeof wheel->spans);
}

void ws_wheel_clear(WsWheel *wheel) {
  g_free(wheel->nodes.items);
  ws_wheel_init(wheel);
}

void ws_wheel_open_span(WsWheel *wheel) {
  WsWheelNode *nodes = wheel->nodes.items;
  wheel->open_span = wheel->earliest / WS_WHEEL_SLOTS;
  unsigned span_slot = wheel->open_span % WS_WHEEL_SLOTS;
  uint32_t *link = &wheel->spans[span_slot];
  uint64_t busy = 0;
  while (*link != WS_NONE) {
    uint32_t index = *link;
    WsWheelNode *node = &nodes[index];
    if (node->event.time / WS_WHEEL_SLOTS != wheel->open_span) { /* due in a later turn of the ring */
      link = &node->next;
      continue;
    }
    *link = node->next;
    unsigned slot = node->event.time % WS_WHEEL_SLOTS;
    bool taken = busy >> slot & 1;
    node->next = taken ? wheel->cycles[slot].first : WS_NONE;
    wheel->cycles[slot].last = taken ? wheel->cycles[slot].last : index;
    wheel->cycles[slot].first = index;
    busy |= 1ULL << slot;
  }
  wheel->busy_cycles = busy;
  if (wheel->spans[span_slot] == WS_NONE)
    wheel->busy_spans &= ~(1ULL << span_slot);
  ws_wheel_find_earliest(wheel);
}
