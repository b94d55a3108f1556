/* When each of a sub-core's first sixteen warps can issue, as 16-bit times that the host compares all at
 * once. Times count from `base`. One that is too far off to tell, or that belongs to no candidate, is WS_FAR.
 */
#pragma once

#include "base/port.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define WS_TABLE_WARPS 16
#define WS_FAR INT16_MAX

typedef struct {
  _Alignas(16) int16_t ready[WS_TABLE_WARPS]; /* its operands */
  int16_t pipe_free[WS_TABLE_WARPS], pipe[WS_TABLE_WARPS];
  uint64_t base;
} WsWaitTable;

static inline int16_t ws_table_time(const WsWaitTable *table, uint64_t cycle) {
  return (int16_t)ws_earlier(ws_later(cycle, table->base) - table->base, WS_FAR);
}

#ifdef __SSE2__

static inline void ws_table_set_pipe(WsWaitTable *table, unsigned pipe, uint64_t cycle) {
  __m128i time = _mm_set1_epi16(ws_table_time(table, cycle)), wanted = _mm_set1_epi16((int16_t)pipe);
  for (unsigned half = 0; half < 2; half++) {
    __m128i *times = (__m128i *)table->pipe_free + half;
    __m128i waits = _mm_cmpeq_epi16(((const __m128i *)table->pipe)[half], wanted);
    *times = _mm_or_si128(_mm_and_si128(waits, time), _mm_andnot_si128(waits, *times));
  }
}

/* Of the `candidates`, returns the first time from `earliest` on at which one can issue, and all that can. */
static inline int16_t ws_table_first(const WsWaitTable *table, uint64_t candidates, int16_t earliest,
                                     uint64_t *ready) {
  __m128i due[2], present = _mm_set1_epi16((int16_t)candidates);
  __m128i bits = _mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128);
  for (unsigned half = 0; half < 2; half++, bits = _mm_slli_epi16(bits, 8)) {
    __m128i absent = _mm_srli_epi16(_mm_cmpeq_epi16(_mm_and_si128(present, bits), _mm_setzero_si128()), 1);
    due[half] = _mm_or_si128(absent, _mm_max_epi16(((const __m128i *)table->ready)[half],
                                                   ((const __m128i *)table->pipe_free)[half]));
  }
  __m128i first = _mm_min_epi16(due[0], due[1]);
  first = _mm_min_epi16(first, _mm_shuffle_epi32(first, 0x4e));
  first = _mm_min_epi16(first, _mm_shuffle_epi32(first, 0xb1));
  first = _mm_min_epi16(first, _mm_or_si128(_mm_slli_epi32(first, 16), _mm_srli_epi32(first, 16)));
  first = _mm_max_epi16(first, _mm_set1_epi16(earliest));
  __m128i late = _mm_packs_epi16(_mm_cmpgt_epi16(due[0], first), _mm_cmpgt_epi16(due[1], first));
  *ready = (unsigned)_mm_movemask_epi8(late) ^ 0xffff;
  return (int16_t)_mm_cvtsi128_si32(first);
}

#else

static inline void ws_table_set_pipe(WsWaitTable *table, unsigned pipe, uint64_t cycle) {
  int16_t time = ws_table_time(table, cycle);
  for (unsigned i = 0; i < WS_TABLE_WARPS; i++)
    table->pipe_free[i] = table->pipe[i] == (int16_t)pipe ? time : table->pipe_free[i];
}

static inline int16_t ws_table_first(const WsWaitTable *table, uint64_t candidates, int16_t earliest,
                                     uint64_t *ready) {
  uint64_t first = WS_FAR, found = 0;
  for (uint64_t rest = candidates; rest; rest &= rest - 1) {
    unsigned i = (unsigned)__builtin_ctzll(rest);
    uint64_t time = ws_later(ws_later(table->ready[i], table->pipe_free[i]), earliest);
    found = (found & -(uint64_t)(time >= first)) | (rest & -rest & -(uint64_t)(time <= first));
    first = ws_earlier(first, time);
  }
  *ready = found;
  return (int16_t)first;
}

#endif
