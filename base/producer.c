#include "base/producer.h"

#include "base/sanitized_locks.h"

#include <pthread.h>
#include <signal.h>

struct WsProducer {
  WsProducerSpec spec;
  GThread *thread;
  GAsyncQueue *empty, *full; /* slots; the producer itself in `empty` stops the thread */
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
  WsProducer *producer = data;
  for (bool more = true; more;) {
    void *slot = g_async_queue_pop(producer->empty);
    if (slot == producer)
      break;
    more = producer->spec.fill(slot, producer->spec.data);
    g_async_queue_push(producer->full, slot);
  }
  return NULL;
}

WsProducer *ws_producer_start(const WsProducerSpec *spec) {
  WsProducer *producer = g_new(WsProducer, 1);
  *producer = (WsProducer){.spec = *spec,
                           .empty = g_async_queue_new(),
                           .full = g_async_queue_new(),
                           .slots = g_malloc0_n(spec->slots, spec->slot_bytes)};
  for (unsigned i = 0; i < spec->slots; i++)
    g_async_queue_push(producer->empty, producer->slots + i * spec->slot_bytes);
  producer->thread = ws_background_thread(fill_slots, producer);
  if (!producer->thread)
    g_clear_pointer(&producer, ws_producer_stop);
  return producer;
}

void ws_producer_stop(WsProducer *producer) {
  g_async_queue_push_front(producer->empty, producer);
  if (producer->thread)
    g_thread_join(producer->thread);
  for (unsigned i = 0; i < producer->spec.slots; i++)
    producer->spec.clear(producer->slots + i * producer->spec.slot_bytes);
  g_async_queue_unref(producer->empty);
  g_async_queue_unref(producer->full);
  g_free(producer->slots);
  g_free(producer);
}

void *ws_producer_take(WsProducer *producer) {
  if (producer->taken)
    g_async_queue_push(producer->empty, producer->taken);
  return producer->taken = g_async_queue_pop(producer->full);
}
