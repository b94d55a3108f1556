// Probes that need a profiler: each is one launch from empty caches, and its figures are cycles and traffic.
// The program prints "launch NAME" before each. ../data/h200_cold_probes.csv has an H200's counters.
#include "common.cuh"
#include <cuda_fp16.h>
#include <string>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define LAUNCH(name, kernel, ctas, threads, ...) \
  (printf("launch %s\n", std::string(name).c_str()), kernel<<<ctas, threads>>>(__VA_ARGS__))

constexpr int MIB = 1 << 20;
using std::string;
using std::to_string;

// ---- Atomics. Lane i updates element (i * stride) & mask; `lanes` of each warp take part.

enum Update { RED, ATOM, MAX, EXCHANGE, CAS };

template <class T, Update UPDATE> __device__ T update(T *word, T value) {
  if constexpr (UPDATE == RED)
    return atomicAdd(word, value), T(0);
  else if constexpr (UPDATE == ATOM)
    return atomicAdd(word, value);
  else if constexpr (UPDATE == MAX)
    return atomicMax(word, value), T(0);
  else if constexpr (UPDATE == EXCHANGE)
    return atomicExch(word, value);
  else
    return atomicCAS(word, value, value);
}

template <class T, Update UPDATE> __global__ void on_global(T *data, int stride, int mask, int lanes) {
  if (threadIdx.x % 32 < lanes && float(update<T, UPDATE>(data + (THREAD * stride & mask), T(int(threadIdx.x)))) == -7)
    data[1] = T(1);
}

template <class T, Update UPDATE> __global__ void on_shared(T *data, int stride, int mask) {
  __shared__ T words[1024];
  words[threadIdx.x] = 0;
  __syncthreads();
  T sum = 0;
#pragma unroll 8
  for (int i = 0; i < 64; i++)
    sum += update<T, UPDATE>(words + ((threadIdx.x + i) * stride & mask), T(threadIdx.x));
  if (sum == T(-7))
    data[0] = words[1];
}

template <class T, Update UPDATE> void probe_atomics(const string &name, char *data) {
  auto kernel = on_global<T, UPDATE>;
  LAUNCH(name + "_one_word", kernel, 132, 256, (T *)data, 1, 0, 32);
  LAUNCH(name + "_one_word_one_lane", kernel, 2112, 256, (T *)data, 1, 0, 1);
  LAUNCH(name + "_32_words", kernel, 1056, 256, (T *)data, 1, 31, 32);
  LAUNCH(name + "_spread", kernel, 8448, 256, (T *)data, 1, (1 << 17) - 1, 32);
}

template <class T, Update UPDATE> void probe_shared_atomics(const string &name, char *data) {
  auto kernel = on_shared<T, UPDATE>;
  LAUNCH(name + "_one_word", kernel, 1, 256, (T *)data, 1, 0);
  LAUNCH(name + "_8_words", kernel, 1, 256, (T *)data, 1, 7);
  LAUNCH(name + "_spread", kernel, 1, 256, (T *)data, 1, 1023);
  LAUNCH(name + "_one_bank", kernel, 1, 256, (T *)data, 32, 1023);
}

void atomics(char *data) {
  probe_atomics<int, RED>("red_s32", data);
  probe_atomics<int, ATOM>("atom_s32", data);
  probe_atomics<unsigned long long, RED>("red_u64", data);
  probe_atomics<float, RED>("red_f32", data);
  probe_atomics<double, RED>("red_f64", data);
  probe_atomics<int, MAX>("max_s32", data);
  probe_atomics<int, EXCHANGE>("exch", data);
  probe_atomics<int, CAS>("cas", data);
  auto kernel = on_global<int, RED>;
  for (int words : {2, 8, 16, 64, 128, 256, 1024})
    LAUNCH("red_s32_" + to_string(words) + "_words", kernel, 1056, 256, (int *)data, 1, words - 1, 32);
  LAUNCH("red_s32_scattered", kernel, 2112, 256, (int *)data, 40, (1 << 18) - 1, 32);
  LAUNCH("red_s32_cold", kernel, 8448, 256, (int *)data, 1, (1 << 22) - 1, 32);
  probe_shared_atomics<int, RED>("shared_red_s32", data);
  probe_shared_atomics<int, ATOM>("shared_atom_s32", data);
  probe_shared_atomics<int, MAX>("shared_max_s32", data);
  probe_shared_atomics<int, CAS>("shared_cas", data);
  probe_shared_atomics<float, RED>("shared_red_f32", data);
}

// ---- Stores. A thread writes WORDS words of its own, GAP dependent multiplications apart, `rounds` times.

template <int WORDS, int GAP> __global__ void store_words(float *data, int stride, int rounds, float scale) {
  float value = threadIdx.x;
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
    float *mine = data + (size_t)(round * gridDim.x * blockDim.x + THREAD) * stride;
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
#pragma unroll
      for (int i = 0; i < GAP; i++)
        value *= scale;
      asm volatile("st.global.f32 [%0], %1;" ::"l"(mine + word), "f"(value) : "memory");
    }
  }
}

template <int WORDS, int GAP> void probe_stores(char *data) {
  string name = "store_" + to_string(WORDS) + "_words_gap_" + to_string(GAP);
  auto kernel = store_words<WORDS, GAP>;
  LAUNCH(name + "_one_warp", kernel, 1, 32, (float *)data, WORDS, 64, 1.0F);
  LAUNCH(name + "_one_sm", kernel, 1, 1024, (float *)data, WORDS, 8, 1.0F);
  LAUNCH(name, kernel, 2048, 256, (float *)data, WORDS, 1, 1.0F);
}

__global__ void store_bytes(char *data) { data[THREAD] = threadIdx.x; }

__global__ void store_again(float *data, int rounds) {
#pragma unroll 4
  for (int round = 0; round < rounds; round++)
    asm volatile("st.global.f32 [%0], %1;" ::"l"(data + THREAD), "f"(float(round)) : "memory");
}

__global__ void fill(float4 *data) { data[THREAD] = {1, 2, 3, 4}; }

__global__ void copy(float4 *to, const float4 *from) { to[THREAD] = from[THREAD]; }

__global__ void read(float4 *data, int mask) {
  float4 value = data[THREAD & mask];
  if (value.x + value.y + value.z + value.w == -7)
    data[0].x = 1;
}

// Writes, then idles or reads, so that the counters show what L2 does with its dirty lines meanwhile.
__global__ void fill_then(float4 *data, int written, int pause, int reads) {
  int threads = gridDim.x * blockDim.x;
  for (int i = THREAD; i < written; i += threads)
    data[i] = {1, 2, 3, 4};
  float sum = threadIdx.x;
  for (int i = 0; i < pause && threadIdx.x == 0; i++)
    sum = sqrtf(sum + 2);
  for (int i = THREAD; i < reads; i += threads)
    sum += data[written + i].x;
  if (sum == -7)
    data[0].x = 1;
}

__global__ void gather(float *data, unsigned mask) {
  unsigned index = THREAD * 2654435761U;
  if (data[(index ^ index >> 15) * 8 & mask] == -7)
    data[0] = 1;
}

__global__ void scatter(float *data, unsigned mask) {
  unsigned index = THREAD * 2654435761U;
  data[(index ^ index >> 15) * 8 & mask] = 1;
}

void stores(char *data) {
  probe_stores<1, 0>(data);
  probe_stores<2, 0>(data);
  probe_stores<3, 0>(data);
  probe_stores<5, 0>(data);
  probe_stores<8, 0>(data);
  probe_stores<4, 0>(data);
  probe_stores<4, 2>(data);
  probe_stores<4, 4>(data);
  probe_stores<4, 8>(data);
  probe_stores<4, 16>(data);
  probe_stores<4, 64>(data);
  LAUNCH("store_bytes", store_bytes, 8192, 256, data);
  LAUNCH("store_again", store_again, 132, 1024, (float *)data, 64);
  auto one_word = store_words<1, 0>;
  for (int size : {2, 8, 16, 24, 32, 64})
    LAUNCH("part_of_sectors_" + to_string(size) + "_mib", one_word, size * MIB / 32 / 256, 256, (float *)data, 8, 1, 1.0F);
  LAUNCH("part_of_lines_32_mib", one_word, 32 * MIB / 128 / 256, 256, (float *)data, 32, 1, 1.0F);
}

void dram(char *data) {
  auto vectors = (float4 *)data;
  constexpr int PER_MIB = MIB / 16, CTAS = PER_MIB / 256;
  for (int size : {2, 4, 8, 12, 16, 20, 24, 32, 48, 64, 128})
    LAUNCH("fill_" + to_string(size) + "_mib", fill, size * CTAS, 256, vectors);
  for (int size : {1, 2, 4, 8, 12, 16, 24, 32, 64})
    LAUNCH("copy_" + to_string(size) + "_mib", copy, size * CTAS, 256, vectors + 64 * PER_MIB, vectors);
  for (int size : {1, 4, 16, 32, 64, 128})
    LAUNCH("read_" + to_string(size) + "_mib", read, size * CTAS, 256, vectors, -1);
  for (int size : {16, 32, 64})
    LAUNCH("read_" + to_string(size) + "_mib_again", read, 128 * CTAS + 7, 256, vectors, size * PER_MIB - 1);
  for (int size : {4, 16})
    LAUNCH("fill_" + to_string(size) + "_mib_then_idle", fill_then, 264, 1024, vectors, size * PER_MIB, 4000, 0);
  for (int size : {8, 16, 24, 32, 48, 96})
    LAUNCH("fill_4_mib_then_read_" + to_string(size), fill_then, 264, 1024, vectors, 4 * PER_MIB, 0, size * PER_MIB);
  LAUNCH("gather_128_mib", gather, 4096, 256, (float *)data, 32 * MIB - 1);
  LAUNCH("scatter_128_mib", scatter, 8192, 256, (float *)data, 32 * MIB - 1);
}

// ---- The start and the end of a kernel.

__constant__ int table[4096];
__device__ int variable[64];
struct Wide {
  int words[512];
};

__global__ void nothing() {}
__global__ void read_parameter(int *out, int value) {
  if (value == -7)
    *out = 1;
}
__global__ void read_parameters(int *out, const __grid_constant__ Wide wide, int count) {
  int index = 0;
  for (int i = 0; i < count; i++)
    index += wide.words[index] + 32;
  if (index == -7)
    *out = 1;
}
__global__ void read_constants(int *out, int count, int stride) {
  int index = 0;
  for (int i = 0; i < count; i++)
    index += table[index] + stride;
  if (index == -7)
    *out = 1;
}
__global__ void store_one(int *out) { out[THREAD] = 1; }
__global__ void store_variable() { variable[threadIdx.x] = 1; }
__global__ void add_one(int *out) { atomicAdd(out + THREAD, 1); }
__global__ void load_and_store(int *out) { out[THREAD + MIB] = out[THREAD]; }
__global__ void chase(int *data, int count, int stride) {
  int index = 0;
  for (int i = 0; i < count; i++)
    index += __ldcg(data + index) + stride;
  if (index == -7)
    *data = 1;
}
template <int LENGTH> __global__ void straight_code(float *out, float scale) {
  float a = threadIdx.x, b = 2, c = 3, d = 4;
#pragma unroll
  for (int i = 0; i < LENGTH / 4; i++)
    a = a * scale + 1, b = b * scale + 2, c = c * scale + 3, d = d * scale + 4;
  if (a + b + c + d == -7)
    *out = 1;
}

void starts(char *data, char *zeroed) {
  auto words = (int *)zeroed;
  for (int ctas : {1, 132, 1056, 8448}) {
    string suffix = "_" + to_string(ctas) + "_ctas";
    LAUNCH("nothing" + suffix, nothing, ctas, 256);
    LAUNCH("read_parameter" + suffix, read_parameter, ctas, 256, words, 0);
    LAUNCH("store_one" + suffix, store_one, ctas, 256, (int *)data);
    LAUNCH("load_and_store" + suffix, load_and_store, ctas, 256, (int *)data);
    LAUNCH("read_constant" + suffix, read_constants, ctas, 256, words, 1, 0);
  }
  LAUNCH("store_variable", store_variable, 1, 32);
  LAUNCH("add_one", add_one, 1, 32, (int *)data);
  for (int count : {1, 8, 15})
    LAUNCH("read_parameters_" + to_string(count), read_parameters, 1, 32, words, Wide{}, count);
  for (int stride : {16, 64, 256})
    LAUNCH("read_constants_stride_" + to_string(4 * stride), read_constants, 1, 32, words, 16, stride);
  for (int count : {1, 2, 16})
    LAUNCH("chase_" + to_string(count), chase, 1, 1, words, count, 1056);
  LAUNCH("chase_16_pages", chase, 1, 1, words, 16, MIB / 2 + 32);
  LAUNCH("code_1_kib", straight_code<64>, 1, 32, (float *)data, 1.0F);
  LAUNCH("code_4_kib", straight_code<256>, 1, 32, (float *)data, 1.0F);
  LAUNCH("code_16_kib", straight_code<1024>, 1, 32, (float *)data, 1.0F);
  LAUNCH("code_16_kib_132_ctas", straight_code<1024>, 132, 32, (float *)data, 1.0F);
  LAUNCH("code_96_kib", straight_code<6144>, 1, 32, (float *)data, 1.0F);
}

void host_memory() {
  char *mapped;
  CHECK(cudaHostAlloc(&mapped, 8 * MIB, cudaHostAllocMapped));
  memset(mapped, 0, 8 * MIB);
  LAUNCH("host_chase_1", chase, 1, 1, (int *)mapped, 1, 1056);
  LAUNCH("host_chase_32", chase, 1, 1, (int *)mapped, 32, 1056);
  LAUNCH("host_chase_one_word", chase, 1, 1, (int *)mapped, 32, 0);
  LAUNCH("host_read_4_mib", read, 1024, 256, (float4 *)mapped, -1);
  LAUNCH("host_read_again", read, 1024, 256, (float4 *)mapped, MIB / 64 - 1);
  LAUNCH("host_gather", gather, 128, 256, (float *)mapped, 2 * MIB - 1);
  LAUNCH("host_fill_4_mib", fill, 1024, 256, (float4 *)mapped);
  LAUNCH("host_copy_4_mib", copy, 1024, 256, (float4 *)(mapped + 4 * MIB), (float4 *)mapped);
}

int main() {
  char *data, *zeroed = zeros<char>(34 * MIB);
  CHECK(cudaMalloc(&data, 129 * MIB));
  starts(data, zeroed);
  atomics(data);
  stores(data);
  dram(data);
  host_memory();
  CHECK(cudaDeviceSynchronize());
}
