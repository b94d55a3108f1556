/* Shortens the long loops of recorded kernels. A loop is found in each warp's stream by its backward jumps,
 * and the same rounds are left out of all the warps that synchronise in it. */
#pragma once

#include "traces/sample.h"

typedef struct {
  uint64_t rounds;       /* of the warp that has most; 0 if the CTA cannot be shortened */
  uint64_t instructions; /* of all the CTA's warps within their loops */
} WsLoopSize;

WsLoopSize ws_loop_size(const WsKernel *kernel, uint64_t cta);

/* What became of one CTA. */
typedef struct {
  uint64_t opened, closed;   /* by the clock below */
  uint64_t rounds, cut;      /* that its longest warp has, and of those left out */
  uint64_t cut_instructions; /* of all its warps */
} WsCutCta;

typedef struct {
  double kept_share; /* of each loop */
  uint32_t fewest_rounds;
  WsLoopProgress *progress;
  const uint64_t *clock;
  WsCutCta *ctas; /* filled in, by CTA */
} WsLoopCut;

/* The kernel with its loops shortened. It holds a reference to `kernel`, and uses `cut` only while CTAs are
 * open. */
WsKernel *ws_shorten_loops(WsKernel *kernel, const WsLoopCut *cut);
/* Visits the records that ws_shorten_loops() leaves out of a CTA. */
void ws_walk_cut_rounds(const WsKernel *kernel, const WsLoopCut *cut, uint64_t cta,
                        void (*visit)(const WsKernel *kernel, uint32_t warp, const WsRecord *record,
                                      void *data),
                        void *data);
