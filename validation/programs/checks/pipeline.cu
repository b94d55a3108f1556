// cuda::memcpy_async with a cuda::barrier: cp.async, bulk copies and mbarriers.
#include "check.cuh"
#include <cooperative_groups.h>
#include <cuda/barrier>

__global__ void work(const int *in, int *out) {
  __shared__ alignas(16) int tile[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  auto block = cooperative_groups::this_thread_block();
  if (!threadIdx.x) init(&barrier, blockDim.x);
  block.sync();
  for (int step = 0; step < 4; step++) {
    if (step % 2) cuda::memcpy_async(block, tile, in + 128 * step, cuda::aligned_size_t<16>(sizeof tile), barrier);
    else cuda::memcpy_async(block, tile, in + 128 * step, sizeof tile, barrier);
    barrier.arrive_and_wait();
    out[threadIdx.x] += tile[127 - threadIdx.x];
    barrier.arrive_and_wait();
  }
}

int main() {
  int *in = random_values<int>(512, 0, 99), *out = managed<int>(128);
  work<<<1, 128>>>(in, out);
  wait();
  for (int i = 0; i < 128; i++) expect("out", i, out[i], in[127 - i] + in[255 - i] + in[383 - i] + in[511 - i]);
}
