/* Work that a second thread does ahead of its use: it fills a ring of slots, which the caller takes in order.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct WsProducer WsProducer;

typedef struct {
  size_t slot_bytes;
  unsigned slots;
  bool (*fill)(void *slot, void *data); /* returns whether another slot follows */
  GDestroyNotify clear;                 /* called on every slot at the end; they start as zeros */
  void *data;
} WsProducerSpec;

/* NULL if the system refuses a thread. */
WsProducer *ws_producer_start(const WsProducerSpec *spec);
void ws_producer_stop(WsProducer *producer);

/* The next slot, which is the caller's until the next call. Do not ask for one after the last. */
void *ws_producer_take(WsProducer *producer);

/* A thread that takes no signals, so that the caller can put them off by blocking them. NULL if the system
 * refuses it. */
GThread *ws_background_thread(GThreadFunc run, void *data);
