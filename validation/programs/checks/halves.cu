// Packed f16 and bf16 arithmetic.
#include "check.cuh"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    float w = float(a % 2001) / 64 - 15, x = float(b % 999) / 32, y = float(a % 77) - 30.5f;
    __half2 p = __floats2half2_rn(w, x), q = __floats2half2_rn(y, w);
    __nv_bfloat162 r = __floats2bfloat162_rn(w, x), s = __floats2bfloat162_rn(y, w);
    for (__half2 result : {__hadd2(p, q), __hmul2(p, __lowhigh2highlow(q)), __hsub2(__habs2(p), __high2half2(q)), __hmax2(p, q), __hlt2(p, q), __hadd2(p, __floats2half2_rn(1.5f, -3))}) {
      *out++ = __low2float(result);
      *out++ = __high2float(result);
    }
    for (__nv_bfloat162 result : {__hadd2(r, s), __hmul2(r, s), __hmin2(r, s)}) {
      *out++ = __low2float(result);
      *out++ = __high2float(result);
    }
    *out = __hbgt2(p, q) + 2 * __hlt(p.y, q.x);
  }
};

int main() { return compare_sides<Work>(0); }
