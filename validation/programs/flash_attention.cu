// FlashAttention forward with heads of 128, in nvfp4 (sm_120a) or bf16: flash_attention nvfp4|bf16 HEADS LENGTH [causal].
// A CTA takes 128 queries, 16 to a warp, and streams keys and values through two buffers. Operands arrive quantised
// and in the order of the tensor cores' fragments. In nvfp4 the probabilities are quantised in the kernel, scaled by
// 448 * 6 so that their e4m3 block scales use their whole range. Some rows are compared with the CPU.
#include "common.cuh"
#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>

constexpr int WIDTH = 128, QUERIES = 128, THREADS = 256;
constexpr float SOFTMAX_SCALE = 1.44269504f / 11.3137085f; // log2(e) / sqrt(WIDTH)

template <bool FP4> struct Layout {
  static constexpr int KEYS = FP4 ? 128 : 64, STEP = FP4 ? 64 : 16, PER_WORD = STEP / 8;
  static constexpr int WORDS = KEYS * WIDTH / PER_WORD, SCALES = FP4 ? KEYS * WIDTH / 64 : 0;
  static constexpr int OPERAND = WORDS + SCALES, BLOCK = 2 * OPERAND; // words: keys, then values
  static constexpr int QUERY_WORDS = WIDTH / STEP * 32 * 5;           // of a warp: four of data and one of scales a lane
  static constexpr float HEADROOM = FP4 ? 11.3923174f : 0;            // log2(448 * 6)

  // Which of a block's keys is column `column` of the scores. Then a lane's scores are its part of the next A.
  __host__ __device__ static int key_of(int column) {
    return FP4 ? column / 32 * 32 + column % 8 / 2 * 8 + column / 8 % 4 * 2 + column % 2 : column;
  }
};

template <bool FP4> __device__ void multiply(float *d, const uint32_t *a, uint32_t b0, uint32_t b1, uint32_t b_scales) {
  if constexpr (FP4)
    asm("mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3"
        "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3},%10,{0,0},%11,{0,0};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "r"(a[4]), "r"(b_scales));
  else
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// d += a * operand. One load gives a lane its part of two steps.
template <bool FP4, int TILES, int STEPS> __device__ void multiply_all(float (&d)[TILES][4], const uint32_t (&a)[STEPS][5], const uint32_t *operand) {
  int lane = threadIdx.x % 32;
#pragma unroll
  for (int pair = 0; pair < STEPS / 2; pair++)
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
      int unit = tile * STEPS / 2 + pair;
      uint4 b = ((const uint4 *)operand)[unit * 32 + lane];
      uint2 scales = FP4 ? ((const uint2 *)(operand + Layout<FP4>::WORDS))[unit * 8 + lane / 4] : uint2{};
      multiply<FP4>(d[tile], a[2 * pair], b.x, b.y, scales.x);
      multiply<FP4>(d[tile], a[2 * pair + 1], b.z, b.w, scales.y);
    }
}

// One step's A from its tiles of probabilities. Two lanes share each block of 16.
template <bool FP4> __device__ void quantise(const float (*p)[4], uint32_t *a) {
  uint32_t scales[2] = {};
#pragma unroll
  for (int i = 0; i < 4; i++) {
    int row = i % 2 * 2, half = i / 2;
    if constexpr (FP4) {
      float top = 0;
      for (int t = 0; t < 4; t++) top = fmaxf(top, fmaxf(p[4 * half + t][row], p[4 * half + t][row + 1]));
      __nv_fp8_e4m3 scale(fmaxf(fmaxf(top, __shfl_xor_sync(~0u, top, 1)) * (1 / 6.f), 0x1p-9f));
      float shrink = __fdividef(1, float(scale));
      a[i] = 0;
      for (int t = 0; t < 4; t++)
        a[i] |= __nv_cvt_float2_to_fp4x2({p[4 * half + t][row] * shrink, p[4 * half + t][row + 1] * shrink}, __NV_E2M1, cudaRoundNearest) << 8 * t;
      scales[i % 2] |= scale.__x << 16 * half;
    } else {
      __nv_bfloat162 pair = __floats2bfloat162_rn(p[half][row], p[half][row + 1]);
      a[i] = *(uint32_t *)&pair;
    }
  }
  uint32_t own = (threadIdx.x % 2 ? scales[1] : scales[0]) << threadIdx.x % 4 / 2 * 8;
  a[4] = FP4 ? own | __shfl_xor_sync(~0u, own, 2) : 0;
}

template <bool FP4> __global__ __launch_bounds__(THREADS) void attend(const uint32_t *queries, const uint32_t *blocks, __nv_bfloat162 *out, int length, bool causal) {
  using L = Layout<FP4>;
  constexpr int TILES = L::KEYS / 8, STEPS = L::KEYS / L::STEP;
  extern __shared__ __align__(16) uint32_t buffers[];
  int lane = threadIdx.x % 32, first = (gridDim.x - 1 - blockIdx.x) * QUERIES, row = first + threadIdx.x / 32 * 16 + lane / 4;
  int count = (causal ? first + QUERIES : length) / L::KEYS;
  blocks += size_t(blockIdx.y) * (length / L::KEYS) * L::BLOCK;
  queries += (size_t(blockIdx.y) * length + row) / 16 * L::QUERY_WORDS;
  auto fetch = [&](int block) {
    for (int i = threadIdx.x * 4; i < L::BLOCK && block < count; i += THREADS * 4)
      __pipeline_memcpy_async(buffers + block % 2 * L::BLOCK + i, blocks + size_t(block) * L::BLOCK + i, 16);
    __pipeline_commit();
  };
  fetch(0);
  uint32_t q[WIDTH / L::STEP][5];
  for (int i = 0; i < WIDTH / L::STEP * 5; i++) q[i / 5][i % 5] = queries[i * 32 + lane];
  float sums[WIDTH / 8][4] = {}, tops[2] = {-INFINITY, -INFINITY}, totals[2] = {};
  for (int block = 0; block < count; block++) {
    __pipeline_wait_prior(0);
    __syncthreads();
    fetch(block + 1);
    const uint32_t *buffer = buffers + block % 2 * L::BLOCK;
    float scores[TILES][4] = {};
    multiply_all<FP4>(scores, q, buffer);
    if (causal && block * L::KEYS >= first)
#pragma unroll
      for (int i = 0; i < TILES * 4; i++)
        if (block * L::KEYS + L::key_of(i / 4 * 8 + lane % 4 * 2 + i % 2) > row + i % 4 / 2 * 8) scores[i / 4][i % 4] = -INFINITY;
#pragma unroll
    for (int r = 0; r < 2; r++) {
      float top = tops[r];
      for (int tile = 0; tile < TILES; tile++) top = fmaxf(top, fmaxf(scores[tile][2 * r], scores[tile][2 * r + 1]));
      for (int step = 1; step < 4; step *= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
      float shrink = exp2f((tops[r] - top) * SOFTMAX_SCALE), offset = L::HEADROOM - top * SOFTMAX_SCALE;
      tops[r] = top, totals[r] *= shrink;
#pragma unroll
      for (int i = 0; i < 2 * TILES; i++) totals[r] += scores[i / 2][2 * r + i % 2] = exp2f(scores[i / 2][2 * r + i % 2] * SOFTMAX_SCALE + offset);
#pragma unroll
      for (int i = 0; i < WIDTH / 4; i++) sums[i / 2][2 * r + i % 2] *= shrink;
    }
    uint32_t p[STEPS][5];
#pragma unroll
    for (int step = 0; step < STEPS; step++) quantise<FP4>(scores + step * L::STEP / 8, p[step]);
    multiply_all<FP4>(sums, p, buffer + L::OPERAND);
  }
#pragma unroll
  for (int r = 0; r < 2; r++) {
    for (int step = 1; step < 4; step *= 2) totals[r] += __shfl_xor_sync(~0u, totals[r], step);
    for (int tile = 0; tile < WIDTH / 8; tile++)
      out[((size_t(blockIdx.y) * length + row + 8 * r) * WIDTH + tile * 8) / 2 + lane % 4] = __floats2bfloat162_rn(sums[tile][2 * r] / totals[r], sums[tile][2 * r + 1] / totals[r]);
  }
}

template <bool FP4> struct Problem : Layout<FP4> {
  using L = Layout<FP4>;
  int length;
  bool causal;
  std::vector<uint32_t> queries, blocks;

  // Values of about 1: any e2m1 with scales from 1/4 to 1/2, or bf16 from 1/2 to 2.
  static uint32_t random_word(bool scales) {
    return scales ? (next_random() & 0x07070707) | 0x28282828 : FP4 ? next_random() : (next_random() & 0x80ff80ff) | 0x3f003f00;
  }

  Problem(int heads, int length, bool causal) : length(length), causal(causal), queries(size_t(heads) * length / 16 * L::QUERY_WORDS), blocks(size_t(heads) * length / L::KEYS * L::BLOCK) {
    for (size_t i = 0; i < queries.size(); i++) queries[i] = random_word(i / 32 % 5 == 4);
    for (size_t i = 0; i < blocks.size(); i++) blocks[i] = random_word(i % L::OPERAND >= L::WORDS);
  }

  static float value(uint32_t word, uint32_t scales, int k) {
    if (!FP4) return float(__nv_bfloat16(__nv_bfloat16_raw{uint16_t(word >> k % 2 * 16)}));
    __nv_fp4_e2m1 element;
    __nv_fp8_e4m3 scale;
    element.__x = word >> k % 8 * 4 & 15, scale.__x = uint8_t(scales >> k % 64 / 16 * 8);
    return float(element) * float(scale);
  }

  float query(size_t row, int k) const {
    const uint32_t *step = &queries[row / 16 * L::QUERY_WORDS + k / L::STEP * 32 * 5 + row % 8 * 4];
    return value(step[(k % L::STEP / (L::STEP / 2) * 2 + row % 16 / 8) * 32 + k / L::PER_WORD % 4], step[4 * 32 + row % 16 / 8], k);
  }

  static float element(const uint32_t *operand, int depth, int column, int k) {
    int step = column / 8 * (depth / L::STEP) + k / L::STEP, lane = column % 8 * 4 + k / L::PER_WORD % 4;
    return value(operand[(step / 2 * 32 + lane) * 4 + step % 2 * 2 + k % L::STEP / (L::STEP / 2)], FP4 ? operand[L::WORDS + (step / 2 * 8 + column % 8) * 2 + step % 2] : 0, k);
  }

  static float quantised(const float *p, int key) {
    if (!FP4) return float(__nv_bfloat16(p[key]));
    float top = 0;
    for (int i = 0; i < 16; i++) top = fmaxf(top, p[key / 16 * 16 + i]);
    float scale = float(__nv_fp8_e4m3(fmaxf(top * (1 / 6.f), 0x1p-9f)));
    return float(__nv_fp4_e2m1(p[key] / scale)) * scale;
  }

  // One row of the output, with the probabilities rounded as the kernel rounds them.
  std::vector<double> reference(size_t row) const {
    std::vector<double> sums(WIDTH);
    double top = -INFINITY, total = 0;
    for (int first = 0; first < (causal ? int(row % length) + 1 : length); first += L::KEYS) {
      const uint32_t *block = &blocks[(row / length * length + first) / L::KEYS * L::BLOCK];
      float p[L::KEYS] = {};
      double last = top;
      for (int column = 0; column < L::KEYS; column++) {
        float &score = p[L::key_of(column)];
        for (int k = 0; k < WIDTH; k++) score += query(row, k) * element(block, WIDTH, column, k);
        score = causal && first + L::key_of(column) > int(row % length) ? -INFINITY : score;
        top = fmax(top, score);
      }
      double shrink = exp2((last - top) * SOFTMAX_SCALE);
      total *= shrink;
      for (double &sum : sums) sum *= shrink;
      for (float &score : p) total += score = exp2((score - top) * SOFTMAX_SCALE + L::HEADROOM);
      for (int key = 0; key < L::KEYS; key++) {
        float weight = quantised(p, key);
        for (int d = 0; d < WIDTH; d++) sums[d] += weight * element(block + L::OPERAND, L::KEYS, d, key);
      }
    }
    for (double &sum : sums) sum /= total;
    return sums;
  }
};

template <bool FP4> int run(int heads, int length, bool causal) {
  Problem<FP4> problem(heads, length, causal);
  __nv_bfloat16 *out, found[WIDTH];
  int shared = 2 * Layout<FP4>::BLOCK * 4;
  CHECK(cudaMalloc(&out, size_t(heads) * length * WIDTH * 2));
  CHECK(cudaFuncSetAttribute(attend<FP4>, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
  attend<FP4><<<dim3(length / QUERIES, heads), THREADS, shared>>>(upload(problem.queries), upload(problem.blocks), (__nv_bfloat162 *)out, length, causal);
  CHECK(cudaGetLastError());
  double errors = 0, squares = 0;
  for (int i = 0; i < 24; i++) {
    size_t row = next_random() % (size_t(heads) * length);
    CHECK(cudaMemcpy(found, out + row * WIDTH, sizeof found, cudaMemcpyDeviceToHost));
    std::vector<double> wanted = problem.reference(row);
    for (int d = 0; d < WIDTH; d++) errors += pow(float(found[d]) - wanted[d], 2), squares += pow(wanted[d], 2);
  }
  // The output is rounded to bf16, which alone gives 0.17%.
  printf("%s: relative error %.2g%%\n", sqrt(errors / squares) < 0.005 ? "equal to the CPU" : "DIFFERS from the CPU", 100 * sqrt(errors / squares));
  return 0;
}

int main(int argc, char **argv) {
  int heads = argc > 3 ? atoi(argv[2]) : 0, length = argc > 3 ? atoi(argv[3]) : 0;
  if (heads < 1 || length < 1 || length % QUERIES) {
    fprintf(stderr, "usage: %s nvfp4|bf16 HEADS LENGTH [causal], with a length that is a multiple of %d\n", argv[0], QUERIES);
    return 2;
  }
  return (strcmp(argv[1], "bf16") ? run<true> : run<false>)(heads, length, argc > 4);
}
