// Cooperative groups: tiles, scans, and coalesced groups under divergence.
#include "check.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

__global__ void work(const int *in, int *out) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int i = threadIdx.x;
  out[i] = i / 8 % 3 ? cg::inclusive_scan(tile, in[i]) : cg::reduce(tile, in[i], cg::plus<int>());
  if (in[i] & 1) atomicAdd(&out[128], cg::reduce(cg::coalesced_threads(), 0, cg::plus<int>()) + in[i]);
}

int main() {
  int *in = random_values<int>(128, 0, 99), *out = managed<int>(129), odd = 0;
  work<<<1, 128>>>(in, out);
  wait();
  for (int i = 0; i < 128; i++) {
    int sum = 0;
    for (int j = i / 8 * 8; j <= (i / 8 % 3 ? i : i | 7); j++) sum += in[j];
    expect("out", i, out[i], sum);
    odd += in[i] & 1 ? in[i] : 0;
  }
  expect("odd", 0, out[128], odd);
}
