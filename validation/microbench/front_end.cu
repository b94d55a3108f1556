// Instruction fetch, launch cost and the dispatch of CTAs.
#include "probe.cuh"

namespace {

// A loop of KIB KiB of independent instructions.
template <int KIB> __global__ void long_loop(char *data, int count) {
  float values[8];
  for (int i = 0; i < 8; i++)
    values[i] = reinterpret_cast<float *>(data)[threadIdx.x + i];
#pragma unroll 1
  for (int i = 0; i < count; i++)
#pragma unroll
    for (int j = 0; j < KIB * 64; j++)
      asm volatile("mul.f32 %0, %0, %0;" : "+f"(values[j % 8]));
  for (float value : values)
    keep(data, value);
}

template <int KIB> void add_fetch(Probes &probes) {
  add(probes, "fetch_" + std::to_string(KIB) + "_kib", "instruction", long_loop<KIB>, {1, 32}, 1024 / KIB + 1, KIB * 64);
}

__global__ void empty(char *, int) {}

void add_dispatch(Probes &probes, const std::string &name, const char *unit, Shape shape, int count) {
  probes.push_back({name, unit, count, 1, [=](const Launch &launch) {
                      start(empty, {shape.ctas * launch.count, shape.threads, shape.shared_bytes}, launch);
                    }});
}

} // namespace

void add_front_end(Probes &probes, const cudaDeviceProp &device) {
  add_fetch<8>(probes);
  add_fetch<24>(probes);
  add_fetch<64>(probes);
  add_fetch<192>(probes);
  probes.push_back({"launch_latency", "launch", 10, 1, [](const Launch &launch) {
                      for (int i = 0; i < launch.count; i++)
                        start(empty, {1, 32}, launch);
                    }});
  int sms = device.multiProcessorCount;
  add_dispatch(probes, "cta_rate", "CTA", {1, 32}, 30000);
  add_dispatch(probes, "cta_8_warps_rate", "CTA", {1, 256}, 20000);
  add_dispatch(probes, "cta_32_warps_rate", "CTA", {1, 1024}, 8000);
  // With all of its shared memory taken, an SM runs one CTA at a time.
  add_dispatch(probes, "cta_latency", "wave", {sms, 32, int(device.sharedMemPerBlockOptin)}, 50);
  add_dispatch(probes, "cta_8_warps_latency", "wave", {sms, 256, int(device.sharedMemPerBlockOptin)}, 50);
}
