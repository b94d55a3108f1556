/* A CTA's warps grouped by what they do, and what each group waits for. */
#pragma once

#include "sim/result.h"

typedef struct {
  double share;         /* of its role's time */
  uint32_t instruction; /* in which most of the waiting is */
  char *barrier;        /* "barrier 0", "mbarriers 0x400 to 0x418" */
  char *place;          /* that instruction's, as from ws_place_of() */
  char *cause;          /* what came last: "TMA loads", "the MMAs of warp 1" */
} WsRoleWait;

typedef struct {
  char *name;    /* "warps 2-5 (epilogue)" */
  double share;  /* of all warps' time */
  GArray *waits; /* WsRoleWait, the longest first */
  /* Shares of its time outside those waits. With them they add up to 1. */
  double stalls[WS_STALL_COUNT];
} WsWarpRole;

/* WsWarpRole, by first warp. `detail` has its `waits`. */
GArray *ws_roles(const WsKernelDetail *detail);
