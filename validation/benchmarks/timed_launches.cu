// Linked into a program with --wrap, this repeats each launch for a while and prints what one takes: seconds of CPU
// time and of the clock. The first, which pays for disassembly and for touching memory, is not counted.
#include <cstdio>
#include <ctime>
#include <cuda_runtime.h>

static double now(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

template <class F> static cudaError_t repeat(F launch) {
  cudaError_t status = launch();
  cudaDeviceSynchronize();
  double cpu = now(CLOCK_PROCESS_CPUTIME_ID), wall = now(CLOCK_MONOTONIC);
  int count = 0;
  for (; !count || (count < 200 && now(CLOCK_MONOTONIC) - wall < 0.3); count++) launch(), cudaDeviceSynchronize();
  printf("launch %g %g\n", (now(CLOCK_PROCESS_CPUTIME_ID) - cpu) / count, (now(CLOCK_MONOTONIC) - wall) / count);
  return status;
}

extern "C" {
cudaError_t __real___cudaLaunchKernel(void *, dim3, dim3, void **, size_t, cudaStream_t);
cudaError_t __real_cudaLaunchKernelExC(const cudaLaunchConfig_t *, const void *, void **);

cudaError_t __wrap___cudaLaunchKernel(void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
  return repeat([&] { return __real___cudaLaunchKernel(kernel, grid, block, arguments, shared, stream); });
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **arguments) {
  return repeat([&] { return __real_cudaLaunchKernelExC(config, kernel, arguments); });
}
}
