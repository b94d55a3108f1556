#include "sm_models/units/write_buffer.h"

static inline void send(WsSm *sm, const WsEvent *store, WsByteMask bytes, uint64_t cycle) {
  WsEvent *message = ws_queue_push(&sm->link.outbox, WsEvent);
  ws_message_copy(message, store);
  message->time = ws_later(store->time, ws_later(cycle, sm->now));
  uint32_t detail = 0;
  for (unsigned sector = 0; sector < G_N_ELEMENTS(bytes.sectors); sector++)
    detail |= __builtin_popcount(bytes.sectors[sector]) % WS_SECTOR_BYTES << sector * WS_SECTOR_BYTES_BITS;
  message->value |= detail;
  message->flags |= detail ? WS_MESSAGE_PARTIAL : 0;
}

static void evict(WsSm *sm, WsBufferedWrite *line, uint64_t cycle) {
  WsWriteBuffer *buffer = &sm->l1.writes;
  send(sm, &line->message, line->bytes, cycle);
  memmove(line, line + 1, (buffer->lines + --buffer->count - line) * sizeof *line);
}

static uint64_t deadline(const WsSm *sm, const WsBufferedWrite *line) {
  return line->message.time + sm->gpu->l1.write_timeout;
}

static void set_timer(WsSm *sm) {
  WsWriteBuffer *buffer = &sm->l1.writes;
  if (buffer->timer_is_set || !buffer->count)
    return;
  uint64_t first = WS_NEVER;
  for (uint32_t i = 0; i < buffer->count; i++)
    first = ws_earlier(first, deadline(sm, &buffer->lines[i]));
  buffer->timer_is_set = true;
  ws_wheel_push(&sm->link.inbox, &(WsEvent){.time = first, .kind = WS_MESSAGE_WRITE_TIMEOUT});
}

static bool is_complete(WsByteMask bytes) {
  return (bytes.sectors[0] & bytes.sectors[1] & bytes.sectors[2] & bytes.sectors[3]) == UINT32_MAX;
}

static bool merge(WsSm *sm, const WsEvent *store, WsByteMask bytes) {
  WsWriteBuffer *buffer = &sm->l1.writes;
  WsBufferedWrite *line = buffer->lines, *end = line + buffer->count;
  while (line < end && (line->message.address != store->address || line->message.owner != store->owner))
    line++;
  if (line == end)
    return false;
  /* A store is handled when it issues, which may be long before it passes the tags. */
  if (store->time > deadline(sm, line)) {
    evict(sm, line, deadline(sm, line));
    return false;
  }
  sm->tallies[store->owner].counters.l1_merged_writes += ws_sector_count(line->message.mask & store->mask);
  line->message.mask |= store->mask;
  line->message.time = ws_later(line->message.time, store->time);
  for (unsigned sector = 0; sector < G_N_ELEMENTS(bytes.sectors); sector++)
    line->bytes.sectors[sector] |= bytes.sectors[sector];
  if (is_complete(line->bytes))
    evict(sm, line, 0);
  return true;
}

void ws_write_buffer_add(WsSm *sm, const WsEvent *store, WsByteMask bytes, bool may_wait) {
  WsWriteBuffer *buffer = &sm->l1.writes;
  if (may_wait && merge(sm, store, bytes))
    return;
  sm->l1.write_credits--;
  sm->residences[store->owner].writes++;
  if (!may_wait || !sm->gpu->l1.write_buffer || is_complete(bytes)) {
    send(sm, store, bytes, 0);
    return;
  }
  if (buffer->count == sm->gpu->l1.write_buffer)
    evict(sm, buffer->lines, ws_earlier(store->time, deadline(sm, buffer->lines)));
  ws_message_copy(&buffer->lines[buffer->count].message, store);
  buffer->lines[buffer->count++].bytes = bytes;
  set_timer(sm);
}

void ws_write_buffer_order(WsSm *sm, const WsEvent *load) {
  WsWriteBuffer *buffer = &sm->l1.writes;
  for (WsBufferedWrite *line = buffer->lines; line < buffer->lines + buffer->count; line++) {
    if (line->message.address == load->address) {
      evict(sm, line, ws_earlier(load->time, deadline(sm, line)));
      return;
    }
  }
}

void ws_write_buffer_flush(WsSm *sm, uint64_t cycle) {
  while (sm->l1.writes.count)
    evict(sm, sm->l1.writes.lines, ws_earlier(cycle, deadline(sm, sm->l1.writes.lines)));
}

void ws_write_buffer_time_out(WsSm *sm, const WsEvent *timer) {
  WsWriteBuffer *buffer = &sm->l1.writes;
  for (uint32_t i = 0; i < buffer->count;) {
    if (deadline(sm, &buffer->lines[i]) <= timer->time)
      evict(sm, &buffer->lines[i], timer->time);
    else
      i++;
  }
  buffer->timer_is_set = false;
  set_timer(sm);
}
