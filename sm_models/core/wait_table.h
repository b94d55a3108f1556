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
  _Alignas(16) int16_t due[WS_TABLE_WARPS]; /* when its operands are ready and its pipe is free */
  int16_t pipe[WS_TABLE_WARPS];
  uint64_t base;
} WsWaitTable;

/* Of a cycle that is not before `base`. */
static inline int16_t ws_table_time(const WsWaitTable *table, uint64_t cycle) {
  return (int16_t)ws_earlier(cycle - table->base, WS_FAR);
}

static inline void ws_table_clear(WsWaitTable *table, uint64_t base) {
  table->base = base;
  for (unsigned i = 0; i < WS_TABLE_WARPS; i++)
    table->due[i] = WS_FAR;
}

#ifdef __SSE2__

/* Writes a whole vector: the host would make the next read of one wait for a narrower write, and for all the
 * writes before it. */
static inline void ws_table_set(int16_t *column, unsigned position, int16_t value) {
  static const int16_t lanes[15] = {[7] = -1};
  __m128i *half = (__m128i *)column + position / 8;
  __m128i lane = _mm_loadu_si128((const __m128i *)(lanes + 7 - position % 8));
  *half = _mm_or_si128(_mm_and_si128(lane, _mm_set1_epi16(value)), _mm_andnot_si128(lane, *half));
}

/* No warp that waits for the pipe can issue before `cycle`. */
static inline void ws_table_delay_pipe(WsWaitTable *table, unsigned pipe, uint64_t cycle) {
  __m128i time = _mm_set1_epi16(ws_table_time(table, cycle));
  __m128i wanted = _mm_set1_epi16((int16_t)pipe);
  for (unsigned half = 0; half < 2; half++) {
    __m128i *due = (__m128i *)table->due + half;
    *due = _mm_max_epi16(*due,
                         _mm_and_si128(_mm_cmpeq_epi16(((const __m128i *)table->pipe)[half], wanted), time));
  }
}

/* Returns the first time from `earliest` on at which a warp can issue, and gives all that can. */
static inline int16_t ws_table_first(const WsWaitTable *table, int16_t earliest, uint64_t *ready) {
  const __m128i *due = (const __m128i *)table->due;
  __m128i first = _mm_min_epi16(due[0], due[1]);
  first = _mm_min_epi16(first, _mm_shuffle_epi32(first, 0x4e));
  first = _mm_min_epi16(first, _mm_shuffle_epi32(first, 0xb1));
  first = _mm_min_epi16(first, _mm_shufflelo_epi16(first, 0xb1));
  first = _mm_shuffle_epi32(_mm_max_epi16(first, _mm_cvtsi32_si128(earliest * 0x10001)), 0);
  __m128i late = _mm_packs_epi16(_mm_cmpgt_epi16(due[0], first), _mm_cmpgt_epi16(due[1], first));
  *ready = (unsigned)_mm_movemask_epi8(late) ^ 0xffff;
  return (int16_t)_mm_cvtsi128_si32(first);
}

#else

static inline void ws_table_set(int16_t *column, unsigned position, int16_t value) {
  column[position] = value;
}

static inline void ws_table_delay_pipe(WsWaitTable *table, unsigned pipe, uint64_t cycle) {
  int16_t time = ws_table_time(table, cycle);
  for (unsigned i = 0; i < WS_TABLE_WARPS; i++)
    table->due[i] = (int16_t)(table->pipe[i] == (int16_t)pipe && time > table->due[i] ? time : table->due[i]);
}

static inline int16_t ws_table_first(const WsWaitTable *table, int16_t earliest, uint64_t *ready) {
  int16_t first = WS_FAR;
  for (unsigned i = 0; i < WS_TABLE_WARPS; i++)
    first = (int16_t)(table->due[i] < first ? table->due[i] : first);
  first = (int16_t)ws_later(first, earliest);
  *ready = 0;
  for (unsigned i = 0; i < WS_TABLE_WARPS; i++)
    *ready |= (uint64_t)(table->due[i] <= first) << i;
  return first;
}

#endif
