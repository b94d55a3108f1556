/* Launches that have no CTAs of their own: a library call, or a repeat of an earlier launch. */
#pragma once

#include "traces/kernel.h"

/* Copies all that it is given. `call` may be NULL; for a repeat, set the kernel's `repeat_of`. */
WsKernel *ws_placeholder_new(const WsLaunch *launch, const uint64_t *call, uint32_t call_words);
