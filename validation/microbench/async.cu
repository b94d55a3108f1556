// LDGSTS, TMA, mbarriers and clusters.
#include "probe.cuh"

namespace {

constexpr uint32_t WINDOW = 8 << 20;
constexpr int BUFFER_BYTES = 64 << 10;

// Each thread keeps PENDING groups of BATCH copies in flight.
template <int BATCH, int PENDING> __global__ void ldgsts(char *data, int count) {
  extern __shared__ __align__(128) char buffer[];
  uint32_t offset = (blockIdx.x * blockDim.x + threadIdx.x) * 16, step = gridDim.x * blockDim.x * 16;
#pragma unroll 1
  for (int i = 0; i < count; i++) {
#pragma unroll
    for (int j = 0; j < BATCH; j++, offset += step)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(buffer) + (j * blockDim.x + threadIdx.x) * 16),
                   "l"(data + offset % WINDOW));
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(PENDING));
  }
  asm volatile("cp.async.wait_all;");
}

#if __CUDA_ARCH__ >= 900
__device__ void init(uint64_t *mbarrier) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(shared_address(mbarrier)));
}

__device__ void wait(uint64_t *mbarrier, int parity) {
  asm volatile("{.reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra again;}" ::"r"(
                   shared_address(mbarrier)),
               "r"(parity & 1));
}
#endif

template <int BYTES, int STAGES> __global__ void tma_load(char *data, int count) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ __align__(128) char buffer[];
  __shared__ uint64_t full[STAGES];
  for (uint64_t &mbarrier : full)
    init(&mbarrier);
#pragma unroll 1
  for (uint32_t i = 0; i < count + STAGES; i++) {
    uint32_t stage = i % STAGES;
    if (i >= STAGES)
      wait(&full[stage], i / STAGES - 1);
    if (i < count)
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%2], %3;"
                   "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %3, [%2];" ::"r"(
                       shared_address(buffer) + stage * BYTES),
                   "l"(data + (i * gridDim.x + blockIdx.x) * BYTES % WINDOW), "r"(shared_address(&full[stage])), "n"(BYTES));
  }
#endif
}

template <int BYTES, int PENDING> __global__ void tma_store(char *data, int count) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ __align__(128) char buffer[];
#pragma unroll 1
  for (uint32_t i = 0; i < count; i++) // beyond the window, since what it stores need not be zero
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
                 "cp.async.bulk.wait_group.read %3;" ::"l"(data + 4 * WINDOW + (i * gridDim.x + blockIdx.x) * BYTES % WINDOW),
                 "r"(shared_address(buffer)), "n"(BYTES), "n"(PENDING));
  asm volatile("cp.async.bulk.wait_group.read 0;");
#endif
}

// Two warps wake each other in turn.
__global__ void ping_pong(char *, int count) {
#if __CUDA_ARCH__ >= 900
  __shared__ uint64_t turns[2];
  int warp = threadIdx.x / 32;
  if (threadIdx.x % 32 == 0)
    init(&turns[warp]);
  __syncthreads();
#pragma unroll 1
  for (int i = 0; i < count && threadIdx.x % 32 == 0; i++) {
    wait(&turns[warp], i + 1 - warp);
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&turns[1 - warp])));
  }
#endif
}

__global__ void cluster_barriers(char *, int count) {
#if __CUDA_ARCH__ >= 900
#pragma unroll 1
  for (int i = 0; i < count; i++)
    asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;");
#endif
}

__global__ void peer_loads(char *data, int count) {
#if __CUDA_ARCH__ >= 900
  __shared__ uint32_t zero;
  zero = 0;
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, 1;" : "=r"(address) : "r"(shared_address(&zero)));
#pragma unroll 1
  for (int i = 0; i < count && blockIdx.x == 0; i++)
    asm volatile("{.reg .b32 value; ld.shared::cluster.b32 value, [%0]; add.u32 %0, %0, value;}" : "+r"(address));
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  keep(data, address);
#endif
}

} // namespace

void add_async(Probes &probes, const cudaDeviceProp &device) {
  int sms = device.multiProcessorCount;
  add(probes, "ldgsts_latency", "copy", ldgsts<1, 0>, {1, 32, BUFFER_BYTES}, 300, 1);
  add(probes, "ldgsts_bandwidth", "KiB", ldgsts<4, 3>, {1, 256, BUFFER_BYTES}, 200, 16);
  add(probes, "ldgsts_one_warp_bandwidth", "KiB", ldgsts<8, 7>, {1, 32, BUFFER_BYTES}, 300, 4);
  if (device.major < 9)
    return;
  add(probes, "tma_latency", "copy", tma_load<128, 1>, {1, 1, BUFFER_BYTES}, 200, 1);
  add(probes, "tma_16k_latency", "copy", tma_load<16384, 1>, {1, 1, BUFFER_BYTES}, 100, 1);
  add(probes, "tma_rate", "copy", tma_load<128, 16>, {1, 1, BUFFER_BYTES}, 600, 1);
  add(probes, "tma_bandwidth", "KiB", tma_load<16384, 4>, {1, 1, BUFFER_BYTES}, 200, 16);
  add(probes, "tma_all_sms_bandwidth", "KiB", tma_load<16384, 4>, {sms, 1, BUFFER_BYTES}, 40, 16 * sms);
  add(probes, "tma_store_latency", "copy", tma_store<128, 0>, {1, 1, BUFFER_BYTES}, 300, 1);
  add(probes, "tma_store_8k_latency", "copy", tma_store<8192, 0>, {1, 1, BUFFER_BYTES}, 200, 1);
  add(probes, "tma_store_bandwidth", "KiB", tma_store<16384, 3>, {1, 1, BUFFER_BYTES}, 100, 16);
  add(probes, "mbarrier_latency", "wake-up", ping_pong, {1, 64}, 400, 2);
  add(probes, "cluster_barrier_latency", "barrier", cluster_barriers, {2, 32, 0, 2}, 300, 1);
  add(probes, "peer_shared_latency", "access", peer_loads, {2, 32, 0, 2}, 300, 1);
}
