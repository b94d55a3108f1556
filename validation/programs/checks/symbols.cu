// __constant__, __device__ and __managed__ variables, streams, events, a graph, printf and device malloc.
#include "check.cuh"

__constant__ int weights[8];
__device__ int table[4] = {5, 6, 7, 8};
__device__ int *chosen = &table[2];
__managed__ int total;

__global__ void work(int *out) {
  int *scratch = (int *)malloc(sizeof(int));
  *(volatile int *)scratch = weights[threadIdx.x] * *chosen;
  out[threadIdx.x] = *(volatile int *)scratch;
  free(scratch);
  atomicAdd(&total, table[threadIdx.x % 4]);
  if (threadIdx.x == 3) printf("%s %d %.2f %llx\n", "lane", threadIdx.x, 1.5, 1ULL << 40);
}

int main() {
  int host[8] = {1, 2, 3, 4, 5, 6, 7, 8}, *out = managed<int>(8);
  cudaStream_t stream;
  cudaEvent_t event;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaEventCreate(&event));
  CHECK(cudaMemcpyToSymbol(weights, host, sizeof host));
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemsetAsync(out, 1, 8 * sizeof(int), stream));
  work<<<1, 8, 0, stream>>>(out);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < 2; i++) CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaEventRecord(event, stream));
  CHECK(cudaEventSynchronize(event));
  for (int i = 0; i < 8; i++) expect("out", i, out[i], 7 * host[i]);
  expect("total", 0, total, 104);
}
