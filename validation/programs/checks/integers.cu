// Integer arithmetic of every width, with division, shifts and carries.
#include "check.cuh"

struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    int32_t x = int32_t(a), y = int32_t(b) | 2;
    uint32_t u = uint32_t(a), v = uint32_t(y);
    int64_t p = int64_t(a), q = int64_t(b | 2);
    uint64_t results[] = {uint64_t(x / y), uint64_t(x % y), u / v, u % v, a / q, a % q, uint64_t(p / q), uint64_t(p % q), a * b, a - b, a << (b & 63), a >> (b & 63),
      uint64_t(p >> (b & 63)), uint64_t(p < q ? p : q), a > b ? a : b, uint64_t(int16_t(a) * int8_t(b)), uint64_t((unsigned __int128)a * b >> 64), uint64_t((__int128)p * q >> 64),
      u << 7 | u >> 25, uint64_t(x / 7), a % 1000003, (a & ~b) ^ (a >> 9), uint64_t(x < y ? x : y), b - (a << 5), uint64_t(p <= q)};
    for (uint64_t result : results) *out++ = double(uint32_t(result)) + double(result >> 32) * 1048573;
  }
};

int main() { return compare_sides<Work>(0); }
