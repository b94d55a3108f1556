// Conversions among integers and floats of 8 to 64 bits.
#include "check.cuh"
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    float x = float(int(b % 800001) - 400000) / 1024;
    double results[] = {float(a), float(int64_t(a)), double(a), double(int64_t(a)), float(int(a)), float(uint32_t(a)), double(int(x)), double(int64_t(x * 0x1p30f)), double(uint32_t(fabs(x * 3.0))), float(double(a)), float(int8_t(a >> 8)), float(uint16_t(a >> 16)),
      __half2float(__float2half(x)), __half2float(__float2half_rz(x)), __half2float(__float2half(x * 0x1p-20f)), __bfloat162float(__float2bfloat16(x)), float(__nv_fp8_e4m3(x * 2)), float(__nv_fp8_e5m2(x))};
    for (double result : results) *out++ = result;
  }
};

int main() { return compare_sides<Work>(0); }
