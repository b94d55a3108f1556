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

#define WS_WHEEL_BLOCK_EVENTS 7

typedef struct {
  _Alignas(WS_HOST_LINE_BYTES) uint32_t next;
  _Alignas(sizeof(WsEvent)) WsEvent events[WS_WHEEL_BLOCK_EVENTS];
} WsWheelBlock;

typedef struct {
  uint32_t next;
  uint32_t offset; /* of its event, in bytes from the first block */
} WsWheelNode;

typedef struct {
  uint32_t first, last; /* blocks */
  uint32_t room;        /* in the last */
} WsWheelSpan;

/* Time is cut into spans of 64 cycles, which share a ring and keep their events in blocks. An event stays
 * where it was put. When its span opens, it is linked into the list of its cycle. */
typedef struct {
  uint64_t earliest; /* no event is earlier; WS_NEVER when empty */
  uint64_t open_span;
  uint64_t busy_cycles, busy_spans; /* which lists have events */
  WsQueue nodes;                    /* WsWheelNode: all of the open span's, those already popped included */
  WsPool blocks;
  WsWheelSpan open;
  struct {
    uint32_t first, last;
  } cycles[WS_WHEEL_SLOTS];
  WsWheelSpan spans[WS_WHEEL_SLOTS];
} WsWheel;

void ws_wheel_init(WsWheel *wheel);
void ws_wheel_clear(WsWheel *wheel);
/* Internal to ws_wheel_add() and ws_wheel_pop(). */
void ws_wheel_add_block(WsWheel *wheel, WsWheelSpan *span);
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

static inline void ws_wheel_link(WsWheel *wheel, const WsEvent *event, unsigned slot) {
  uint32_t index = wheel->nodes.tail;
  *ws_queue_push(&wheel->nodes, WsWheelNode) =
      (WsWheelNode){WS_NONE, (uint32_t)((const char *)event - (const char *)wheel->blocks.items)};
  WsWheelNode *nodes = wheel->nodes.items;
  *(wheel->busy_cycles >> slot & 1 ? &nodes[wheel->cycles[slot].last].next : &wheel->cycles[slot].first) =
      index;
  wheel->cycles[slot].last = index;
  wheel->busy_cycles |= 1ULL << slot;
}

/* Adds an event for the caller to fill in, `time` included. That must not be earlier than the last cycle that
 * a pop has covered. */
static inline WsEvent *ws_wheel_add(WsWheel *wheel, uint64_t time) {
  bool is_open = time / WS_WHEEL_SLOTS == wheel->open_span;
  WsWheelSpan *span = is_open ? &wheel->open : &wheel->spans[time / WS_WHEEL_SLOTS % WS_WHEEL_SLOTS];
  if (!span->room)
    ws_wheel_add_block(wheel, span);
  WsEvent *event =
      &ws_pool_at(&wheel->blocks, WsWheelBlock, span->last)->events[WS_WHEEL_BLOCK_EVENTS - span->room--];
  if (is_open)
    ws_wheel_link(wheel, event, time % WS_WHEEL_SLOTS);
  wheel->earliest = MIN(wheel->earliest, time);
  return event;
}

static inline void ws_wheel_push(WsWheel *wheel, const WsEvent *event) {
  *ws_wheel_add(wheel, event->time) = *event;
}

/* For a user who wants to prefetch for them: the open span's events, in no order and those already popped
 * included, are numbered from 0 up to `nodes.tail`. */
static inline const WsEvent *ws_wheel_preview(const WsWheel *wheel, uint32_t index) {
  return (const WsEvent *)((const char *)wheel->blocks.items +
                           ((const WsWheelNode *)wheel->nodes.items)[index].offset);
}

/* Has the host fetch the start of what the next pops will read. */
static inline void ws_wheel_prefetch(const WsWheel *wheel) {
  if (wheel->busy_cycles) {
    __builtin_prefetch(wheel->nodes.items);
    ws_prefetch_range(ws_pool_at(&wheel->blocks, WsWheelBlock, wheel->open.first), sizeof(WsWheelBlock));
  }
  unsigned slot = (wheel->open_span + 1) % WS_WHEEL_SLOTS;
  if (wheel->busy_spans >> slot & 1)
    ws_prefetch_range(ws_pool_at(&wheel->blocks, WsWheelBlock, wheel->spans[slot].first),
                      sizeof(WsWheelBlock));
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
    const WsWheelNode *node = (WsWheelNode *)wheel->nodes.items + index;
    *event = *ws_wheel_preview(wheel, index);
    wheel->cycles[slot].first = node->next;
    if (node->next == WS_NONE) {
      wheel->busy_cycles &= wheel->busy_cycles - 1;
      ws_wheel_find_earliest(wheel);
    }
    return true;
  }
  return false;
}

/* Has the host fetch a queue of WsEvent that was filled since it was last cleared. Another core may hold it.
 */
static inline void ws_mailbox_prefetch(const WsQueue *mailbox) {
  ws_prefetch_range(mailbox->items, mailbox->tail * sizeof(WsEvent));
}

/* Moves such a queue into the wheel. */
static inline void ws_wheel_collect(WsWheel *wheel, WsQueue *mailbox) {
  if (!mailbox->tail)
    return;
  for (uint32_t i = mailbox->head; i != mailbox->tail; i++)
    ws_wheel_push(wheel, ws_queue_at(mailbox, WsEvent, i));
  ws_queue_clear(mailbox);
}
