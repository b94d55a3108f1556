// Single-precision library functions.
#include "check.cuh"

struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    float x = float(a % 20001) / 1000 - 10, y = float(b % 9973 + 1) / 100;
    float results[] = {x / y, sqrtf(y), expf(x), logf(y), sinf(x), cosf(x * 65536), tanhf(x), powf(y, x / 8), atan2f(x, y), erff(x), fmodf(x, y), floorf(x), rintf(x), fminf(x, y), cbrtf(x), log1pf(y), ldexpf(x, -140) / ldexpf(y, -130), copysignf(y, x)};
    for (float result : results) *out++ = result;
  }
};

int main() { return compare_sides<Work>(1e-5); }
