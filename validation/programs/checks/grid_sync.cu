// A cooperative launch whose CTAs pass values round through grid-wide barriers.
#include "check.cuh"
#include <cooperative_groups.h>

__global__ void work(int *values, int rounds) {
  int count = gridDim.x * blockDim.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int round = 0; round < rounds; round++) {
    values[(round + 1) % 2 * count + i] = values[round % 2 * count + (i + 64) % count] + i;
    cooperative_groups::this_grid().sync();
  }
}

int main() {
  int *values = managed<int>(2048), rounds = 4;
  void *arguments[] = {&values, &rounds};
  CHECK(cudaLaunchCooperativeKernel((void *)work, 16, 64, arguments));
  wait();
  for (int i = 0; i < 1024; i++) expect("value", i, values[i], i + (i + 64) % 1024 + (i + 128) % 1024 + (i + 192) % 1024);
}
