// Atomics of many types, in global and shared memory.
#include "check.cuh"
#include <cuda_fp16.h>

struct Cells { int low, high, bits; unsigned ring; float sum; double wide; unsigned long long big; __half2 pair; };

__device__ void update(Cells *cells, int i) {
  atomicMin(&cells->low, 50 - i);
  atomicMax(&cells->high, i - 9);
  atomicOr(&cells->bits, 1 << i % 9);
  atomicInc(&cells->ring, 99);
  atomicAdd(&cells->sum, float(i));
  atomicAdd(&cells->wide, i * 0.5);
  atomicAdd(&cells->big, 1ULL << 33);
  atomicAdd(&cells->pair, __floats2half2_rn(1, 2));
}

__global__ void work(Cells *out) {
  __shared__ Cells local;
  if (!threadIdx.x) local = out[1];
  __syncthreads();
  update(out, threadIdx.x);
  update(&local, threadIdx.x);
  __syncthreads();
  if (!threadIdx.x) out[1] = local;
}

int main() {
  Cells *out = managed<Cells>(2);
  work<<<1, 128>>>(out);
  wait();
  for (Cells c : {out[0], out[1]}) {
    double found[] = {1. * c.low, 1. * c.high, 1. * c.bits, 1. * c.ring, c.sum, c.wide, 1. * c.big, __high2float(c.pair)};
    double wanted[] = {-77, 118, 511, 28, 8128, 4064, 0x1p40, 256};
    for (int i = 0; i < 8; i++) expect("cell", i, found[i], wanted[i]);
  }
}
