// Runs rarer instructions of sm_90a on seeded inputs, and prints a hash of each one's results. What an H200 prints is in
// validation/data/h200_instructions.txt. With an argument, the first results are printed too.
#include "common.cuh"
#include <cuda.h>

constexpr int THREADS = 128, WORDS = 4 * THREADS;
uint32_t *in, *out;
bool verbose;

void report(const char *name) {
  CHECK(cudaDeviceSynchronize());
  uint32_t hash = 0;
  for (int i = 0; i < WORDS; i++) hash = (hash ^ out[i]) * 16777619 + (hash >> 15);
  printf("%s %08x", name, hash);
  for (int i = 0; verbose && i < WORDS; i++) printf(" %x", out[i]);
  puts("");
  memset(out, 0, 4 * WORDS);
}

// a, b and c are random words; r is the result. Each thread runs the instruction four times.
#define ARITHMETIC(X) \
  X(fma_bf16, "fma.rn.bf16x2 r,a,b,c;") \
  X(fma_bf16_tie, "and.b32 a,a,0x007f007f; or.b32 a,a,0x3f803f80; and.b32 c,c,0x8fff8fff; mov.b32 b,0x3fc03fc0; fma.rn.bf16x2 r,a,b,c;") \
  X(fma_f16, "fma.rn.f16x2 r,a,b,c;") \
  X(fma_f16_relu, "fma.rn.relu.f16x2 r,a,b,c;") \
  X(fma_oob, "and.b32 a,a,0x80008009; or.b32 a,a,0x7ff63c00; and.b32 b,b,0x80010001; or.b32 b,b,0x3c007ff6; fma.rn.oob.f16x2 r,a,b,c;") \
  X(max_f16, "max.NaN.xorsign.abs.f16x2 r,a,b;") \
  X(fma_rm, "fma.rm.f32 r,a,b,c;") X(fma_rp, "fma.rp.ftz.f32 r,a,b,c;") X(mul_rz, "mul.rz.f32 r,a,b;") X(add_rm, "neg.f32 b,a; add.rm.f32 r,a,b;") \
  X(div_rn, "div.rn.f32 r,a,b;") X(sqrt_rn, "sqrt.rn.f32 r,a;") X(div_u32, "shr.u32 b,b,20; div.u32 r,a,b;") \
  X(cvt_u32_rp, "cvt.rp.f32.u32 r,a;") X(cvt_s16, "cvt.rmi.s16.f32 h,a; cvt.u32.u16 r,h;") X(cvt_f64, "mov.b64 d,{a,b}; cvt.rzi.u32.f64 r,d;") \
  X(cvt_f16x2, "cvt.rn.f16x2.f32 r,a,b;") X(cvt_e4m3, "cvt.rn.satfinite.e4m3x2.f32 h,a,b; cvt.u32.u16 r,h;") \
  X(shift, "and.b32 c,c,127; mov.b64 d,{a,b}; shr.s64 d,d,c; mov.b64 {a,b},d; shf.l.clamp.b32 r,a,b,c;") \
  X(permute, "prmt.b32 r,a,b,c;") X(dot, "dp2a.hi.s32.u32 r,a,b,c;") X(extend, "and.b32 b,b,63; szext.clamp.s32 r,a,b;") \
  X(mma_b1, "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {r,c},{a},{b},{c,c}; add.u32 r,r,c;")

#define DEFINE(name, code) \
  __global__ void name(const uint32_t *in, uint32_t *out) { \
    int i = blockIdx.x * THREADS + threadIdx.x; \
    asm("{.reg .b32 a,b,c,r; .reg .b16 h; .reg .b64 d; mov.b32 a,%1; mov.b32 b,%2; mov.b32 c,%3;" code "mov.b32 %0,r;}" \
        : "=r"(out[i]) : "r"(in[i]), "r"(in[WORDS + i]), "r"(in[2 * WORDS + i])); \
  }
ARITHMETIC(DEFINE)

// Inputs are small whole numbers, so that sums are exact.
#define WGMMA(name, type, mask, ones, code) \
  __global__ void name(const uint32_t *in, uint32_t *out) { \
    __shared__ __align__(1024) uint32_t tile[2048]; \
    for (int i = threadIdx.x; i < 2048; i += THREADS) tile[i] = (in[i] & mask) | ones; \
    asm volatile("fence.proxy.async;" ::: "memory"); \
    __syncthreads(); \
    uint32_t metadata = 0, *d = out + 4 * threadIdx.x; \
    for (int i = 0; i < 8; i++) metadata |= (type == 32 ? 0x4e4e4e : 0x489cde) >> in[8 * threadIdx.x + i] % 6 * 4 << 28 >> 28 << 4 * i & 15u << 4 * i; \
    uint64_t descriptor = __cvta_generic_to_shared(tile) >> 4 | 8ull << 16 | 32ull << 32; \
    asm volatile("{wgmma.fence.sync.aligned; wgmma.mma_async." code "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;}" \
                 : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3]) : "l"(descriptor), "l"(descriptor + 256), "r"(metadata) : "memory"); \
  }
WGMMA(wgmma_sparse_f16, 16, 0x87008700, 0x40004000, "sp.sync.aligned.m64n8k32.f32.f16.f16 {%0,%1,%2,%3},%4,%5,%6,1,0,1,1,0,0")
WGMMA(wgmma_sparse_tf32, 32, 0x80e00000, 0x40000000, "sp.sync.aligned.m64n8k16.f32.tf32.tf32 {%0,%1,%2,%3},%4,%5,%6,0,0,1,1")
WGMMA(wgmma_sparse_s8, 8, ~0u, 0, "sp.sync.aligned.m64n8k64.s32.s8.u8 {%0,%1,%2,%3},%4,%5,%6,0,0")
WGMMA(wgmma_b1, 1, ~0u, 0, "sync.aligned.m64n8k256.s32.b1.b1.and.popc {%0,%1,%2,%3},%4,%5,0")

__global__ void load_box(const __grid_constant__ CUtensorMap map, bool im2col, uint32_t *out) {
  __shared__ __align__(1024) uint32_t box[WORDS];
  __shared__ uint64_t barrier;
  uint32_t to = __cvta_generic_to_shared(box), signal = __cvta_generic_to_shared(&barrier);
  asm volatile("mbarrier.init.shared.b64 [%0],1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _,[%0],2048;" ::"r"(signal));
#define LOAD(mode, operands) \
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global" mode ".mbarrier::complete_tx::bytes [%0]," operands ";" ::"r"(to), "l"(&map), "r"(signal) : "memory")
  if (im2col) LOAD(".im2col", "[%1,{0,1,-1,0}],[%2],{1,2}");
  else LOAD("", "[%1,{0,-1,3,0}],[%2]");
  asm volatile("{.reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p,[%0],0; @!p bra L;}" ::"r"(signal) : "memory");
  for (int i = 0; i < WORDS; i++) out[i] = box[i];
}

void probe_tma() {
  CUtensorMap map;
  cuuint64_t sizes[] = {16, 7, 5, 4}, strides[] = {32, 32 * 7, 32 * 35};
  cuuint32_t box[] = {16, 8, 4, 2}, ones[] = {1, 1, 1, 1}, steps[] = {1, 2, 1, 1};
  int lower[] = {-1, -2}, upper[] = {-1, 0};
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 4, in, sizes, strides, box, ones, {}, CU_TENSOR_MAP_SWIZZLE_32B, {}, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
  load_box<<<1, 1>>>(map, false, out);
  report("tma_nan_fill");
  cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 4, in, sizes, strides, lower, upper, 16, 64, steps, {}, {}, {}, {});
  load_box<<<1, 1>>>(map, true, out);
  report("tma_im2col");
}

// Coordinates are sixteenths, on and off the texture, and texels small whole numbers: filtering is exact.
enum Lookup { FLAT, VOLUME, LAYERS, GATHER, CUBE, LINEAR };
template <Lookup LOOKUP> __global__ void sample(cudaTextureObject_t texture, float scale, const uint32_t *in, float4 *out) {
  uint32_t bits = in[threadIdx.x];
  float x = (int(bits & 255) - 64) / 16.f * scale, y = (int(bits >> 8 & 63) - 16) / 4.f * scale, z = (bits >> 16 & 15) / 4.f * scale;
  if (LOOKUP == FLAT) out[threadIdx.x] = tex2D<float4>(texture, x, y);
  if (LOOKUP == VOLUME) out[threadIdx.x] = tex3D<float4>(texture, x, y, z);
  if (LOOKUP == LAYERS) out[threadIdx.x] = tex2DLayered<float4>(texture, x, y, bits >> 29);
  if (LOOKUP == GATHER) out[threadIdx.x] = tex2Dgather<float4>(texture, x, y, 2);
  if (LOOKUP == CUBE) out[threadIdx.x] = texCubemap<float4>(texture, x - 4.01f, y - 4.03f, 3 * z - 6.07f);
  if (LOOKUP == LINEAR) out[threadIdx.x] = tex1Dfetch<float4>(texture, int(bits % 80) - 8);
}

__global__ void copy_surface(cudaSurfaceObject_t surface, const uint32_t *in, float4 *out) {
  int x = threadIdx.x % 10 - 1, y = threadIdx.x / 10 - 1;
  surf2Dwrite(float4{float(x), float(y), 1, 2}, surface, 16 * x, 2 * y, cudaBoundaryModeZero);
  __threadfence();
  __syncthreads();
  out[threadIdx.x] = surf2Dread<float4>(surface, 16 * x, y, cudaBoundaryModeClamp);
}

template <Lookup LOOKUP> void probe_texture(const char *name, cudaTextureAddressMode mode, bool filters, bool normalised) {
  std::vector<float> texels(4 * 8 * 8 * 6);
  for (float &texel : texels) texel = next_random() % 16;
  size_t depth = LOOKUP == CUBE ? 6 : LOOKUP == VOLUME || LOOKUP == LAYERS ? 4 : 0;
  cudaResourceDesc resource = {LOOKUP == LINEAR ? cudaResourceTypeLinear : cudaResourceTypeArray};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
  if (LOOKUP == LINEAR) {
    resource.res.linear = {upload(texels), format, 64 * 16};
  } else {
    CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, {8, 8, depth}, LOOKUP == CUBE ? cudaArrayCubemap : LOOKUP == LAYERS ? cudaArrayLayered : LOOKUP == GATHER ? cudaArrayTextureGather : cudaArraySurfaceLoadStore));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {texels.data(), 8 * 16, 8, 8}, copy.dstArray = resource.res.array.array, copy.extent = {8, 8, depth ? depth : 1}, copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));
  }
  cudaTextureDesc description = {{mode, mode, mode}, filters ? cudaFilterModeLinear : cudaFilterModePoint};
  description.normalizedCoords = normalised;
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  sample<LOOKUP><<<1, THREADS>>>(texture, normalised && LOOKUP != CUBE ? 0.125f : 1, in, (float4 *)out);
  report(name);
  if (LOOKUP != FLAT || filters || normalised) return;
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  copy_surface<<<1, THREADS>>>(surface, in, (float4 *)out);
  report("surface");
}

int main(int argc, char **) {
  verbose = argc > 1;
  CHECK(cudaMallocManaged(&in, 4 * 4096));
  CHECK(cudaMallocManaged(&out, 4 * WORDS));
  for (int i = 0; i < 4096; i++) in[i] = next_random();
#define RUN(name, ...) name<<<4, THREADS>>>(in, out), report(#name);
  ARITHMETIC(RUN)
#define RUN_ONCE(name) name<<<1, THREADS>>>(in, out), report(#name);
  RUN_ONCE(wgmma_sparse_f16) RUN_ONCE(wgmma_sparse_tf32) RUN_ONCE(wgmma_sparse_s8) RUN_ONCE(wgmma_b1)
  probe_tma();
  probe_texture<FLAT>("texture_point", cudaAddressModeClamp, false, false);
  probe_texture<FLAT>("texture_border", cudaAddressModeBorder, true, false);
  probe_texture<FLAT>("texture_wrap", cudaAddressModeWrap, true, true);
  probe_texture<FLAT>("texture_mirror", cudaAddressModeMirror, false, true);
  probe_texture<VOLUME>("texture_volume", cudaAddressModeClamp, true, false);
  probe_texture<LAYERS>("texture_layers", cudaAddressModeClamp, true, false);
  probe_texture<GATHER>("texture_gather", cudaAddressModeClamp, false, false);
  probe_texture<CUBE>("texture_cube", cudaAddressModeClamp, false, true);
  probe_texture<LINEAR>("texture_linear_memory", cudaAddressModeClamp, false, false);
}
