// Programs long enough for `warpsim run --sample`: ./long_programs stream|stencil|uneven|iterate
#include "../validation/programs/common.cuh"

__global__ void stream(float *y, const float *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += 2 * x[i];
}

__global__ void stencil(float *out, const float *in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) / 4;
}

// Later CTAs have more to do.
__global__ void uneven(float *out) {
  float value = threadIdx.x;
  for (int i = 0; i < 8 * blockIdx.x / gridDim.x; i++)
    value = sqrtf(value + 1);
  out[blockIdx.x % 4096 * blockDim.x + threadIdx.x] = value;
}

int main(int argc, char **argv) {
  auto is = [&](const char *name) { return argc == 2 && !strcmp(argv[1], name); };
  const int count = 1 << 26;
  float *a = zeros<float>(count), *b = zeros<float>(count);
  if (is("stream")) {
    stream<<<count / 256, 256>>>(a, b);
  } else if (is("stencil")) {
    stencil<<<dim3(192, 768), dim3(32, 8)>>>(a, b, 6144);
  } else if (is("uneven")) {
    uneven<<<500000, 32>>>(a);
  } else if (is("iterate")) {
    for (int step = 0; step < 100; step++) {
      stencil<<<dim3(16, 64), dim3(32, 8)>>>(a, b, 512);
      stream<<<1024, 256>>>(b, a);
    }
  } else {
    return fprintf(stderr, "usage: long_programs stream|stencil|uneven|iterate\n"), 2;
  }
  return finish(a, 1024);
}
