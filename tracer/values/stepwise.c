#include "tracer/values/stepwise.h"

#include "tracer/emulator/vector/sets.h"

/* A block of sums, and its operands for one step, fit in the host's L1. */
enum { HEIGHT = 16, WIDTH = 128, BLOCK = HEIGHT * WIDTH };

static float element(WsPanel panel, size_t k, size_t row, size_t inner) {
  return row < panel.rows && inner < k
             ? panel.values[panel.k_fastest ? row * k + inner : inner * panel.rows + row]
             : 0;
}

/* Block after block of HEIGHT rows, each as [step][row][depth], with zeros beyond the edges. */
static float *pack_left(WsPanel a, size_t k, size_t steps, size_t depth) {
  size_t blocks = (a.rows + HEIGHT - 1) / HEIGHT;
  float *packed = g_new(float, blocks *HEIGHT *steps *depth), *out = packed;
  for (size_t block = 0; block < blocks; block++)
    for (size_t step = 0; step < steps; step++)
      for (size_t row = 0; row < HEIGHT; row++)
        for (size_t inner = 0; inner < depth; inner++)
          *out++ = element(a, k, block * HEIGHT + row, step * depth + inner);
  return packed;
}

void ws_stepwise_product(WsPanel a, WsPanel b, size_t k, unsigned depth, float *product) {
  const WsVectorSet *vectors = ws_vector_set_chosen();
  size_t steps = (k + depth - 1) / depth;
  g_autofree float *left = pack_left(a, k, steps, depth), *right = g_new(float, steps *depth *WIDTH);
  for (size_t column = 0; column < b.rows; column += WIDTH) {
    for (size_t i = 0; i < steps * depth * WIDTH; i++)
      right[i] = element(b, k, column + i % WIDTH, i / WIDTH);
    for (size_t row = 0; row < a.rows; row += HEIGHT) {
      _Alignas(64) float part[BLOCK];
      _Alignas(64) uint32_t sums[BLOCK] = {0};
      for (size_t step = 0; step < steps; step++) {
        vectors->multiply(HEIGHT, WIDTH, depth, left + (row * steps + step * HEIGHT) * depth,
                          right + step * depth * WIDTH, part);
        vectors->accumulate(WS_F32, false, part, BLOCK, sums);
      }
      for (size_t i = 0; i < MIN(HEIGHT, a.rows - row); i++)
        memcpy(product + (row + i) * b.rows + column, sums + i * WIDTH,
               MIN(WIDTH, b.rows - column) * sizeof(float));
    }
  }
}
