// Votes, shuffles, matches, bit intrinsics and barriers that reduce.
#include "check.cuh"

__global__ void work(const int *in, int *out) {
  int value = in[threadIdx.x];
  asm volatile("bar.sync %0, %1;" ::"r"(1 + in[0] % 2), "r"(blockDim.x));
  int results[] = {__popc(__ballot_sync(~0u, value > 4)), __ffs(__match_any_sync(~0u, value)), __reduce_max_sync(~0u, value - 20), __shfl_up_sync(~0u, value, 3, 8),
    __syncthreads_count(value & 1), __syncthreads_and(value < 9), __clz(__brev(value | 16)), __dp4a(int(__vsub4(__vmaxu4(value * 0x01010101 + 1, 0), 1)), 0x01ff0203, 5)};
  for (int i = 0; i < 8; i++) out[threadIdx.x * 8 + i] = results[i];
}

int main() {
  int *in = random_values<int>(32, 0, 9), *out = managed<int>(256);
  work<<<1, 32>>>(in, out);
  wait();
  auto count = [&](auto test) { return int(std::count_if(in, in + 32, test)); };
  for (int i = 0; i < 32; i++) {
    int wanted[] = {count([](int v) { return v > 4; }), int(std::find(in, in + 32, in[i]) - in) + 1, *std::max_element(in, in + 32) - 20, in[i % 8 < 3 ? i : i - 3],
      count([](int v) { return v & 1; }), !count([](int v) { return v == 9; }), __builtin_ctz(in[i] | 16), 5 * in[i] + 5};
    for (int j = 0; j < 8; j++) expect("result", j, out[i * 8 + j], wanted[j]);
  }
}
