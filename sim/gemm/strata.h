/* A few waves that miss L2 as a long run of waves does. */
#pragma once

#include "sim/gemm/reuse.h"

#define WS_GEMM_MAX_STRATA 12

/* Sorts the waves by their misses and cuts them into `count` equal strata. Each is stood for by one of its
 * waves, with the stratum's mean misses. They come in an order in which such waves follow each other. */
void ws_gemm_strata(const WsWaveReuse *waves, unsigned wave_count, WsWaveReuse *strata, unsigned count);
