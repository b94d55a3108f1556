// Uses CUDA's runtime and driver as programs do: api CASE. A failed expectation is named, and the status is 1.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <initializer_list>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) EXPECT((call) == 0)

__device__ int counter = 7;
extern "C" __global__ void add(int *values, int term) { values[threadIdx.x] += term; }
extern "C" __global__ void spin(int *values, int rounds) {
  float x = values[0];
  for (int i = 0; i < rounds; i++) x = x * 1.0001f + 1;
  if (x < 0) *values = 0;
}
// Spins, lets its dependent start, waits for its predecessor, and spins again.
extern "C" __global__ void overlapped(int *values, int before, int after) {
  float x = 0;
  for (int i = 0; i < before; i++) x = x * 1.0001f + 1;
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;\n griddepcontrol.wait;" : "+f"(x)::"memory");
#endif
  for (int i = 0; i < after; i++) x = x * 1.0001f + 1;
  if (x < 0) *values = 0;
}

static const char PTX[] = ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 seed = 5;\n"
                          ".entry fill(.param .u64 to) { .reg .u64 a; .reg .u32 v; ld.param.u64 a, [to];"
                          " ld.global.u32 v, [seed]; st.global.u32 [a], v; ret; }\n";
static int *values;

static int first(const void *address = values) {
  int value = 0;
  OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static cudaStream_t stream(unsigned flags, int priority = 0) {
  cudaStream_t made;
  OK(cudaStreamCreateWithPriority(&made, flags, priority));
  return made;
}

static void graphs() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t fill, kernel;
  int term = 100;
  void *arguments[] = {&values, &term};
  cudaKernelNodeParams launch = {(void *)add, 1, 32, 0, arguments};
  cudaMemsetParams ones = {values, 0, 1, 4, 32, 1};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &ones));
  OK(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, 0));
  EXPECT(first() == 101);
  term = 5;
  OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
  OK(cudaGraphLaunch(executable, 0));
  EXPECT(first() == 6);
  OK(cudaGraphAddDependencies(graph, &kernel, &fill, nullptr, 1));
  EXPECT(cudaGraphInstantiate(&executable, graph) == cudaErrorInvalidValue);

  // A capture takes the streams that join it, and no other.
  cudaStream_t origin = stream(cudaStreamNonBlocking), joined = stream(cudaStreamNonBlocking);
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  add<<<1, 32, 0, joined>>>(values, 1);
  OK(cudaEventRecord(event, origin));
  OK(cudaStreamWaitEvent(joined, event));
  add<<<1, 32, 0, joined>>>(values, 10);
  add<<<1, 32, 0, origin>>>(values, 20);
  OK(cudaEventRecord(event, joined));
  OK(cudaStreamWaitEvent(origin, event));
  OK(cudaStreamEndCapture(origin, &graph));
  EXPECT(first() == 7);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, origin));
  OK(cudaStreamSynchronize(origin));
  EXPECT(first() == 37);
}

static void driver() {
  CUmodule module;
  CUfunction fill;
  CUdeviceptr base, seed;
  CUmemGenericAllocationHandle pages;
  CUmemAllocationProp wanted = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE}};
  const size_t size = 2 << 20;
  OK(cuMemAddressReserve(&base, 2 * size, 0, 0, 0));
  OK(cuMemCreate(&pages, size, &wanted, 0));
  OK(cuMemMap(base, size, 0, pages, 0));
  OK(cuMemMap(base + size, size, 0, pages, 0));
  CUmemAccessDesc access = {wanted.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  OK(cuMemSetAccess(base, 2 * size, &access, 1));
  OK(cuModuleLoadData(&module, PTX));
  EXPECT(cuModuleGetFunction(&fill, module, "absent") == CUDA_ERROR_NOT_FOUND);
  OK(cudaGetLastError());
  OK(cuModuleGetFunction(&fill, module, "fill"));
  OK(cuModuleGetGlobal(&seed, nullptr, module, "seed"));
  OK(cuMemsetD16(seed, 9, 1));
  void *arguments[] = {&base}, *found = nullptr;
  OK(cuLaunchKernel(fill, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  EXPECT(first((void *)(base + size)) == 9);
  OK(cuMemUnmap(base, 2 * size));
  OK(cuMemRelease(pages));
  OK(cuGetProcAddress("cuMemAlloc", &found, CUDA_VERSION, 0, nullptr));
  EXPECT(found == (void *)cuMemAlloc);
  const char *name = nullptr;
  EXPECT(!cuGetErrorName(CUDA_ERROR_NOT_READY, &name) && !strcmp(name, "CUDA_ERROR_NOT_READY"));

  CUtensorMap map;
  for (cuuint32_t width : {32, 64, 2}) {
    cuuint64_t sizes[] = {64, 64}, strides[] = {256};
    cuuint32_t box[] = {width, 8}, steps[] = {1, 1};
    CUresult status = cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, values, sizes, strides, box, steps,
                                             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                             CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    EXPECT(status == (width == 32 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE));
  }
}

static void state() {
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  EXPECT(properties.multiProcessorCount == 132 && properties.l2CacheSize == 50 << 20 && !properties.integrated);
  EXPECT(properties.sharedMemPerBlockOptin == 227 << 10 && properties.clusterLaunch);

  void *large;
  pthread_t other;
  EXPECT(cudaMalloc(&large, properties.totalGlobalMem) == cudaErrorMemoryAllocation);
  pthread_create(&other, nullptr, [](void *) { return (void *)cudaPeekAtLastError(); }, nullptr);
  pthread_join(other, &large);
  EXPECT(!large && cudaGetLastError() == cudaErrorMemoryAllocation && !cudaGetLastError());

  EXPECT(cudaMemset(nullptr, 0, 4) == cudaErrorInvalidValue);

  int ctas = 0;
  OK(cudaFuncSetAttribute(add, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&ctas, add, 32, 15 << 10));
  EXPECT(ctas == 4); // 16 KiB each, of 64

  size_t available, total;
  OK(cudaMemcpyToSymbol(counter, &ctas, sizeof ctas));
  OK(cudaDeviceReset());
  OK(cudaMemGetInfo(&available, &total));
  OK(cudaMemcpyFromSymbol(&ctas, counter, sizeof ctas));
  EXPECT(available == total && ctas == 7);
}

// The test tells these launches apart by their numbers.
static void order() {
  cudaStream_t blocking = stream(0), apart = stream(cudaStreamNonBlocking), waiting = stream(cudaStreamNonBlocking);
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  spin<<<1, 32>>>(values, 4000);
  OK(cudaEventRecord(event, 0));
  EXPECT(cudaStreamQuery(0) == cudaErrorNotReady);
  spin<<<1, 32, 0, apart>>>(values, 1);
  spin<<<1, 32, 0, blocking>>>(values, 4000);
  OK(cudaStreamWaitEvent(waiting, event));
  spin<<<1, 32, 0, waiting>>>(values, 1);
  spin<<<1, 32>>>(values, 1);
}

static void priority() {
  int least, greatest;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  spin<<<80, 1024, 0, stream(cudaStreamNonBlocking, least)>>>(values, 100);
  spin<<<1, 1024, 0, stream(cudaStreamNonBlocking, greatest)>>>(values, 100);
}

static void dependent() {
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {1, 32, 0, 0, &early, 1};
  overlapped<<<1, 32>>>(values, 0, 8000);
  OK(cudaLaunchKernelEx(&config, overlapped, values, 4000, 2000));
}

static void profiled() {
  add<<<1, 32>>>(values, 1);
  OK(cudaProfilerStart());
  nvtxRangePushA("outer");
  spin<<<1, 32>>>(values, 1);
  nvtxRangePop();
  OK(cudaProfilerStop());
  add<<<1, 32>>>(values, 1);
  printf("sum %d\n", first());
}

static void forks() {
  add<<<1, 32>>>(values, 1);
  if (!fork()) exit(0);
  wait(nullptr);
  add<<<1, 32>>>(values, 1);
}

static void endless() {
  add<<<1, 32>>>(values, 1);
  add<<<1, 32>>>(values, 1);
  printf("%d\n", getpid());
  fflush(stdout);
  pause();
}

static void large_cluster() {
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {16, 1, 1};
  cudaLaunchConfig_t config = {16, 32, 0, 0, &cluster, 1};
  cudaLaunchKernelEx(&config, add, values, 1);
}

// The device's buffer takes the place of the host's, and must not be timed as it was.
static void mapped() {
  int *host, *device;
  OK(cudaMallocHost(&host, 4096));
  spin<<<1, 32>>>(values, 1);
  spin<<<1, 32>>>(host, 1);
  OK(cudaFreeHost(host));
  OK(cudaMalloc(&device, 4096));
  spin<<<1, 32>>>(device, 1);
}

// Launches that differ in an address and in a member that they never read, and then one that does more.
struct Work { int *values, rounds; long unused[2]; };
extern "C" __global__ void work(Work given) {
  for (int i = 0; i < given.rounds; i++) given.values[threadIdx.x] += i;
}

static void waves() {
  for (int i = 0; i < 6; i++) work<<<400000, 128>>>({values + 128 * i, i < 5 ? 1 : 2, {i, i}});
}

int main(int count, char **arguments) {
#define CASE(name) if (!strcmp(arguments[i], #name)) name();
  for (int i = 1; i < count; i++) {
    OK(cudaMalloc(&values, 1 << 14));
    OK(cudaMemset(values, 0, 1 << 14));
    CASE(graphs) CASE(driver) CASE(state) CASE(order) CASE(priority) CASE(dependent) CASE(profiled) CASE(forks)
    CASE(endless) CASE(large_cluster) CASE(mapped) CASE(waves)
    cudaGetLastError();
  }
}
