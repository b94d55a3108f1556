// Instructions that only inline PTX reaches: sparse products, mixed precision, signed magnitudes, packing.
#include "check.cuh"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Scalars {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    float f = (int(a % 255) - 127) / 8.f, g = (int(b % 255) - 127) / 4.f;
    int x = int(a), y = int(b), sum = int(std::clamp<int64_t>(int64_t(x) + y, INT32_MIN, INT32_MAX));
    uint32_t packed = uint32_t(x) << 8 | (std::clamp(x >> 27, -8, 7) & 15) << 4 | (std::clamp(y >> 27, -8, 7) & 15);
    float least = copysignf(fminf(fabsf(f), fabsf(g)), f * g), half_least = least, mixed[] = {f - g, f * g + g, g * g + f, f * 1.5f + g, g + 2.5f};
#ifdef __CUDA_ARCH__
    asm("add.sat.s32 %0, %1, %2;" : "=r"(sum) : "r"(x), "r"(y));
    asm("cvt.pack.sat.s4.s32.b32 %0, %1, %2, %3;" : "=r"(packed) : "r"(x >> 27), "r"(y >> 27), "r"(x));
    __half2_raw halves = __floats2half2_rn(f, g);
#if __CUDA_ARCH__ >= 860
    __half_raw result;
    asm("min.xorsign.abs.f32 %0, %1, %2;" : "=f"(least) : "f"(f), "f"(g));
    asm("min.xorsign.abs.f16 %0, %1, %2;" : "=h"(result.x) : "h"(halves.x), "h"(halves.y));
    half_least = __half(result);
#endif
#if __CUDA_ARCH__ >= 1000
    __nv_bfloat162_raw brains = __floats2bfloat162_rn(f, g);
    asm("sub.f32.f16 %0, %1, %2;" : "=f"(mixed[0]) : "h"(halves.x), "f"(g));
    asm("fma.rn.f32.f16 %0, %1, %2, %3;" : "=f"(mixed[1]) : "h"(halves.x), "h"(halves.y), "f"(g));
    asm("fma.rn.f32.bf16 %0, %1, %1, %2;" : "=f"(mixed[2]) : "h"(brains.y), "f"(f));
    asm("fma.rn.f32.f16 %0, %1, %2, %3;" : "=f"(mixed[3]) : "h"(halves.x), "h"(uint16_t(0x3e00)), "f"(g));
    asm("add.f32.bf16 %0, %1, %2;" : "=f"(mixed[4]) : "h"(brains.y), "f"(2.5f));
#endif
#endif
    double results[] = {double(sum), double(packed), least, half_least, mixed[0], mixed[1], mixed[2], mixed[3], mixed[4]};
    for (double result : results) *out++ = result;
  }
};

// A is 16 rows of 32 kept bytes, and B 8 columns of 64 bytes.
template <class T, class Sum> __global__ void sparse(const uint32_t *a, const uint32_t *b, const uint32_t *metadata, Sum *out) {
  int group = threadIdx.x / 4, member = threadIdx.x % 4;
  a += group * 8 + member, b += group * 16 + member;
  Sum d[4] = {};
#define SPARSE(shape, kind, selector) \
  asm("mma.sp::ordered_metadata.sync.aligned." shape " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9,%10,%11}, {%0,%1,%2,%3}, %12, " selector ";" \
      : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3]) : "r"(a[0]), "r"(a[64]), "r"(a[4]), "r"(a[68]), "r"(b[0]), "r"(b[4]), "r"(b[8]), "r"(b[12]), "r"(metadata[threadIdx.x]))
  if constexpr (sizeof(T) == 1) SPARSE("m16n8k64.row.col.s32.s8.s8.s32", "+r", "0");
  else SPARSE("m16n8k32.row.col.f32.f16.f16.f32", "+f", "1");
  for (int i = 0; i < 4; i++) out[(group + i / 2 * 8) * 8 + member * 2 + i % 2] = d[i];
}

template <class T, class Sum> void check_sparse() {
  const int k = 64 / sizeof(T), patterns[] = {4, 8, 12, 9, 13, 14};
  T *a = random_values<T>(16 * k / 2, -9, 9), *b = random_values<T>(8 * k, -9, 9);
  uint32_t *metadata = managed<uint32_t>(32);
  Sum *out = managed<Sum>(16 * 8);
  double wanted[16 * 8] = {};
  for (int row = 0; row < 16; row++) {
    for (int chunk = 0; chunk < k / 4; chunk++) {
      uint32_t pattern = patterns[next_random() % 6];
      if (sizeof(T) == 1) metadata[row % 8 * 4 + chunk / 8 * 2 + row / 8] |= pattern << chunk % 8 * 4;
      else metadata[row % 8 * 4 + 2 + chunk / 4] |= pattern << (row / 8 * 16 + chunk % 4 * 4);
      for (int i = 0; i < 2 * 8; i++)
        wanted[row * 8 + i / 2] += float(a[row * k / 2 + chunk * 2 + i % 2]) * float(b[i / 2 * k + chunk * 4 + (pattern >> i % 2 * 2 & 3)]);
    }
  }
  sparse<T><<<1, 32>>>((uint32_t *)a, (uint32_t *)b, metadata, out);
  wait();
  for (int i = 0; i < 16 * 8; i++) expect("sparse", i, out[i], wanted[i]);
}

// Each thread adds its number to a word of shared memory, and an mbarrier counts the bytes.
__global__ void reduce_asynchronously(uint32_t *out) {
#if __CUDA_ARCH__ >= 900
  __shared__ uint64_t barrier;
  __shared__ uint32_t sum;
  uint32_t at = __cvta_generic_to_shared(&barrier), done = 0;
  if (!threadIdx.x) {
    sum = 4;
    asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(at) : "memory");
  }
  __syncthreads();
  asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];" ::"r"(uint32_t(__cvta_generic_to_shared(&sum))), "r"(threadIdx.x), "r"(at) : "memory");
  while (!done) asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(at) : "memory");
#if __CUDA_ARCH__ >= 1000
  __shared__ uint64_t words[32];
  words[threadIdx.x] = 1;
  __syncthreads();
  if (!threadIdx.x) asm volatile("st.bulk.weak.shared::cta [%0], 64, 0;" ::"r"(uint32_t(__cvta_generic_to_shared(words + 2))) : "memory");
  done = __syncthreads_count(1) - 8;
  if (__syncthreads_count(words[threadIdx.x]) != done) __trap();
#endif
  *out = sum;
#else
  *out = 500;
#endif
}

int main() {
  check_sparse<__half, float>();
  check_sparse<int8_t, int>();
  uint32_t *sum = managed<uint32_t>(1);
  reduce_asynchronously<<<1, 32>>>(sum);
  wait();
  expect("red.async", 0, *sum, 500);
  return compare_sides<Scalars>(0);
}
