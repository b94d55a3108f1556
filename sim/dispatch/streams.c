#include "sim/dispatch/streams.h"

typedef struct {
  WsCommand command; /* of a kernel: its kind and stream alone */
  const void *key;
  const WsLaunch *launch; /* NULL unless a kernel */
  bool triggered;
} Pending;

void ws_streams_clear(WsStreams *streams) {
  g_queue_clear_full(&streams->pending, g_free);
}

static void push(WsStreams *streams, Pending pending) {
  g_queue_push_tail(&streams->pending, g_memdup2(&pending, sizeof pending));
}

void ws_streams_add_kernel(WsStreams *streams, const void *key, const WsLaunch *launch) {
  push(streams, (Pending){{WS_COMMAND_KERNEL, .stream = launch->stream}, key, launch});
}

/* `last` is the command before the wait. */
static bool is_unmet(const GList *last, const WsCommand *wait) {
  for (const GList *item = last; item; item = item->prev) {
    const WsLaunch *launch = ((const Pending *)item->data)->launch;
    if (launch && launch->stream == wait->awaited && launch->id <= wait->launch)
      return true;
  }
  return false;
}

void ws_streams_add(WsStreams *streams, const WsCommand *command) {
  if (command->kind != WS_COMMAND_WAIT || is_unmet(streams->pending.tail, command))
    push(streams, (Pending){*command});
}

static GList *find(const WsStreams *streams, const void *key) {
  GList *item = streams->pending.head;
  while (item && ((const Pending *)item->data)->key != key)
    item = item->next;
  return item;
}

static bool is_held_up(const GList *item, bool may_overlap) {
  const Pending *own = item->data;
  for (const GList *before = item->prev; before; before = before->prev) {
    const Pending *other = before->data;
    if (other->command.stream == own->command.stream ? !(may_overlap && other->triggered)
                                                     : other->launch && ws_launch_is_exclusive(other->launch))
      return true;
  }
  return false;
}

bool ws_streams_may_start(const WsStreams *streams, const void *key) {
  const GList *item = find(streams, key);
  return !is_held_up(item, ((const Pending *)item->data)->launch->order & WS_ORDER_PROGRAMMATIC);
}

void ws_streams_trigger(WsStreams *streams, const void *key) {
  const GList *item = find(streams, key);
  if (item)
    ((Pending *)item->data)->triggered = true;
}

bool ws_streams_is_first(const WsStreams *streams, const void *key) {
  const GList *item = find(streams, key);
  return !item || !is_held_up(item, false);
}

static void drop(WsStreams *streams, GList *item) {
  g_free(item->data);
  g_queue_delete_link(&streams->pending, item);
}

void ws_streams_end(WsStreams *streams, const void *key) {
  GList *ended = find(streams, key);
  if (ended)
    drop(streams, ended);
  for (GList *item = streams->pending.head, *next = NULL; item; item = next) {
    const WsCommand *command = &((const Pending *)item->data)->command;
    next = item->next;
    if (command->kind == WS_COMMAND_WAIT && !is_unmet(item->prev, command))
      drop(streams, item);
  }
}

bool ws_streams_take_copy(WsStreams *streams, WsCommand *copy) {
  for (GList *item = streams->pending.head; item; item = item->next) {
    const WsCommand *command = &((const Pending *)item->data)->command;
    if (command->kind == WS_COMMAND_COPY && !is_held_up(item, false)) {
      *copy = *command;
      drop(streams, item);
      return true;
    }
  }
  return false;
}
