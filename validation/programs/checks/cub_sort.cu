// CUB's radix sort.
#include "check.cuh"
#include <cub/device/device_radix_sort.cuh>

int main() {
  const int count = 50000;
  float *in = random_values<float>(count, -99999, 99999), *out = managed<float>(count);
  size_t bytes = 0;
  CHECK(cub::DeviceRadixSort::SortKeys(nullptr, bytes, in, out, count));
  CHECK(cub::DeviceRadixSort::SortKeys(managed<char>(bytes), bytes, in, out, count));
  wait();
  std::sort(in, in + count);
  for (int i = 0; i < count; i++) expect("key", i, out[i], in[i]);
}
