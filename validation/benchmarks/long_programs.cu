// Programs long enough for `warpsim run --sample`, each of which could mislead a sampler in its own way.
#include "../programs/common.cuh"

__global__ void stream(float *y, const float *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += 2 * x[i];
}

// Each CTA finds its upper edge in L2, left there by an earlier one.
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

// Misses die away as the table comes into L2.
__global__ void gather(float *out, const float *table, unsigned entries) {
  unsigned group = (blockIdx.x * blockDim.x + threadIdx.x) / 8, hash = group * 2654435761u;
  float value = table[(hash ^ hash >> 15) * 2246822519u / 8 % (entries / 8) * 8 + threadIdx.x % 8];
  if (value != 0)
    out[group] = value;
}

// Rows of the Mandelbrot set: the work rises and falls along the grid.
__global__ void escape(float *out) {
  float real = 3.0f * threadIdx.x / blockDim.x - 2, imaginary = 2.4f * blockIdx.x / gridDim.x - 1.2f;
  float x = 0, y = 0;
  int step = 0;
  for (; step < 12 && x * x + y * y < 4; step++) {
    float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  out[blockIdx.x % 4096 * blockDim.x + threadIdx.x] = step;
}

// Every row of CTAs reads all of b again.
__global__ void matmul(float *c, const float *a, const float *b, int n, int k) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
  float sum = 0;
  for (int step = 0; step < k; step += 16) {
    left[y][x] = a[row * k + step + x];
    right[y][x] = b[(step + y) * n + column];
    __syncthreads();
    for (int i = 0; i < 16; i++)
      sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// Leaves a result that fits in L2, for the next kernel.
__global__ void shrink(float *out) {
  float value = blockIdx.x;
  for (int i = 0; i < 4; i++)
    value = sqrtf(value + threadIdx.x);
  if (threadIdx.x < 16)
    out[blockIdx.x * 16 + threadIdx.x] = value;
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
  } else if (is("gather")) {
    gather<<<200000, 256>>>(a, b, 1 << 22);
  } else if (is("escape")) {
    escape<<<40000, 1024>>>(a);
  } else if (is("matmul")) {
    matmul<<<dim3(400, 400), dim3(16, 16)>>>(a, b, b + count / 2, 6400, 16);
  } else if (is("chain")) {
    shrink<<<160000, 256>>>(a);
    stream<<<5000, 256>>>(a, a + 5000 * 256);
  } else if (is("iterate")) {
    for (int step = 0; step < 100; step++) {
      stencil<<<dim3(16, 64), dim3(32, 8)>>>(a, b, 512);
      stream<<<1024, 256>>>(b, a);
    }
  } else {
    fprintf(stderr, "usage: long_programs stream|stencil|uneven|gather|escape|matmul|chain|iterate\n");
    return 2;
  }
  return finish(a, 1024);
}
