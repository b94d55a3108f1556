/* Opens any trace: a folder, a kernel list, one kernel's file, a .wst, or a hand-written .wsk. */
#pragma once

#include "traces/workload.h"

/* Zero-initialised, it asks for everything, on the calling thread. */
typedef struct {
  unsigned threads;    /* above 1, text is parsed on several, and while earlier kernels are simulated */
  const char *cubin;   /* a cubin or an executable with a text trace's code; may be NULL */
  const char *name;    /* only kernels whose name contains a match of this regular expression; may be NULL */
  const char *numbers; /* only these launches, counted from 1: "3", "2-5,9", "10-"; may be NULL */
  uint64_t skip;       /* leave out the first so many of the kernels that these choose */
  bool repeats;        /* look out for text files that repeat an earlier one, and parse them once */
} WsOpenOptions;

/* `options` may be NULL. Kernels are read as they are asked for, so a fault in one is reported then. */
WsWorkload *ws_workload_open(const char *path, const WsOpenOptions *options, GError **error);
