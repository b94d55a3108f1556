/* What the CTAs between two recorded ranges would have accessed, as far as that moves evenly with the CTA's
 * number, as in kernels that stream through arrays. */
#pragma once

#include "traces/kernel.h"

typedef struct {
  const WsInstruction *instruction;
  uint64_t line; /* in the last CTA before the gap */
  double step;   /* bytes from one CTA to the next */
  unsigned sectors;
} WsMovingLine;

/* `after` is the first CTA after a gap of `gap` CTAs, among those recorded. Returns WsMovingLine. */
GArray *ws_moving_lines(const WsKernel *kernel, uint64_t after, uint64_t gap);
