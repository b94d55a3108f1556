/* Reuse of results among launches of one shape that start from a like cache state. What is in L2 is judged by
 * the shapes of the last few kernels and copies, back to the kernel's own last launch or to where they have
 * moved a cache's worth of data, and by whether its very addresses were used within that much. */
#pragma once

#include "sim/result.h"

typedef struct WsRepeats WsRepeats;

/* Without `history_matters`, each kernel starts from a state of its own making. Without `sample`, only
 * launches that were recorded as repeats get a result. */
WsRepeats *ws_repeats_new(bool sample, bool history_matters, uint64_t l2_bytes);
void ws_repeats_free(WsRepeats *repeats);

/* What is known of a launch between its start and its end. */
typedef struct {
  uint64_t shape;
  uint64_t key; /* 0 if its result cannot be reused */
  uint64_t content;
} WsRepeatKey;

/* Call when a kernel's turn has come; `alone` if it overlaps no other. Returns the result of an earlier
 * launch like it, now the caller's. Or it returns NULL, and sets `key` for the call below. */
WsKernelResult *ws_repeats_reuse(WsRepeats *repeats, const WsKernel *kernel, bool alone, WsRepeatKey *key);
void ws_repeats_remember(WsRepeats *repeats, const WsRepeatKey *key, const WsKernel *kernel,
                         const WsKernelResult *result);
void ws_repeats_note_copy(WsRepeats *repeats, uint64_t bytes);
