// CUB's single-pass scan, whose CTAs look back at each other.
#include "check.cuh"
#include <cub/device/device_scan.cuh>

int main() {
  const int count = 400000;
  int *in = random_values<int>(count, -9, 9), *out = managed<int>(count);
  size_t bytes = 0;
  CHECK(cub::DeviceScan::InclusiveSum(nullptr, bytes, in, out, count));
  CHECK(cub::DeviceScan::InclusiveSum(managed<char>(bytes), bytes, in, out, count));
  wait();
  for (int i = 0, sum = 0; i < count; i++) expect("sum", i, out[i], sum += in[i]);
}
