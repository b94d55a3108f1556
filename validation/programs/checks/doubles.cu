// Double-precision library functions.
#include "check.cuh"

struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    double x = double(a % 20001) / 1000 - 10, y = double(b % 9973 + 1) / 100;
    double results[] = {x / y, sqrt(y), exp(x), log(y), sin(x), cos(x * 0x1p40), tanh(x), pow(y, x), atan2(x, y), fmod(x, y), ceil(x), fmax(x, y), fmin(x, -y), cbrt(x), hypot(x, y), 1 / y};
    for (double result : results) *out++ = result;
  }
};

int main() { return compare_sides<Work>(1e-13); }
