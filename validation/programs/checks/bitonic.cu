// A bitonic sort in dynamic shared memory, with a three-dimensional block that ends in a partial warp.
#include "check.cuh"

__global__ void sort(short *values, int count) {
  extern __shared__ short tile[];
  int first = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y * blockDim.z;
  for (int i = first; i < count; i += threads) tile[i] = values[i];
  for (int size = 2; size <= count; size *= 2) {
    for (int step = size / 2; step; step /= 2) {
      __syncthreads();
      for (int i = first; i < count; i += threads) {
        if ((i ^ step) < i || (tile[i] > tile[i ^ step]) == bool(i & size)) continue;
        short kept = tile[i];
        tile[i] = tile[i ^ step];
        tile[i ^ step] = kept;
      }
    }
  }
  __syncthreads();
  for (int i = first; i < count; i += threads) values[i] = tile[i];
}

int main() {
  short *values = random_values<short>(1024, -999, 999);
  std::vector<short> sorted(values, values + 1024);
  std::sort(sorted.begin(), sorted.end());
  sort<<<1, dim3(5, 7, 3), 2048>>>(values, 1024);
  wait();
  for (int i = 0; i < 1024; i++) expect("value", i, values[i], sorted[i]);
}
