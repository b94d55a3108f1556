// Shared memory, L1, L2 and DRAM: latency, bandwidth and atomics. All data is zero, so adding what was loaded
// to the next address makes a chain without any set-up.
#include "probe.cuh"

namespace {

constexpr int UNROLL = 16;

#define ACCESS(Name, BYTES, text) \
  struct Name { \
    enum { bytes = BYTES }; \
    template <class Address> static __device__ uint32_t at(Address address) { \
      uint32_t value = 0; \
      if constexpr (sizeof(Address) == 4) \
        asm volatile("{.reg .b32 a, b, c; " text "}" : "+r"(value) : "r"(address) : "memory"); \
      else \
        asm volatile("{.reg .b32 a, b, c; " text "}" : "+r"(value) : "l"(address) : "memory"); \
      return value; \
    } \
  }
#define FOLD " lop3.b32 %0, %0, a, b, 0xfe; or.b32 %0, %0, c;"

ACCESS(Lds32, 4, "ld.volatile.shared.b32 %0, [%1];");
ACCESS(Lds128, 16, "ld.volatile.shared.v4.b32 {%0,a,b,c}, [%1];");
ACCESS(Ldsm, 16, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,a,b,c}, [%1];");
ACCESS(Sts32, 4, "st.volatile.shared.b32 [%1], %0;");
ACCESS(Sts128, 16, "st.volatile.shared.v4.b32 [%1], {%0,%0,%0,%0};");
ACCESS(Atoms, 4, "atom.shared.add.u32 %0, [%1], %0;");
ACCESS(Cached32, 4, "ld.global.ca.b32 %0, [%1];");
ACCESS(Cached128, 16, "ld.global.ca.v4.b32 {%0,a,b,c}, [%1];" FOLD);
ACCESS(Bypass32, 4, "ld.global.cg.b32 %0, [%1];");
ACCESS(Bypass128, 16, "ld.global.cg.v4.b32 {%0,a,b,c}, [%1];" FOLD);
ACCESS(Store32, 4, "st.global.b32 [%1], %0;");
ACCESS(Store128, 16, "st.global.v4.b32 [%1], {%0,%0,%0,%0};");
ACCESS(Copy128, 16, "ld.global.v4.b32 {%0,a,b,c}, [%1]; st.global.v4.b32 [%1+0x7000000], {%0,a,b,c};");
ACCESS(Atomic, 4, "atom.global.add.u32 %0, [%1], %0;");
ACCESS(Reduce, 4, "red.global.add.f32 [%1], 0f00000000;");
ACCESS(Fence, 4, "st.global.b32 [%1], %0; fence.acq_rel.gpu;");

template <class Access, int LANE_STRIDE, bool CHAINED> __global__ void __launch_bounds__(1024) on_shared(char *data, int count) {
  Stopwatch stopwatch(data);
  __shared__ int4 tile[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x)
    tile[i] = {};
  __syncthreads();
  uint32_t address = shared_address(tile) + threadIdx.x % 32 * LANE_STRIDE + threadIdx.x / 32 * 128;
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    uint32_t sum = 0;
#pragma unroll
    for (int j = 0; j < UNROLL; j++)
      (CHAINED ? address : sum) += Access::at(address + j * 512);
    address += sum;
  }
  keep(data, address);
}

template <class Access, int LANE_STRIDE> void add_shared(Probes &probes, const std::string &name, bool returns = true) {
  if (returns)
    add(probes, name + "_latency", "access", on_shared<Access, LANE_STRIDE, true>, {1, 32}, 100, UNROLL);
  add(probes, name + "_rate", "access on an SM", on_shared<Access, LANE_STRIDE, false>, {1, 1024}, 40, UNROLL * 32);
  add(probes, name + "_one_warp_rate", "access", on_shared<Access, LANE_STRIDE, false>, {1, 32}, 100, UNROLL);
}

// The threads lie LANE_STRIDE apart (those of all CTAs, unless SHARED), and each step moves them all on by their
// span or by MIN_STEP, round a window of 2^WINDOW_BITS bytes. BATCH accesses of a thread are in flight at once.
template <class Access, int LANE_STRIDE, int WINDOW_BITS, int BATCH, int MIN_STEP = 0, bool SHARED = false>
__global__ void __launch_bounds__(1024, 2) on_global(char *data, int count) {
  uint32_t offset = (threadIdx.x + (SHARED ? 0 : blockIdx.x * blockDim.x)) * LANE_STRIDE;
  uint32_t step = max(blockDim.x * (SHARED ? 1 : gridDim.x) * LANE_STRIDE, MIN_STEP);
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    uint32_t sum = 0;
#pragma unroll
    for (int j = 0; j < BATCH; j++, offset += step)
      sum |= Access::at(data + (offset & ((1U << WINDOW_BITS) - 1)));
    offset += sum;
  }
  keep(data + 4, offset + 1 == 0 ? 12345 : 0);
}

template <class Access, int WINDOW_BITS, int BATCH = 4, bool SHARED = false>
void add_bandwidth(Probes &probes, const std::string &name, Shape shape, double megabytes) {
  double bytes = double(shape.ctas) * shape.threads * Access::bytes * BATCH;
  add(probes, name, "KiB", on_global<Access, Access::bytes, WINDOW_BITS, BATCH, 0, SHARED>, shape,
      int(megabytes * (1 << 20) / bytes) + 1, bytes / 1024);
}

void add_l1(Probes &probes) {
  add(probes, "l1_latency", "access", on_global<Cached32, 4, 13, 1>, {1, 32}, 1000, 1);
  add(probes, "l1_wide_latency", "access", on_global<Cached128, 16, 13, 1>, {1, 32}, 1000, 1);
  add(probes, "l1_scattered_latency", "access", on_global<Cached32, 132, 14, 1>, {1, 32}, 1000, 1);
  add(probes, "l1_rate", "access on an SM", on_global<Cached32, 4, 15, 8>, {1, 1024}, 100, 8 * 32);
  add(probes, "l1_one_warp_rate", "access", on_global<Cached128, 16, 15, 4>, {1, 32}, 400, 4);
  add(probes, "l1_wide_rate", "access on an SM", on_global<Cached128, 16, 16, 4>, {1, 1024}, 100, 4 * 32);
  add(probes, "l1_scattered_rate", "access on an SM", on_global<Cached32, 132, 15, 8>, {1, 1024}, 20, 8 * 32);
  add(probes, "l1_one_bank_rate", "access on an SM", on_global<Cached32, 128, 15, 8, 4224>, {1, 1024}, 10, 8 * 32);
}

void add_l2(Probes &probes, int sms) {
  add(probes, "l2_near_latency", "access", on_global<Bypass32, 0, 20, 1, 4224>, {1, 1}, 500, 1);
  add(probes, "l2_miss_l1_latency", "access", on_global<Cached32, 4, 22, 1, 4224>, {1, 32}, 400, 1);
  add(probes, "l2_wide_latency", "access", on_global<Bypass128, 16, 20, 1, 4608>, {1, 32}, 500, 1);
  add(probes, "l2_scattered_latency", "access", on_global<Bypass32, 4224, 21, 1>, {1, 32}, 300, 1);
  // An atomic goes to the line's home, which is in the far partition half of the time.
  add(probes, "l2_home_latency", "access", on_global<Atomic, 4, 20, 1, 4224>, {1, 1}, 500, 1);
  add(probes, "fence_latency", "access", on_global<Fence, 4, 20, 1, 4224>, {1, 32}, 200, 1);
  add_bandwidth<Bypass128, 21>(probes, "sm_read_bandwidth", {1, 1024}, 4);
  add_bandwidth<Store128, 21>(probes, "sm_write_bandwidth", {1, 1024}, 2);
  add(probes, "sm_scattered_read_rate", "access on an SM", on_global<Bypass32, 160, 21, 8>, {1, 1024}, 10, 8 * 32);
  add(probes, "sm_scattered_write_rate", "access on an SM", on_global<Store32, 160, 21, 8>, {1, 1024}, 10, 8 * 32);
  add_bandwidth<Bypass128, 23>(probes, "l2_read_bandwidth", {2 * sms, 1024}, 64);
  add_bandwidth<Bypass128, 23, 4, true>(probes, "l2_shared_read_bandwidth", {2 * sms, 1024}, 64);
  add_bandwidth<Store128, 23>(probes, "l2_write_bandwidth", {2 * sms, 1024}, 48);
  add(probes, "l2_scattered_read_rate", "access", on_global<Bypass32, 160, 23, 2>, {sms, 1024}, 4, 2 * 32 * sms);
  add(probes, "l2_scattered_write_rate", "access", on_global<Store32, 160, 23, 2>, {sms, 1024}, 3, 2 * 32 * sms);
  add(probes, "l2_loaded_latency", "access", on_global<Bypass32, 4, 23, 1>, {sms, 1024}, 60, 1);
  add(probes, "atomic_one_word_rate", "access", on_global<Reduce, 0, 2, 1>, {sms, 1}, 100, sms);
  add(probes, "atomic_one_word_warp_rate", "access", on_global<Reduce, 0, 2, 1>, {sms, 32}, 10, sms);
  add(probes, "atomic_one_line_rate", "access", on_global<Reduce, 4, 7, 1>, {sms, 32}, 50, sms);
  add(probes, "atomic_eight_lines_rate", "access", on_global<Reduce, 4, 10, 1>, {sms, 256}, 20, 8 * sms);
  add(probes, "atomic_spread_rate", "access", on_global<Reduce, 4, 22, 1>, {sms, 1024}, 30, 32 * sms);
}

void add_dram(Probes &probes, int sms) {
  auto fresh = [](int ctas, int threads) { return Shape{ctas, threads, 0, 1, true}; };
  // One thread would leave its lines in L2 for the next launch, so a stream of loads pushes them out first.
  probes.push_back({"dram_latency", "access", 500, 1, [=](const Launch &launch) {
                      start(on_global<Bypass128, 16, 28, 4>, fresh(256, 1024), {5, nullptr, launch.fresh + (32 << 20), launch.stream});
                      start(on_global<Bypass32, 0, 25, 1, 8320>, fresh(1, 1), launch);
                    }});
  for (int warps : {8, 32, 64})
    add(probes, "dram_latency_" + std::to_string(warps) + "_warps", "access", on_global<Cached32, 4, 28, 1>,
        fresh(sms * (warps > 32 ? 2 : 1), warps > 32 ? 1024 : 32 * warps), 1024 / warps, 1);
  add_bandwidth<Bypass128, 28>(probes, "dram_read_bandwidth", fresh(2 * sms, 1024), 64);
  add_bandwidth<Store128, 28>(probes, "dram_write_bandwidth", fresh(2 * sms, 1024), 64);
  add_bandwidth<Copy128, 28, 1>(probes, "dram_copy_bandwidth", fresh(2 * sms, 1024), 48);
  add(probes, "dram_scattered_read_rate", "access", on_global<Bypass32, 288, 28, 1>, fresh(sms, 1024), 3, 32 * sms);
}

} // namespace

void add_memory(Probes &probes, const cudaDeviceProp &device) {
  add_shared<Lds32, 4>(probes, "shared");
  add_shared<Lds32, 8>(probes, "shared_2_way");
  add_shared<Lds32, 128>(probes, "shared_32_way");
  add_shared<Lds128, 16>(probes, "shared_wide");
  add_shared<Lds128, 0>(probes, "shared_wide_broadcast");
  add_shared<Ldsm, 16>(probes, "ldsm");
  add_shared<Atoms, 4>(probes, "shared_atomic");
  add_shared<Sts32, 4>(probes, "shared_store", false);
  add_shared<Sts128, 16>(probes, "shared_wide_store", false);
  add_l1(probes);
  add_l2(probes, device.multiProcessorCount);
  if (device.major >= 9) // a cluster's CTAs are all in one GPC
    add_bandwidth<Bypass128, 22>(probes, "eight_sms_read_bandwidth", {8, 1024, 90 << 10, 8}, 16);
  add_dram(probes, device.multiProcessorCount);
}
