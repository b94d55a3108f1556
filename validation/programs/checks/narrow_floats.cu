// Arithmetic and conversions of f16, bf16, fp8, fp6 and fp4. NVIDIA's headers compute the CPU's side in software.
#include "check.cuh"
#include <cuda_bf16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

template <class T, class Pair> struct Arithmetic {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    float f = (int(a % 4001) - 2000) / 256.f, g = (b % 2000 + 1) / 256.f;
    T x = f, y = g;
    Pair p(x, y), q(y, T(0.75f)), sum = p + q, product = p * q, most = __hmax2(p, q), flipped = __hneg2(__habs2(__lowhigh2highlow(p)));
    float wide_x = x, wide_y = y;
    double results[] = {float(x + y), float(x - y), float(x * y), float(x / y), float(sum.x), float(sum.y), float(product.y), float(most.x), float(flipped.y), float(__hmin_nan(x, y)),
      float(__hadd_sat(x, y)), double(x < y), double(__hbge2(p, q)), float(__hlt2(p, q).y), double(__hgtu2_mask(p, q)), double(__hisnan(x)), double(__hisinf(y)), double(int(x)),
      double(short(x)), double((unsigned char)y), double((signed char)x), double((long long)x), double((unsigned long long)y), float(T(int(a % 60000))), float(T(short(b))), float(T((long long)(a % 50000))),
      float(T(double(f) / 3)), float(T((unsigned short)(b % 60000))), wide_x + g, fmaf(wide_x, wide_y, g),
      /* 30 */ SIDES(float(hexp(x)), expf(x)), SIDES(float(h2exp2(p).y), exp2f(y)), SIDES(float(hlog(y)), logf(y)), SIDES(float(hsqrt(y)), sqrtf(y)), SIDES(float(h2rsqrt(q).x), 1 / sqrtf(y)),
      SIDES(float(hsin(x)), sinf(x)), SIDES(float(h2tanh_approx(p).y), tanhf(y)), SIDES(float(htanh_approx(x)), tanhf(x)), SIDES(float(hfloor(x)), floorf(x)), SIDES(float(h2rint(p).y), rintf(y)),
      /* 40 */ SIDES(float(__hfma2_relu(p, q, q).x), fmaxf(0, wide_x * wide_y + wide_y)), SIDES(float(__hcmadd(p, q, q).x), wide_x * wide_y + wide_y / 4), SIDES(float(__hmax(__hmax(x, y), sum.y)), fmaxf(wide_x, sum.y))};
    for (double result : results) *out++ = result;
  }
};

struct Conversions {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    float f = (int(a % 4001) - 2000) / 256.f, g = (b % 200000 + 1) / 256.f;
    float2 pair = {f, g};
    __nv_fp8x4_e4m3 four(float4{f, g, -g, f / 64});
    double results[] = {float(__nv_fp8_e4m3(f)), float(__nv_fp8_e5m2(g)), float2(__nv_fp8x2_e5m2(pair)).x, float4(four).z, float4(four).w, float(__nv_fp8_e4m3(__half(g))),
      double(__nv_fp8x2_e4m3(__floats2half2_rn(f, g)).__x), double(__nv_fp8_e5m2(__nv_bfloat16(f)).__x), float(__nv_fp6_e2m3(f)), float2(__nv_fp6x2_e3m2(pair)).y, float(__nv_fp4_e2m1(f)),
      /* 11 */ double(__nv_fp4x2_e2m1(pair).__x), float(__nv_fp8_e8m0(g)), double(__nv_fp8x2_e8m0(float2{g, 3 * g}).__x), double(__nv_fp8_e8m0(__nv_bfloat16(g)).__x), float(__float2half_rd(g)), float(__float2half_rz(f)),
      float(__float2bfloat16_ru(g)), float(__float2bfloat16_rz(f)), __bfloat1622float2(__float22bfloat162_rn(pair)).y, float(__half(__nv_bfloat16(g))), float(__nv_bfloat16(__half(g)))};
    for (double result : results) *out++ = result;
  }
};

int main() { return compare_sides<Conversions>(0) || compare_sides<Arithmetic<__half, __half2>>(4e-3) || compare_sides<Arithmetic<__nv_bfloat16, __nv_bfloat162>>(3e-2); }
