// A spin lock that every lane takes, and CTAs that take turns in reverse order.
#include "check.cuh"

__global__ void lock(int *cells) {
  while (atomicCAS(&cells[0], 0, 1)) continue;
  __threadfence();
  *(volatile int *)&cells[32] = *(volatile int *)&cells[32] + 1;
  __threadfence();
  atomicExch(&cells[0], 0);
}

__global__ void turns(volatile int *cells) {
  while (cells[64] != int(gridDim.x - 1 - blockIdx.x)) __nanosleep(20);
  cells[96] = cells[96] * 3 + blockIdx.x;
  __threadfence();
  cells[64] = cells[64] + 1;
}

int main() {
  int *cells = managed<int>(128);
  lock<<<3, 64>>>(cells);
  turns<<<4, 1>>>(cells);
  wait();
  expect("count", 0, cells[32], 192);
  expect("order", 0, cells[96], ((3 * 3 + 2) * 3 + 1) * 3);
}
