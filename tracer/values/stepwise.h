/* A product that is summed as the emulated tensor cores sum it: an instruction's depth at a time, in order.
 * On a GPU a tensor-core kernel and cuBLAS agree to the bit for that reason, and programs' checks rely on it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `rows` by k floats. */
typedef struct {
  const float *values;
  size_t rows;
  bool k_fastest;
} WsPanel;

/* product[a.rows][b.rows] = a times the transpose of b. */
void ws_stepwise_product(WsPanel a, WsPanel b, size_t k, unsigned depth, float *product);
