/* Reuse of results among identical kernels that start from a like cache state. What is in L2 is judged by
 * what came just before: the last few kernels and copies, back to the kernel's own last launch or to
 * where they have moved a cache's worth of data. */
#pragma once

#include "sim/result.h"

typedef struct WsRepeats WsRepeats;

/* Without `history_matters`, each kernel starts from a state of its own making. */
WsRepeats *ws_repeats_new(bool history_matters, uint64_t l2_bytes);
void ws_repeats_free(WsRepeats *repeats);

/* The result of an earlier launch like this one, now the caller's, or NULL if it has to be simulated. */
WsKernelResult *ws_repeats_reuse(WsRepeats *repeats, WsKernel *kernel);
/* Call before simulating a kernel; `alone` if it overlaps no other. If the one before it was skipped, returns
 * that, to be run unseen first for what it leaves in L2. */
WsKernel *ws_repeats_simulating(WsRepeats *repeats, const WsKernel *kernel, bool alone);
void ws_repeats_remember(WsRepeats *repeats, const WsKernelResult *result);
void ws_repeats_note_copy(WsRepeats *repeats, uint64_t address, uint64_t bytes);
