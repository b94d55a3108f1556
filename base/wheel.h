/* A queue of timestamped events: a two-level timing wheel with constant-time push and pop. The order of
 * events depends only on their times and on the order in which they were pushed. */
#pragma once

#include "base/arena.h"
#include "base/pool.h"

#include <stdbool.h>

#define WS_NEVER UINT64_MAX
#define WS_WHEEL_SLOTS 64

/* All but `time` is for the user to define. */
typedef struct {
  uint64_t time;
  uint64_t address;
  uint32_t token, value;
  uint16_t node, flags;
  uint8_t owner, source, kind, mask;
} WsEvent;

typedef struct {
  uint32_t next;
  WsEvent event;
} WsWheelNode;

#define WS_WHEEL_BLOCK_EVENTS 8

typedef struct {
  uint32_t next;
  WsEvent events[WS_WHEEL_BLOCK_EVENTS];
} WsWheelBlock;

typedef struct {
  uint32_t first, last; /* blocks */
  uint32_t room;        /* in the last */
} WsWheelSpan;

/* Time is cut into spans of 64 cycles. The open span has a list for each cycle; later ones share a ring. */
typedef struct {
  uint64_t earliest; /* no event is earlier; WS_NEVER when empty */
  uint64_t open_span;
  uint64_t busy_cycles, busy_spans; /* which lists have events */
  WsQueue open;                     /* WsWheelNode: all of the open span's, those already popped included */
  WsPool blocks;
  struct {
    uint32_t first, last;
  } cycles[WS_WHEEL_SLOTS];
  WsWheelSpan spans[WS_WHEEL_SLOTS];
} WsWheel;

void ws_wheel_init(WsWheel *wheel);
void ws_wheel_clear(WsWheel *wheel);
/* Internal to ws_wheel_push() and ws_wheel_pop(). */
void ws_wheel_add_block(WsWheel *wheel, unsigned slot);
void ws_wheel_open_span(WsWheel *wheel);

static inline void ws_wheel_find_earliest(WsWheel *wheel) {
  if (wheel->busy_cycles) {
    wheel->earliest = wheel->open_span * WS_WHEEL_SLOTS + (unsigned)__builtin_ctzll(wheel->busy_cycles);
  } else if (wheel->busy_spans) {
    unsigned turn = (wheel->open_span + 1) % WS_WHEEL_SLOTS;
    uint64_t ahead = wheel->busy_spans >> turn | wheel->busy_spans << (-turn % WS_WHEEL_SLOTS);
    wheel->earliest = (wheel->open_span + 1 + (unsigned)__builtin_ctzll(ahead)) * WS_WHEEL_SLOTS;
  } else {
    wheel->earliest = WS_NEVER;
  }
}

/* The event must not be earlier than the last cycle that a pop has covered. */
static inline void ws_wheel_push(WsWheel *wheel, const WsEvent *event) {
  uint64_t span = event->time / WS_WHEEL_SLOTS;
  if (span == wheel->open_span) {
    unsigned slot = event->time % WS_WHEEL_SLOTS;
    uint32_t index = wheel->open.tail;
    *ws_queue_push(&wheel->open, WsWheelNode) = (WsWheelNode){WS_NONE, *event};
    WsWheelNode *nodes = wheel->open.items;
    *(wheel->busy_cycles >> slot & 1 ? &nodes[wheel->cycles[slot].last].next : &wheel->cycles[slot].first) =
        index;
    wheel->cycles[slot].last = index;
    wheel->busy_cycles |= 1ULL << slot;
  } else {
    WsWheelSpan *list = &wheel->spans[span % WS_WHEEL_SLOTS];
    if (!list->room)
      ws_wheel_add_block(wheel, span % WS_WHEEL_SLOTS);
    ws_pool_at(&wheel->blocks, WsWheelBlock, list->last)->events[WS_WHEEL_BLOCK_EVENTS - list->room--] =
        *event;
  }
  wheel->earliest = MIN(wheel->earliest, event->time);
}

/* Takes the earliest event if it is before `limit`. */
static inline bool ws_wheel_pop(WsWheel *wheel, uint64_t limit, WsEvent *event) {
  while (wheel->earliest < limit) {
    if (!wheel->busy_cycles) {
      ws_wheel_open_span(wheel);
      continue;
    }
    unsigned slot = (unsigned)__builtin_ctzll(wheel->busy_cycles);
    uint32_t index = wheel->cycles[slot].first;
    const WsWheelNode *node = (WsWheelNode *)wheel->open.items + index;
    *event = node->event;
    wheel->cycles[slot].first = node->next;
    if (node->next == WS_NONE) {
      wheel->busy_cycles &= wheel->busy_cycles - 1;
      ws_wheel_find_earliest(wheel);
    }
    return true;
  }
  return false;
}

/* Moves a queue of WsEvent into the wheel. */
static inline void ws_wheel_collect(WsWheel *wheel, WsQueue *mailbox) {
  if (!mailbox->tail)
    return;
  for (uint32_t i = mailbox->head; i != mailbox->tail; i++)
    ws_wheel_push(wheel, ws_queue_at(mailbox, WsEvent, i));
  ws_queue_clear(mailbox);
}

/* For a user who wants to prefetch for them: the open span's events, in no order, those already popped
 * included. */
static inline const WsWheelNode *ws_wheel_preview(const WsWheel *wheel, uint32_t *count) {
  *count = wheel->open.tail;
  return wheel->open.items;
}
