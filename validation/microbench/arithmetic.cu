// Latency (one warp, one chain) and issue rate (one SM, 16 warps of four chains) of each pipe, and barriers.
#include "probe.cuh"

namespace {

constexpr int UNROLL = 32;

#define OPERATION(Name, Type, constraint, text) \
  struct Name { \
    using Value = Type; \
    static __device__ void step(Type &value, Type other) { asm volatile(text : "+" constraint(value) : constraint(other)); } \
  }

OPERATION(Ffma, float, "f", "fma.rn.f32 %0, %0, %1, %0;");
OPERATION(Imad, int, "r", "mad.lo.s32 %0, %0, %0, %1;");
OPERATION(Shift, int, "r", "shf.l.wrap.b32 %0, %0, %1, %0;");
OPERATION(Hfma2, int, "r", "fma.rn.f16x2 %0, %0, %1, %0;");
OPERATION(Dfma, double, "d", "fma.rn.f64 %0, %0, %1, %0;");
OPERATION(Mufu, float, "f", "ex2.approx.ftz.f32 %0, %0;");
OPERATION(Popc, int, "r", "popc.b32 %0, %0;");
OPERATION(Shuffle, int, "r", "shfl.sync.bfly.b32 %0, %0, 1, 31, -1;");
OPERATION(ImadWide, long long, "l", "{.reg .b32 a, b; mov.b64 {a, b}, %0; mad.wide.u32 %0, a, b, %1;}");

__constant__ int table[64];

struct ConstantLoad {
  using Value = int;
  static __device__ void step(int &value, int) { value = *reinterpret_cast<int *>(reinterpret_cast<char *>(table) + value); }
};

template <class Operation, int CHAINS> __global__ void chains(char *data, int count) {
  using Value = typename Operation::Value;
  const Value *zeros = reinterpret_cast<Value *>(data) + threadIdx.x;
  Value values[CHAINS], other = zeros[CHAINS];
  for (int chain = 0; chain < CHAINS; chain++)
    values[chain] = zeros[chain];
#pragma unroll 1
  for (int i = 0; i < count; i++)
#pragma unroll
    for (int j = 0; j < UNROLL * CHAINS; j++)
      Operation::step(values[j % CHAINS], other);
  for (Value value : values)
    keep(data, value);
}

template <class Operation> void add_pipe(Probes &probes, const std::string &name) {
  add(probes, name + "_latency", "instruction", chains<Operation, 1>, {1, 32}, 200, UNROLL);
  add(probes, name + "_rate", "instruction on an SM", chains<Operation, 4>, {1, 512}, 40, UNROLL * 4 * 16);
}

__global__ void loop(char *data, int count) {
  int value = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < count; i++)
    Shift::step(value, i);
  keep(data, value);
}

// Each trip diverges and reconverges.
__global__ void diverge(char *data, int count) {
  int value = reinterpret_cast<int *>(data)[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    if ((threadIdx.x + i) & 1) {
#pragma unroll
      for (int j = 0; j < 12; j++)
        Shift::step(value, i);
    } else {
#pragma unroll
      for (int j = 0; j < 12; j++)
        Imad::step(value, i);
    }
  }
  keep(data, value);
}

__global__ void barriers(char *, int count) {
#pragma unroll 1
  for (int i = 0; i < count; i++)
#pragma unroll
    for (int j = 0; j < UNROLL; j++)
      asm volatile("bar.sync 0;");
}

} // namespace

void add_arithmetic(Probes &probes, const cudaDeviceProp &) {
  add_pipe<Ffma>(probes, "ffma");
  add_pipe<Imad>(probes, "imad");
  add_pipe<ImadWide>(probes, "imad_wide");
  add_pipe<Shift>(probes, "alu");
  add_pipe<Hfma2>(probes, "hfma2");
  add_pipe<Dfma>(probes, "dfma");
  add_pipe<Mufu>(probes, "mufu");
  add_pipe<Popc>(probes, "popc");
  add_pipe<Shuffle>(probes, "shuffle");
  add_pipe<ConstantLoad>(probes, "constant");
  add(probes, "branch_latency", "trip", loop, {1, 32}, 2000, 1);
  add(probes, "branch_rate", "trip on an SM", loop, {1, 1024}, 1000, 32);
  add(probes, "divergence_latency", "trip", diverge, {1, 32}, 400, 1);
  for (int warps : {1, 4, 8, 32})
    add(probes, "barrier_" + std::to_string(warps) + "_warps", "barrier", barriers, {1, 32 * warps}, 50, UNROLL);
}
