// Common kernels of many kinds, one launch a run: ./mixed NAME
#include "common.cuh"

#include <cuda_fp16.h>
#include <mma.h>

__device__ int global_id() {
  return blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ float block_sum(float value) {
  __shared__ float partial[32];
  for (int step = 16; step; step /= 2)
    value += __shfl_xor_sync(~0u, value, step);
  __syncthreads();
  if (threadIdx.x % 32 == 0)
    partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = 0;
  for (int warp = 0; warp < blockDim.x / 32; warp++)
    value += partial[warp];
  return value;
}

__global__ void triad(float4 *out, const float4 *a, const float4 *b, int n) {
  for (int i = global_id(); i < n; i += gridDim.x * blockDim.x) {
    float4 x = a[i], y = b[i];
    out[i] = {x.x + 2 * y.x, x.y + 2 * y.y, x.z + 2 * y.z, x.w + 2 * y.w};
  }
}

__global__ void strided(float *out, const float *in) {
  out[global_id()] = in[global_id() * 16];
}

__global__ void gather(float *out, const float *in, const int *index) {
  out[global_id()] = in[index[global_id()]];
}

__global__ void scatter_add(float *out, const int *index) {
  atomicAdd(&out[index[global_id()]], 1);
}

__global__ void naive_transpose(float *out, const float *in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}

__global__ void softmax(float *out, const float *in, int width) {
  in += blockIdx.x * width;
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    sum += __expf(in[i]);
  sum = block_sum(sum);
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    out[blockIdx.x * width + i] = __expf(in[i]) / sum;
}

__global__ void gemv(float *out, const float *matrix, const float *vector, int width) {
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    sum += matrix[blockIdx.x * width + i] * vector[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0)
    out[blockIdx.x] = sum;
}

__global__ void naive_matmul(float *c, const float *a, const float *b, int n) {
  int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

// 128x128 tiles, 8x8 results a thread.
__global__ void __launch_bounds__(256) register_matmul(float *c, const float *a, const float *b, int n, int depth) {
  __shared__ float4 a_tile[8][32], b_tile[8][32];
  float sums[8][8] = {};
  int k_own = threadIdx.x / 32, lane = threadIdx.x % 32, x = threadIdx.x % 16, y = threadIdx.x / 16;
  for (int k0 = 0; k0 < depth; k0 += 8) {
    a_tile[k_own][lane] = reinterpret_cast<const float4 *>(a + (k0 + k_own) * n)[blockIdx.y * 32 + lane];
    b_tile[k_own][lane] = reinterpret_cast<const float4 *>(b + (k0 + k_own) * n)[blockIdx.x * 32 + lane];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 8; k++) {
      float4 left[2] = {a_tile[k][y], a_tile[k][y + 16]}, right[2] = {b_tile[k][x], b_tile[k][x + 16]};
#pragma unroll
      for (int i = 0; i < 64; i++)
        sums[i / 8][i % 8] += reinterpret_cast<float *>(left)[i / 8] * reinterpret_cast<float *>(right)[i % 8];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 64; i++)
    c[(blockIdx.y * 128 + i / 8 * 16 + y) * n + blockIdx.x * 128 + i % 8 * 16 + x] = sums[i / 8][i % 8];
}

__global__ void wmma_matmul(float *c, const half *a, const half *b, int n) {
  using namespace nvcuda::wmma;
  int row = blockIdx.y * 32 + threadIdx.x / 64 * 16, column = blockIdx.x * 32 + threadIdx.x / 32 % 2 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16) {
    load_matrix_sync(left, a + row * n + k, n);
    load_matrix_sync(right, b + column * n + k, n);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}

__constant__ float weights[25] = {1, 2, 3, 2, 1, 2, 4, 6, 4, 2, 3, 6, 9, 6, 3, 2, 4, 6, 4, 2, 1, 2, 3, 2, 1};

__global__ void convolve(float *out, const float *in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 25; i++)
    sum += weights[i] * in[(y + i / 5) * n + x + i % 5];
  out[y * n + x] = sum;
}

__global__ void nbody(float *out, const float4 *bodies, int n) {
  __shared__ float4 tile[128];
  float4 own = bodies[global_id()];
  float pull = 0;
  for (int first = 0; first < n; first += 128) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (float4 other : tile) {
      float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
      float inverse = rsqrtf(x * x + y * y + z * z + 1);
      pull += other.w * inverse * inverse * inverse;
    }
    __syncthreads();
  }
  out[global_id()] = pull;
}

__global__ void transcendental(float *out, const float *in) {
  float x = in[global_id()] + 5;
  out[global_id()] = logf(x) * sinf(x) + erff(x / 8) / sqrtf(x) + tanhf(x - 5);
}

__global__ void doubles(float *out, const float *in) {
  double x = in[global_id()] + 5, root = x;
  for (int i = 0; i < 6; i++)
    root = (root + x / root) / 2;
  out[global_id()] = float(root + exp(-x));
}

__global__ void hashing(float *out) {
  uint64_t state = global_id();
  for (int i = 0; i < 48; i++)
    state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9ULL + __popcll(state);
  out[global_id()] = state % 1000;
}

__global__ void scan(float *out, const float *in) {
  __shared__ float values[512];
  float own = in[global_id()];
  for (int step = 1; step < 512; step *= 2) {
    values[threadIdx.x] = own;
    __syncthreads();
    own += threadIdx.x >= step ? values[threadIdx.x - step] : 0;
    __syncthreads();
  }
  out[global_id()] = own;
}

__global__ void bitonic(float *out, const float *in) {
  __shared__ float keys[256];
  int own = threadIdx.x;
  keys[own] = in[global_id()];
  for (int size = 2; size <= 256; size *= 2)
    for (int step = size / 2; step; step /= 2) {
      __syncthreads();
      int other = own ^ step;
      if (other > own && (keys[own] > keys[other]) == !(own & size)) {
        float key = keys[own];
        keys[own] = keys[other];
        keys[other] = key;
      }
    }
  __syncthreads();
  out[global_id()] = keys[own];
}

__global__ void search(float *out, const int *sorted, const int *keys, int n) {
  int low = 0;
  for (int high = n, key = keys[global_id()]; low < high;) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  out[global_id()] = low % 100;
}

__global__ void local_array(float *out, const int *keys) {
  int counts[32] = {};
  for (int i = 0; i < 16; i++)
    counts[keys[i * gridDim.x * blockDim.x + global_id()]]++;
  out[global_id()] = counts[global_id() % 32];
}

int main(int argc, char **argv) {
  auto is = [&](const char *name) { return argc == 2 && !strcmp(argv[1], name); };
  const int count = 1 << 22;
  float *out = zeros<float>(count), *a = small_values<float>(count), *b = small_values<float>(count);
  if (is("triad"))
    triad<<<1056, 256>>>((float4 *)out, (float4 *)a, (float4 *)b, count / 4);
  else if (is("strided"))
    strided<<<1024, 256>>>(out, a);
  else if (is("gather"))
    gather<<<2048, 256>>>(out, a, indices(1 << 19, count));
  else if (is("scatter_add"))
    scatter_add<<<2048, 256>>>(out, indices(1 << 19, 1 << 16));
  else if (is("naive_transpose"))
    naive_transpose<<<dim3(32, 128), dim3(32, 8)>>>(out, a, 1024);
  else if (is("softmax"))
    softmax<<<1024, 256>>>(out, a, 2048);
  else if (is("gemv"))
    gemv<<<1024, 128>>>(out, a, b, 4096);
  else if (is("naive_matmul"))
    naive_matmul<<<dim3(20, 20), dim3(16, 16)>>>(out, a, b, 320);
  else if (is("register_matmul"))
    register_matmul<<<dim3(16, 16), 256>>>(out, a, b, 2048, 64);
  else if (is("wmma_matmul"))
    wmma_matmul<<<dim3(16, 16), 128>>>(out, small_values<half>(1 << 18), small_values<half>(1 << 18), 512);
  else if (is("convolve"))
    convolve<<<dim3(31, 127), dim3(32, 8)>>>(out, a, 1024);
  else if (is("nbody"))
    nbody<<<264, 128>>>(out, (float4 *)a, 512);
  else if (is("transcendental"))
    transcendental<<<4096, 256>>>(out, a);
  else if (is("doubles"))
    doubles<<<2048, 256>>>(out, a);
  else if (is("hashing"))
    hashing<<<1056, 256>>>(out);
  else if (is("scan"))
    scan<<<2048, 512>>>(out, a);
  else if (is("bitonic"))
    bitonic<<<1024, 256>>>(out, a);
  else if (is("local_array"))
    local_array<<<512, 256>>>(out, indices(1 << 21, 32));
  else if (is("search")) {
    std::vector<int> sorted(1 << 20);
    for (size_t i = 0; i < sorted.size(); i++)
      sorted[i] = int(3 * i);
    search<<<512, 256>>>(out, upload(sorted), indices(1 << 17, 3 << 20), 1 << 20);
  } else
    return fprintf(stderr, "usage: mixed NAME\n"), 2;
  return finish(out, count);
}
