// Latency and rate of each mma.sync and wgmma shape, on one SM so that the clock stays up.
#include "probe.cuh"

namespace {

constexpr int UNROLL = 8;

#define MMA(Name, Type, constraint, text) \
  struct Name { \
    using Accumulator = Type; \
    static __device__ void step(Type (&c)[4], const int (&a)[4]) { \
      asm volatile(text \
                   : "+" constraint(c[0]), "+" constraint(c[1]), "+" constraint(c[2]), "+" constraint(c[3]) \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3])); \
    } \
  }
#define C4 " {%0,%1,%2,%3}"
#define A4 " {%4,%5,%6,%7}"

MMA(F16K16, float, "f", "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" C4 "," A4 ", {%4,%5}," C4 ";");
MMA(F16K8, float, "f", "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32" C4 ", {%4,%5}, {%6}," C4 ";");
MMA(HalfK16, int, "r", "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}," A4 ", {%4,%5}, {%0,%1};");
MMA(Tf32K8, float, "f", "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32" C4 "," A4 ", {%4,%5}," C4 ";");
MMA(S8K32, int, "r", "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32" C4 "," A4 ", {%4,%5}," C4 ";");
MMA(S8K16, int, "r", "mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32" C4 ", {%4,%5}, {%6}," C4 ";");
MMA(S8M8, int, "r", "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%4}, {%5}, {%0,%1};");
MMA(SparseF16, float, "f",
    "{.reg .b32 metadata; or.b32 metadata, %4, 0x44444444;"
    "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32" C4 "," A4 "," A4 "," C4
    ", metadata, 0;}");

template <class Mma, int CHAINS> __global__ void mma_chains(char *data, int count) {
  Stopwatch stopwatch(data);
  const int *zeros = reinterpret_cast<int *>(data) + threadIdx.x;
  int operands[4] = {zeros[0], zeros[1], zeros[2], zeros[3]};
  typename Mma::Accumulator sums[CHAINS][4];
  for (int i = 0; i < CHAINS * 4; i++)
    sums[i / 4][i % 4] = zeros[4 + i];
#pragma unroll 1
  for (int i = 0; i < count; i++)
#pragma unroll
    for (int j = 0; j < UNROLL * CHAINS; j++)
      Mma::step(sums[j % CHAINS], operands);
  for (auto &sum : sums)
    keep(data, sum[0] + sum[1] + sum[2] + sum[3]);
}

template <class Mma> void add_mma(Probes &probes, const std::string &name) {
  add(probes, "mma_" + name + "_latency", "instruction", mma_chains<Mma, 1>, {1, 32}, 200, UNROLL);
  add(probes, "mma_" + name + "_rate", "instruction on an SM", mma_chains<Mma, 8>, {1, 256}, 60, UNROLL * 8 * 8);
}

// The accumulators are PTX registers that the statements name, which spares listing 128 operands.
#define EIGHT(prefix) prefix "0," prefix "1," prefix "2," prefix "3," prefix "4," prefix "5," prefix "6," prefix "7"
#define D16 EIGHT("sum1")
#define D64 D16 "," EIGHT("sum2") "," EIGHT("sum3") "," EIGHT("sum4")
#define D128 D64 "," EIGHT("sum5") "," EIGHT("sum6") "," EIGHT("sum7") "," EIGHT("sum8")
#define D256 \
  D128 "," EIGHT("sum9") "," EIGHT("sum10") "," EIGHT("sum11") "," EIGHT("sum12") "," EIGHT("sum13") "," EIGHT( \
      "sum14") "," EIGHT("sum15") "," EIGHT("sum16")
#define WGMMA(Name, text) \
  struct Name { \
    static __device__ void step(uint64_t descriptor, int a) { \
      asm volatile("wgmma.mma_async.sync.aligned." text ::"l"(descriptor), "r"(a)); \
    } \
  }

WGMMA(N16, "m64n16k16.f32.bf16.bf16 {" D16 "}, %0, %0, 1, 1, 1, 0, 0;");
WGMMA(N64, "m64n64k16.f32.bf16.bf16 {" D64 "}, %0, %0, 1, 1, 1, 0, 0;");
WGMMA(N128, "m64n128k16.f32.bf16.bf16 {" D128 "}, %0, %0, 1, 1, 1, 0, 0;");
WGMMA(N256, "m64n256k16.f32.bf16.bf16 {" D256 "}, %0, %0, 1, 1, 1, 0, 0;");
WGMMA(N64Registers, "m64n64k16.f32.bf16.bf16 {" D64 "}, {%1,%1,%1,%1}, %0, 1, 1, 1, 0;");
WGMMA(N256Fp8, "m64n256k32.f32.e4m3.e4m3 {" D256 "}, %0, %0, 1, 1, 1;");
WGMMA(N256Tf32, "m64n256k8.f32.tf32.tf32 {" D256 "}, %0, %0, 1, 1, 1;");

template <class Wgmma, int BATCH> __global__ void wgmma_batches(char *data, int count) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  Stopwatch stopwatch(data);
  __shared__ __align__(1024) int4 tile[2048];
  for (int i = threadIdx.x; i < 2048; i += blockDim.x)
    tile[i] = {};
  __syncthreads();
  // Rows of 128 bytes, swizzled, in groups of eight.
  uint64_t descriptor = shared_address(tile) >> 4 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
  int a = reinterpret_cast<int *>(data)[threadIdx.x];
  asm volatile(".reg .f32 sum<168>;");
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
    for (int j = 0; j < BATCH; j++)
      Wgmma::step(descriptor, a);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
  }
  float sum;
  asm volatile("mov.f32 %0, sum10;" : "=f"(sum));
  keep(data, sum);
#endif
}

template <class Wgmma> void add_wgmma(Probes &probes, const std::string &name) {
  add(probes, "wgmma_" + name + "_latency", "instruction", wgmma_batches<Wgmma, 1>, {1, 128}, 300, 1);
  add(probes, "wgmma_" + name + "_rate", "instruction on an SM", wgmma_batches<Wgmma, 8>, {1, 256}, 50, 16);
}

} // namespace

void add_tensor(Probes &probes, const cudaDeviceProp &device) {
  add_mma<F16K16>(probes, "f16_k16");
  add_mma<F16K8>(probes, "f16_k8");
  add_mma<HalfK16>(probes, "f16_half_k16");
  add_mma<Tf32K8>(probes, "tf32_k8");
  add_mma<S8K32>(probes, "s8_k32");
  add_mma<S8K16>(probes, "s8_k16");
  add_mma<S8M8>(probes, "s8_m8");
  add_mma<SparseF16>(probes, "f16_sparse_k32");
  if (device.major != 9)
    return;
  add_wgmma<N16>(probes, "n16");
  add_wgmma<N64>(probes, "n64");
  add_wgmma<N128>(probes, "n128");
  add_wgmma<N256>(probes, "n256");
  add_wgmma<N64Registers>(probes, "n64_a_in_registers");
  add_wgmma<N256Fp8>(probes, "n256_fp8");
  add_wgmma<N256Tf32>(probes, "n256_tf32");
}
