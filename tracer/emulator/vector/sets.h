/* The code that works on all 32 lanes at once exists once for each of the host's vector instruction sets.
 * It is plain loops, which the compiler vectorises, and every set gives the same bits. */
#pragma once

#include "tracer/emulator/operation.h"

struct WsVectorSet {
  const char *name;
  const WsOpcodeSemantics *families[10]; /* ends with NULL */
  /* Expands `count` packed elements of 1, 4, 8, 16 or 32 bits; 6-bit ones have a byte each. `count` is a
   * multiple of 8. */
  void (*unpack)(WsFormat format, const void *packed, unsigned count, float *values);
  /* product[m][n] = a[m][k] * b[k][n]; m and n are multiples of 8. */
  void (*multiply)(unsigned m, unsigned n, unsigned k, const float *a, const float *b, float *product);
  /* to[column * step + row] = from[row][column]; `rows` and `columns` are multiples of 4. */
  void (*transpose)(const float *from, unsigned rows, unsigned columns, float *to, unsigned step);
  /* Adds `count` products to accumulators of f32, f16 or s32, a word each. */
  void (*accumulate)(WsFormat format, bool saturate, const float *products, unsigned count, uint32_t *sums);
  /* Adds product[m][op->n] to the fragment that starts at register `from`, into the destination. */
  void (*accumulate_fragment)(WsEmuWarp *warp, const WsEmuOp *op, unsigned from, unsigned m,
                              const float *product);
};

/* The sets that this processor can run, from 0, the plain one, to the widest; NULL past that. */
const WsVectorSet *ws_vector_set(unsigned index);
/* The one that $WARPSIM_VECTORS names, else the widest. */
const WsVectorSet *ws_vector_set_chosen(void);

/* For the files that are compiled for each set: `name` with the set's own suffix. */
#define WS_IN_SET(name) G_PASTE(name##_, WS_VECTOR_SET)

#ifdef WS_VECTOR_SET
extern const WsOpcodeSemantics WS_IN_SET(ws_integer_semantics)[], WS_IN_SET(ws_bit_semantics)[],
    WS_IN_SET(ws_float_semantics)[], WS_IN_SET(ws_transcendental_semantics)[], WS_IN_SET(ws_half_semantics)[],
    WS_IN_SET(ws_conversion_semantics)[], WS_IN_SET(ws_collective_semantics)[],
    WS_IN_SET(ws_load_store_semantics)[], WS_IN_SET(ws_async_copy_semantics)[];
#endif
