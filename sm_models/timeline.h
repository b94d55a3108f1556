/* What one SM did and when, for pictures. */
#pragma once

#include <stdint.h>

typedef enum {
  WS_SPAN_ISSUE,      /* one cycle */
  WS_SPAN_STALL,      /* a warp's wait before `instruction`, for the reason `stall` */
  WS_SPAN_CTA,        /* `instruction` holds the CTA's number, and `warp` its slot */
  WS_SPAN_TENSOR,     /* a tensor core at work */
  WS_SPAN_ASYNC_LOAD, /* a TMA load or an LDGSTS, from issue until it has landed */
  WS_SPAN_LOAD,       /* a global load that missed L1 */
  WS_SPAN_STORE,      /* a TMA store or a global store */
  WS_SPAN_TMEM,       /* a TMEM load or store */
} WsSpanKind;

typedef struct {
  uint64_t start, end;
  uint32_t instruction; /* index in the kernel's table */
  uint16_t warp;        /* the slot in the SM; its scheduler is warp % sm.schedulers */
  uint8_t kind;         /* WsSpanKind */
  uint8_t stall;        /* WsStall */
} WsSpan;
