#include "base/relay.h"

#include "base/sanitized_locks.h"

#include <pthread.h>
#include <signal.h>

struct WsRelay {
  WsRelayJob job;
  GThread *thread;
  GAsyncQueue *empty, *full; /* slots; the relay itself in `empty` stops the thread */
  char *slots;
  void *taken;
};

GThread *ws_background_thread(GThreadFunc run, void *data) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  GThread *thread = g_thread_try_new("warpsim-reader", run, data, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return thread;
}

static void *fill_slots(void *data) {
  WsRelay *relay = data;
  for (bool more = true; more;) {
    void *slot = g_async_queue_pop(relay->empty);
    if (slot == relay)
      break;
    more = relay->job.fill(slot, relay->job.data);
    g_async_queue_push(relay->full, slot);
  }
  return NULL;
}

WsRelay *ws_relay_start(const WsRelayJob *job) {
  WsRelay *relay = g_new(WsRelay, 1);
  *relay = (WsRelay){.job = *job,
                     .empty = g_async_queue_new(),
                     .full = g_async_queue_new(),
                     .slots = g_malloc0_n(job->slots, job->slot_bytes)};
  for (unsigned i = 0; i < job->slots; i++)
    g_async_queue_push(relay->empty, relay->slots + i * job->slot_bytes);
  relay->thread = ws_background_thread(fill_slots, relay);
  if (!relay->thread)
    g_clear_pointer(&relay, ws_relay_stop);
  return relay;
}

void ws_relay_stop(WsRelay *relay) {
  g_async_queue_push_front(relay->empty, relay);
  if (relay->thread)
    g_thread_join(relay->thread);
  for (unsigned i = 0; i < relay->job.slots; i++)
    relay->job.clear(relay->slots + i * relay->job.slot_bytes);
  g_async_queue_unref(relay->empty);
  g_async_queue_unref(relay->full);
  g_free(relay->slots);
  g_free(relay);
}

void *ws_relay_take(WsRelay *relay) {
  if (relay->taken)
    g_async_queue_push(relay->empty, relay->taken);
  return relay->taken = g_async_queue_pop(relay->full);
}
