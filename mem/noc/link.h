/* What an SM shares with its GPC's port. They run in turns, never at the same time. */
#pragma once

#include "mem/message.h"
#include "traces/stream.h"

typedef enum { WS_TMA_LOAD, WS_TMA_STORE, WS_TMA_REDUCE, WS_TMA_PREFETCH } WsTmaKind;

/* One SM that a load's data goes to, and the mbarrier that is told, which may be in another. */
typedef struct {
  uint16_t sm, mbarrier_sm;
  uint32_t mbarrier_cta;
} WsTmaReceiver;

/* A TMA instruction's work. */
typedef struct {
  uint32_t token;
  uint8_t kind; /* WsTmaKind */
  uint8_t receiver_count;
  uint16_t kernel;
  uint32_t bytes;
  uint32_t mbarrier; /* its offset, or WS_NO_MBARRIER */
  uint32_t boxes;    /* so many of the link's `boxes` are this transfer's */
  WsTmaReceiver receivers[WS_MAX_CLUSTER];
} WsTmaTransfer;

typedef struct {
  WsWheel inbox;     /* the SM's events; the port adds to it */
  WsQueue outbox;    /* WsEvent */
  WsQueue transfers; /* WsTmaTransfer, each announced by a WS_MESSAGE_TMA */
  WsQueue boxes;     /* WsTransferBox */
} WsLink;
