// A probe is a kernel whose time grows with a count. Its figure is the time that one more unit takes: the
// difference between a launch of 2n units and one of n, so every fixed cost drops out, on a GPU and in the
// simulator alike.
#pragma once

#include <cstdint>
#include <cuda_runtime.h>
#include <functional>
#include <string>
#include <vector>

struct Launch {
  int count;
  char *data;  // zeros, at the same place in every launch
  char *fresh; // zeros that no recent launch has touched
  cudaStream_t stream;
};

struct Probe {
  std::string name;
  std::string unit; // the figure is in SM cycles for each of these
  int count;
  double units_per_count;
  std::function<void(const Launch &)> launch;
};

using Probes = std::vector<Probe>;

constexpr size_t DATA_BYTES = 64 << 20;
constexpr size_t FRESH_BYTES = 256 << 20; // of which one launch may use all

void add_arithmetic(Probes &probes, const cudaDeviceProp &device);
void add_tensor(Probes &probes, const cudaDeviceProp &device);
void add_memory(Probes &probes, const cudaDeviceProp &device);
void add_async(Probes &probes, const cudaDeviceProp &device);
void add_front_end(Probes &probes, const cudaDeviceProp &device);

using Kernel = void (*)(char *data, int count);

struct Shape {
  int ctas, threads;
  int shared_bytes = 0;
  int cluster = 1;
  bool fresh = false;
};

inline void start(Kernel kernel, Shape shape, const Launch &launch) {
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {unsigned(shape.cluster), 1, 1};
  cudaLaunchConfig_t config = {dim3(shape.ctas), dim3(shape.threads), size_t(shape.shared_bytes),
                               launch.stream,    &cluster,            shape.cluster > 1 ? 1U : 0U};
  if (shape.shared_bytes)
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shape.shared_bytes);
  cudaLaunchKernelEx(&config, kernel, shape.fresh ? launch.fresh : launch.data, launch.count);
}

inline void add(Probes &probes, const std::string &name, const char *unit, Kernel kernel, Shape shape, int count,
                double units_per_count) {
  probes.push_back({name, unit, count, units_per_count, [=](const Launch &launch) { start(kernel, shape, launch); }});
}

// Tensor instructions make some GPUs lower their clock, so kernels on one SM may count their own cycles, into
// the last word of the data.
constexpr size_t STOPWATCH_OFFSET = DATA_BYTES - sizeof(long long);

struct Stopwatch {
  char *data;
  long long begin;
  __device__ explicit Stopwatch(char *data) : data(data) { begin = clock64(); }
  __device__ ~Stopwatch() {
    __syncthreads();
    if (threadIdx.x == 0)
      *reinterpret_cast<long long *>(data + STOPWATCH_OFFSET) = clock64() - begin;
  }
};

// Keeps a value alive with a store that never happens, since all data is zero.
template <class T> __device__ void keep(char *data, T value) {
  if (value == T(12345))
    *reinterpret_cast<T *>(data) = value;
}

__device__ inline uint32_t shared_address(const void *pointer) {
  return uint32_t(__cvta_generic_to_shared(pointer));
}
