// Distributed shared memory. Needs sm_90.
#include "check.cuh"
#include <cooperative_groups.h>

__global__ void __cluster_dims__(4) work(int *out) {
  __shared__ int cells[2];
  auto cluster = cooperative_groups::this_cluster();
  cells[0] = blockIdx.x;
  cells[1] = 0;
  cluster.sync();
  atomicAdd(cluster.map_shared_rank(cells + 1, 3 - cluster.block_rank()), *cluster.map_shared_rank(cells, (cluster.block_rank() + 1) % 4));
  cluster.sync();
  out[blockIdx.x] = cells[1];
}

int main() {
  int *out = managed<int>(12);
  work<<<12, 64>>>(out);
  wait();
  for (int i = 0; i < 12; i++) expect("out", i, out[i], 64 * (i / 4 * 4 + (4 - i % 4) % 4));
}
