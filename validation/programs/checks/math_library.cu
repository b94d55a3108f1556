// The math library in both precisions, with the slow paths of large arguments.
#include "check.cuh"

template <class T> struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    T x = T(int(a % 20001) - 10000) / 1024, y = T(b % 9999 + 1) / 512, unit = x / 16, huge = x * T(1 << 30) * T(1 << 20);
    int exponent, quotient;
    T whole, results[] = {pow(y, x), sin(huge), cos(x), tan(unit), fmod(huge, y), remainder(x, y), exp(x), exp2(x), expm1(unit), log(y), log2(y), log10(y), log1p(y),
      asin(unit), acos(unit), atan2(x, y), sinh(x), tanh(x), asinh(x), cbrt(x), hypot(x, y), erf(x), erfc(unit), lgamma(y), sqrt(y), x / y, round(x), rint(x), ceil(x),
      T(llround(huge)), ldexp(x, int(b % 40) - 20), frexp(x, &exponent), T(exponent), modf(x, &whole), whole, copysign(y, x), fdim(x, y), nextafter(x, y), logb(y),
      remquo(x, y, &quotient), T(quotient % 8), fmax(x, y), T(isfinite(1 / x)), T(SIDES(rsqrt(y), 1 / sqrt(y))), T(SIDES(sinpi(unit), sin(M_PI * unit)))};
    for (T result : results) *out++ = result;
  }
};

int main() { return compare_sides<Work<float>>(2e-6) || compare_sides<Work<double>>(1e-14); }
