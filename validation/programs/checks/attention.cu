// Fused attention with an online softmax; a warp takes each query.
#include "check.cuh"
#include <cuda_fp16.h>

constexpr int LENGTH = 96, WIDTH = 32;

__global__ void attend(const half *q, const half *k, const half *v, float *out) {
  __shared__ half keys[32][WIDTH + 2], values[32][WIDTH];
  int lane = threadIdx.x, row = blockIdx.x * blockDim.y + threadIdx.y;
  float top = -INFINITY, total = 0, sum = 0;
  for (int first = 0; first < LENGTH; first += 32) {
    __syncthreads();
    for (int i = threadIdx.y; i < 32; i += blockDim.y) {
      keys[i][lane] = k[(first + i) * WIDTH + lane];
      values[i][lane] = v[(first + i) * WIDTH + lane];
    }
    __syncthreads();
    float score = 0;
    for (int i = 0; i < WIDTH; i++) score += float(q[row * WIDTH + i] * keys[lane][i]) * rsqrtf(WIDTH);
    float next = fmaxf(top, score);
    for (int step = 16; step; step /= 2) next = fmaxf(next, __shfl_xor_sync(~0u, next, step));
    float weight = __expf(score - next), shrink = __expf(top - next);
    top = next, total *= shrink, sum *= shrink;
    for (int i = 0; i < 32; i++) {
      float other = __shfl_sync(~0u, weight, i);
      total += other;
      sum += other * float(values[i][lane]);
    }
  }
  out[row * WIDTH + lane] = sum / total;
}

int main() {
  half *q = random_values<half>(LENGTH * WIDTH, -2, 2), *k = random_values<half>(LENGTH * WIDTH, -2, 2), *v = random_values<half>(LENGTH * WIDTH, -9, 9);
  float *out = managed<float>(LENGTH * WIDTH);
  attend<<<LENGTH / 4, dim3(32, 4)>>>(q, k, v, out);
  wait();
  for (int i = 0; i < LENGTH * WIDTH; i++) {
    double total = 0, sum = 0;
    for (int j = 0; j < LENGTH; j++) {
      double score = 0;
      for (int d = 0; d < WIDTH; d++) score += float(q[i / WIDTH * WIDTH + d]) * float(k[j * WIDTH + d]);
      total += exp(score / sqrt(WIDTH));
      sum += exp(score / sqrt(WIDTH)) * float(v[j * WIDTH + i % WIDTH]);
    }
    expect("out", i, out[i], sum / total, 1e-4);
  }
}
