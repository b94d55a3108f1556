/* What an SM shares with its GPC's hub. They run in turns, never at the same time. */
#pragma once

#include "mem/message.h"
#include "traces/stream.h"

typedef enum { WS_BULK_LOAD, WS_BULK_STORE, WS_BULK_REDUCE, WS_BULK_PREFETCH } WsBulkKind;

/* One SM that a load's data goes to, and the mbarrier that is told, which may be in another. */
typedef struct {
  uint16_t sm, mbarrier_sm;
  uint32_t mbarrier_cta;
} WsBulkReceiver;

/* A TMA instruction's work. */
typedef struct {
  uint32_t token;
  uint8_t kind; /* WsBulkKind */
  uint8_t receiver_count;
  uint16_t kernel;
  uint32_t bytes;
  uint32_t mbarrier; /* its offset, or WS_NO_MBARRIER */
  uint32_t boxes;    /* so many of the link's `boxes` are this transfer's */
  WsBulkReceiver receivers[WS_MAX_CLUSTER];
} WsBulkTransfer;

typedef struct {
  WsWheel inbox;     /* the SM's events; the hub adds to it */
  WsQueue outbox;    /* WsEvent */
  WsQueue transfers; /* WsBulkTransfer, each announced by a WS_MESSAGE_BULK */
  WsQueue boxes;     /* WsTransferBox */
} WsLink;
