// Each program here compares its kernels' results with the CPU's, and exits with 1 at the first difference.
#pragma once
#include "../common.cuh"
#include <algorithm>
#include <cmath>

template <class T> T *managed(size_t count) {
  T *pointer;
  CHECK(cudaMallocManaged(&pointer, count * sizeof(T)));
  CHECK(cudaMemset(pointer, 0, count * sizeof(T)));
  CHECK(cudaDeviceSynchronize());
  return pointer;
}

// Whole numbers from `low` to `high`.
template <class T> T *random_values(size_t count, int low, int high) {
  T *values = managed<T>(count);
  for (size_t i = 0; i < count; i++) values[i] = T(float(low + int(next_random() % (high - low + 1))));
  return values;
}

inline void wait() {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

inline void expect(const char *what, int index, double found, double wanted, double tolerance = 0) {
  if (found == wanted || fabs(found - wanted) <= tolerance * fmax(1, fabs(wanted))) return;
  fprintf(stderr, "%s[%d] is %.17g, not %.17g\n", what, index, found, wanted);
  exit(1);
}

// The first expression on the GPU, the second on the CPU.
#ifdef __CUDA_ARCH__
#define SIDES(device, host) double(device)
#else
#define SIDES(device, host) double(host)
#endif

// Runs one function on both sides. It gets two random words and writes up to `RESULTS` results.
const int RESULTS = 96;
template <class F> __global__ void apply(const uint64_t *in, double *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  F()(in[2 * i], in[2 * i + 1], out + RESULTS * i);
}

// Parameters are the same in all lanes, so the compiler takes the uniform datapath where it can.
template <class F> __global__ void apply_uniformly(uint64_t a, uint64_t b, double *out) { F()(a, b, out); }

template <class F> int compare_sides(double tolerance) {
  const int count = 512, uniform = 48;
  uint64_t *in = managed<uint64_t>(2 * (count + uniform));
  double *out = managed<double>(RESULTS * (count + uniform));
  for (int i = 0; i < 2 * (count + uniform); i++) {
    uint64_t high = next_random(), word = high << 32 | next_random();
    in[i] = i % 3 ? word : word >> next_random() % 64;
  }
  apply<F><<<count / 128, 128>>>(in, out);
  wait();
  for (int i = count; i < count + uniform; i++) {
    apply_uniformly<F><<<1, 1>>>(in[2 * i], in[2 * i + 1], out + RESULTS * i);
    wait();
  }
  for (int i = 0; i < count + uniform; i++) {
    double wanted[RESULTS] = {};
    F()(in[2 * i], in[2 * i + 1], wanted);
    for (int j = 0; j < RESULTS; j++) expect(i < count ? "result" : "uniform result", j, out[RESULTS * i + j], wanted[j], tolerance);
  }
  return 0;
}
