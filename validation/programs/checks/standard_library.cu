// libcu++ and the newer cooperative groups: barriers, semaphores, atomic_ref, annotated pointers, partitions, scans.
#include "check.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/annotated_ptr>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/semaphore>
namespace cg = cooperative_groups;

const int THREADS = 128, RESULTS_EACH = 9;

__global__ void exchange(const int *in, int *out, float *largest) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ cuda::binary_semaphore<cuda::thread_scope_block> lock;
  using Latch = cuda::latch<cuda::thread_scope_block>;
  __shared__ alignas(Latch) char latch[sizeof(Latch)];
  __shared__ alignas(16) int first[THREADS], second[THREADS];
  __shared__ int guarded;
  cg::thread_block block = cg::this_thread_block();
  int i = block.thread_rank();
  if (!i) init(&barrier, THREADS), new (&lock) decltype(lock)(1), new (latch) Latch(THREADS), guarded = 0;
  block.sync();
  cuda::memcpy_async(block, first, in, cuda::aligned_size_t<16>(sizeof first), barrier);
  barrier.arrive_and_wait();
  cg::memcpy_async(block, second, in + 1, sizeof second);
  cg::wait(block);
  lock.acquire();
  guarded += i;
  lock.release();
  reinterpret_cast<Latch *>(latch)->arrive_and_wait();
  cuda::atomic_ref<float, cuda::thread_scope_device>(*largest).fetch_max(first[i]);
  cuda::annotated_ptr<const int, cuda::access_property::streaming> streamed(in);
  out += i * RESULTS_EACH;
  out[0] = first[THREADS - 1 - i] + second[i] + streamed[i];
  out[1] = guarded;
  out[2] = cg::reduce(cg::tiled_partition<64>(block), i, cg::plus<int>());
  out[3] = cg::reduce(cg::labeled_partition(cg::tiled_partition<32>(block), i % 4), float(i), cg::greater<float>());
  out[4] = cg::exclusive_scan(cg::tiled_partition<8>(block), 2);
  if (i % 2) out[5] = cg::inclusive_scan(cg::binary_partition(cg::coalesced_threads(), i % 32 < 16), 1);
  out[6] = __match_any_sync(~0u, (long long)(i / 16) << 40) >> 8 & 0x101;
  out[7] = __reduce_xor_sync(i % 32 < 3 ? 7 : ~7u, i % 32 < 3 ? 1 << i % 32 : 1);
  // Half of the threads leave the barrier, and the others go on using it.
  if (i >= THREADS / 2) return barrier.arrive_and_drop();
  for (int round = 0; round < 3; round++) {
    barrier.arrive_and_wait();
    int next = first[(i + 1) % (THREADS / 2)];
    barrier.arrive_and_wait();
    out[8] = first[i] = next;
  }
}

int main() {
  int *in = random_values<int>(THREADS + 1, 1, 999), *out = managed<int>(THREADS * RESULTS_EACH);
  float *largest = managed<float>(1);
  exchange<<<1, THREADS>>>(in, out, largest);
  wait();
  expect("largest", 0, *largest, *std::max_element(in, in + THREADS));
  for (int i = 0; i < THREADS; i++) {
    int wanted[] = {in[THREADS - 1 - i] + in[i + 1] + in[i], 8128, i < 64 ? 2016 : 6112, i / 32 * 32 + 28 + i % 4, i % 8 * 2, i % 2 * (i % 16 / 2 + 1), i % 32 < 16 ? 1 : 256, i % 32 < 3 ? 7 : 1,
      i < 64 ? in[(i + 3) % 64] : 0};
    for (int j = 0; j < RESULTS_EACH; j++) expect("result", j, out[i * RESULTS_EACH + j], wanted[j]);
  }
}
