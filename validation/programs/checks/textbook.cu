// What samples and courses do: host API calls, virtual functions, switch tables, the device heap, cuRAND, rarer atomics.
#include "check.cuh"
#include <cassert>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <curand_kernel.h>

struct Shape { __device__ virtual int area(int side) const = 0; };
struct Square : Shape { __device__ int area(int side) const override { return side * side; } };
struct Strip : Shape { __device__ int area(int side) const override { return 3 * side; } };
__device__ int twice(int x) { return 2 * x; }
__device__ int negated(int x) { return -x; }
__device__ int (*functions[])(int) = {twice, negated};
__managed__ int launches;

__host__ __device__ __noinline__ int step(int code, int x) {
  switch (code) {
  case 0: return x + 7;
  case 1: return x * x;
  case 2: return x / 3;
  case 3: return x ^ 85;
  case 4: return x % 5;
  case 5: return 1000 / (x + 1);
  case 6: return x << 3;
  case 7: return 9 - x;
  default: return 0;
  }
}

__global__ void dispatch(int *out, int (*chosen)(int), int code) {
  int i = threadIdx.x;
  Shape *shape = i % 3 ? (Shape *)new Square : new Strip;
  assert(shape);
  out[i] = shape->area(i) + functions[i % 2](i) + chosen(i) + step(i % 9, i) + step(code, i) + __isGlobal(out) + __isShared(shape) + __isLocal(shape);
  free(shape);
  if (!i) printf("%s %d %.2f %llx\n", "dispatch", launches++, 0.5f, 1ull << 40);
  __nanosleep(10);
  __threadfence_system();
}

struct Totals { double wide; float narrow; __half half; __nv_bfloat16 brain; __half2 halves; __nv_bfloat162 brains; long long least; unsigned long long bits, sum; unsigned ring; unsigned short swapped; };
__device__ void add_to(Totals *t, int i) {
  atomicAdd(&t->wide, 0.5), atomicAdd(&t->narrow, 2.f), atomicAdd(&t->half, __half(1.f)), atomicAdd(&t->brain, __nv_bfloat16(1.f));
  atomicAdd(&t->halves, __half2(1.f, 2.f)), atomicAdd(&t->brains, __nv_bfloat162(1.f, 2.f)), atomicMin(&t->least, -(1ll << 33) * i);
  atomicXor_block(&t->bits, 1ull << i), atomicAdd_system(&t->sum, 1ull << 31), atomicDec(&t->ring, 9), atomicCAS(&t->swapped, 0, 5);
}
__global__ void tally(Totals *totals) {
  __shared__ Totals local;
  if (!threadIdx.x) local = totals[1];
  __syncthreads();
  add_to(totals, threadIdx.x), add_to(&local, threadIdx.x);
  if (__syncthreads_count(threadIdx.x % 2) == 32 && __syncthreads_or(threadIdx.x == 5) && !threadIdx.x) totals[1] = local;
}

__global__ void sample(float *sums) {
  curandState state;
  curandStatePhilox4_32_10_t philox;
  curand_init(1234, threadIdx.x, 0, &state), curand_init(1234, threadIdx.x, 0, &philox);
  for (int i = 0; i < 64; i++) {
    float normal = curand_normal(&philox);
    atomicAdd(sums, curand_uniform(&state) / 4096), atomicAdd(sums + 1, normal * normal / 4096);
  }
}

__global__ void increment(cudaPitchedPtr volume, int rows) {
  int *cell = (int *)((char *)volume.ptr + (blockIdx.x * rows + threadIdx.y) * volume.pitch) + threadIdx.x;
  __stcs(cell, __ldcg(cell) + 1);
}

void copy_a_volume() {
  int host[2][3][5], back[2][3][5], priority = 1, *scratch;
  for (int i = 0; i < 30; i++) (&host[0][0][0])[i] = i;
  cudaStream_t stream;
  cudaMemPool_t pool;
  uint64_t threshold = 1 << 20;
  unsigned flags;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaStreamGetPriority(stream, &priority));
  CHECK(cudaGetDeviceFlags(&flags));
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  CHECK(cudaMallocFromPoolAsync(&scratch, sizeof host, pool, stream));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(host, 20, 5, 3), copy.extent = make_cudaExtent(20, 3, 2), copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMalloc3D(&copy.dstPtr, copy.extent));
  CHECK(cudaMemset3D(copy.dstPtr, 1, copy.extent));
  CHECK(cudaMemcpy3DAsync(&copy, stream));
  increment<<<2, dim3(5, 3), 0, stream>>>(copy.dstPtr, 3);
  CHECK(cudaMemcpy2DAsync(scratch, 20, copy.dstPtr.ptr, copy.dstPtr.pitch, 20, 6, cudaMemcpyDeviceToDevice, stream));
  CHECK(cudaMemcpyAsync(back, scratch, sizeof back, cudaMemcpyDefault, stream));
  CHECK(cudaFreeAsync(scratch, stream));
  wait();
  for (int i = 0; i < 30; i++) expect("volume", i, (&back[0][0][0])[i], i + 1 + priority);
}

int main() {
  int *out = managed<int>(64), (*chosen)(int);
  CHECK(cudaMemcpyFromSymbol(&chosen, functions, sizeof chosen));
  dispatch<<<1, 64>>>(out, chosen, 3);
  wait();
  for (int i = 0; i < 64; i++) expect("dispatch", i, out[i], (i % 3 ? i * i : 3 * i) + (i % 2 ? -i : 2 * i) + 2 * i + step(i % 9, i) + step(3, i) + launches);
  Totals *totals = managed<Totals>(2);
  float *sums = managed<float>(2);
  tally<<<1, 64>>>(totals);
  sample<<<1, 64>>>(sums);
  wait();
  for (int i = 0; i < 2; i++) {
    Totals t = totals[i];
    double found[] = {t.wide, t.narrow, float(t.half), float(t.brain), float(t.halves.y), float(t.brains.y), double(t.least >> 33), double(~t.bits), double(t.sum >> 31), double(t.ring), double(t.swapped)};
    double wanted[] = {32, 128, 64, 64, 128, 128, -63, 0, 64, 6, 5};
    for (int j = 0; j < 11; j++) expect(i ? "shared atomic" : "global atomic", j, found[j], wanted[j]);
  }
  expect("mean", 0, sums[0], 0.5, 0.02);
  expect("variance", 0, sums[1], 1, 0.08);
  copy_a_volume();
}
