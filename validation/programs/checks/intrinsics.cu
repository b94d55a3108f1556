// Bit, SIMD, dynamic-programming and rounding intrinsics, against their definitions.
#include "check.cuh"

// `f` on each pair of elements of type T, with the result clamped to T if `saturate`.
template <class T, bool saturate = false, class F> uint32_t each(uint32_t a, uint32_t b, F f) {
  const int bits = 8 * sizeof(T), low = T(-1) < 0 ? -(1 << (bits - 1)) : 0, high = low + (1 << bits) - 1;
  uint32_t result = 0;
  for (int shift = 0; shift < 32; shift += bits) {
    int value = f(T(a >> shift), T(b >> shift));
    result |= (uint32_t(saturate ? std::clamp(value, low, high) : value) & ((1 << bits) - 1)) << shift;
  }
  return result;
}
#define EACH(intrinsic, expression, ...) SIDES(intrinsic(u, v), (each<__VA_ARGS__>(u, v, [](int p, int q) { return expression; })))

template <class F> uint32_t total(int count, F f) {
  uint32_t sum = 0;
  for (int i = 0; i < count; i++) sum += f(i);
  return sum;
}
#define TOTAL(count, expression) total(count, [&](int i) { return expression; })

inline float directed(double exact, float toward) {
  float near = float(exact);
  return near != exact && (near < exact) != (toward < exact) ? nextafterf(near, toward) : near;
}

struct Work {
  __host__ __device__ void operator()(uint64_t a, uint64_t b, double *out) const {
    uint32_t u = uint32_t(a), v = uint32_t(b), w = uint32_t(b >> 32);
    int x = u, y = v, z = w;
    uint64_t both = uint64_t(v) << 32 | u;
    float f = x / 4096.f, g = (y | 1) / 65536.f;
    double results[] = {
      EACH(__vadd2, p + q, int16_t), EACH(__vadd4, p + q, int8_t), EACH(__vsub2, p - q, int16_t), EACH(__vsub4, p - q, int8_t),
      EACH(__vaddss2, p + q, int16_t, true), EACH(__vaddss4, p + q, int8_t, true), EACH(__vaddus2, p + q, uint16_t, true), EACH(__vaddus4, p + q, uint8_t, true),
      EACH(__vsubss2, p - q, int16_t, true), EACH(__vsubss4, p - q, int8_t, true), EACH(__vsubus2, p - q, uint16_t, true), EACH(__vsubus4, p - q, uint8_t, true),
      EACH(__vmaxs2, std::max(p, q), int16_t), EACH(__vmaxu4, std::max(p, q), uint8_t), EACH(__vmins4, std::min(p, q), int8_t), EACH(__vminu2, std::min(p, q), uint16_t),
      EACH(__vabsdiffs2, abs(p - q), int16_t), EACH(__vabsdiffs4, abs(p - q), int8_t), EACH(__vabsdiffu2, abs(p - q), uint16_t), EACH(__vabsdiffu4, abs(p - q), uint8_t),
      EACH(__vavgu4, (p + q + 1) / 2, uint8_t), EACH(__vhaddu2, (p + q) / 2, uint16_t), EACH(__vcmpgts4, -(p > q), int8_t), EACH(__vcmpleu2, -(p <= q), uint16_t),
      EACH(__vsetne4, p != q, uint8_t), EACH(__vsetlts2, p < q, int16_t), EACH(__vimax_s16x2_relu, std::max({p, q, 0}), int16_t),
      /* 27 */ SIDES(__vabsss4(u), (each<int8_t, true>(u, u, [](int p, int) { return abs(p); }))), SIDES(__vneg2(u), each<int16_t>(u, u, [](int p, int) { return -p; })),
      SIDES(__vsadu4(u, v), TOTAL(4, abs(uint8_t(u >> 8 * i) - uint8_t(v >> 8 * i)))), SIDES(__vsads2(u, v), TOTAL(2, abs(int16_t(u >> 16 * i) - int16_t(v >> 16 * i)))),
      SIDES(uint32_t(__dp4a(x, y, z)), w + TOTAL(4, int8_t(u >> 8 * i) * int8_t(v >> 8 * i))), SIDES(__dp2a_hi(u, v, w), w + TOTAL(2, uint16_t(u >> 16 * i) * uint8_t(v >> (16 + 8 * i)))),
      SIDES(__byte_perm(u, v, w), TOTAL(4, uint32_t(uint8_t(both >> 8 * (w >> 4 * i & 7))) << 8 * i)), SIDES(__brev(u), TOTAL(32, (u >> i & 1) << (31 - i))),
      SIDES(uint32_t(__brevll(a)), TOTAL(32, uint32_t(a >> (63 - i) & 1) << i)), SIDES(__clzll(a), a ? __builtin_clzll(a) : 64), SIDES(__ffsll(a), __builtin_ffsll(a)),
      /* 38 */ SIDES(__popcll(a), __builtin_popcountll(a)), SIDES(__funnelshift_l(u, v, w), uint32_t(both << (w & 31) >> 32)), SIDES(__funnelshift_rc(u, v, w & 63), uint32_t(both >> std::min(w & 63, 32u))),
      SIDES(__mulhi(x, y), int64_t(x) * y >> 32), SIDES(__umul24(u, v), (u & 0xffffff) * (v & 0xffffff)), SIDES(__sad(x, y, w), uint32_t(llabs(int64_t(x) - y) + w)),
      SIDES(__rhadd(x, y), (int64_t(x) + y + 1) >> 1), SIDES(__vimax3_s32(x, y, z), std::max({x, y, z})), SIDES(__viaddmin_s32_relu(x / 2, y / 2, z), std::max(0, std::min(x / 2 + y / 2, z))),
      /* 47 */ SIDES(__fadd_rd(f, g), directed(double(f) + g, -INFINITY)), SIDES(__fmul_ru(f, g), directed(double(f) * g, INFINITY)), SIDES(__fdiv_rz(f, g), directed(double(f) / g, 0)),
      SIDES(__fsqrt_ru(fabsf(f)), directed(sqrt(fabs(double(f))), INFINITY)), SIDES(__frcp_rn(g), 1 / g), SIDES(__saturatef(f / 1e5f), std::clamp(f / 1e5f, 0.f, 1.f)),
      SIDES(__int2float_rz(x), directed(x, 0)), SIDES(__float2int_ru(f), ceilf(f)), SIDES(__float2ull_rd(fabsf(f)), floorf(fabsf(f))), SIDES(__double2float_rd(x / 3.0), directed(x / 3.0, -INFINITY)),
      /* 57 */ double(fminf(fminf(f, g), z)), double(f < g ? f : -g), double(truncf(f)), double(int16_t(g)), double(uint8_t(fabsf(g) / 256)), double(float(a)), double(float(int8_t(u >> 8))), double(f >= g),
      double(std::clamp(x >> 20, -128, 127)), double(std::clamp(y >> 12, 0, 65535)), double(llabs(int64_t(a) >> 12)), double(std::min(a, b) >> 12), double(std::max(int64_t(a), int64_t(b)) >> 12)};
    for (double result : results) *out++ = result;
  }
};

int main() { return compare_sides<Work>(0); }
