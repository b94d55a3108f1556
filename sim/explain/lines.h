/* The source lines at which a kernel's warps spend most of their time. */
#pragma once

#include "sim/result.h"

typedef struct {
  char *place;          /* as from ws_place_of() */
  uint32_t instruction; /* its worst */
  double share;         /* of all warps' time */
  WsStall stall;        /* the commonest */
} WsLineTime;

/* "file:line", of the outermost call in inlined code; without line information, "pc 0x1a0". The caller frees
 * it. */
char *ws_place_of(const WsInstruction *instruction);
/* At most `most` WsLineTime, the worst first. */
GArray *ws_worst_lines(const WsKernelDetail *detail, unsigned most);
/* The longest of a warp's states but issuing. */
WsStall ws_commonest_stall(const uint64_t stalls[WS_STALL_COUNT]);
uint64_t ws_sum_stalls(const uint64_t stalls[WS_STALL_COUNT]);
