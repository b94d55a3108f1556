// microbench [--list | --once] [NAME...]: runs the probes whose names contain a NAME, and prints CSV.
// --once is for `warpsim trace`: three launches a probe (to warm up, of n units, of 2n), and no timing.
#include "probe.cuh"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int LAUNCHES_PER_GRAPH = 8, REPEATS = 7;

void check(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  fprintf(stderr, "microbench: %s\n", cudaGetErrorString(status));
  exit(1);
}

__global__ void spin(char *, int cycles) {
  for (long long end = clock64() + cycles; clock64() < end;) {
  }
}

class Bench {
public:
  Bench() {
    check(cudaStreamCreate(&stream_));
    check(cudaMalloc(&memory_, DATA_BYTES + LAUNCHES_PER_GRAPH * FRESH_BYTES));
  }

  void launch(const Probe &probe, int count) {
    probe.launch({count, memory_, memory_ + DATA_BYTES + turn_++ % LAUNCHES_PER_GRAPH * FRESH_BYTES, stream_});
    check(cudaGetLastError());
  }

  void zero() { check(cudaMemset(memory_, 0, DATA_BYTES + LAUNCHES_PER_GRAPH * FRESH_BYTES)); }

  double cycles_per_count(const Probe &probe, double clock_mhz) {
    return (cycles(probe, 2 * probe.count, clock_mhz) - cycles(probe, probe.count, clock_mhz)) / probe.count;
  }

private:
  double cycles(const Probe &probe, int count, double clock_mhz) {
    long long counted = 0;
    check(cudaMemcpy(memory_ + STOPWATCH_OFFSET, &counted, sizeof counted, cudaMemcpyHostToDevice));
    double timed = microseconds(probe, count) * clock_mhz;
    check(cudaMemcpy(&counted, memory_ + STOPWATCH_OFFSET, sizeof counted, cudaMemcpyDeviceToHost));
    return counted ? double(counted) : timed;
  }

  // The median time of one launch among back-to-back ones.
  double microseconds(const Probe &probe, int count) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaEvent_t begin, end;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
    for (int i = 0; i < LAUNCHES_PER_GRAPH; i++)
      launch(probe, count);
    check(cudaStreamEndCapture(stream_, &graph));
    check(cudaGraphInstantiate(&ready, graph, 0));
    check(cudaEventCreate(&begin));
    check(cudaEventCreate(&end));
    std::vector<float> times(REPEATS);
    for (float &time : times) {
      check(cudaGraphLaunch(ready, stream_));
      check(cudaEventRecord(begin, stream_));
      check(cudaGraphLaunch(ready, stream_));
      check(cudaEventRecord(end, stream_));
      check(cudaEventSynchronize(end));
      check(cudaEventElapsedTime(&time, begin, end));
    }
    std::sort(times.begin(), times.end());
    return times[REPEATS / 2] * 1000.0 / LAUNCHES_PER_GRAPH;
  }

  cudaStream_t stream_;
  char *memory_;
  size_t turn_ = 0;
};

void print_device(const cudaDeviceProp &device, double clock_mhz) {
  int memory_khz;
  check(cudaDeviceGetAttribute(&memory_khz, cudaDevAttrMemoryClockRate, 0));
  printf("device.arch,,,%d\n", device.major * 10 + device.minor);
  printf("device.sms,,,%d\n", device.multiProcessorCount);
  printf("device.clock_mhz,,,%.0f\n", clock_mhz);
  printf("device.l2_bytes,,,%d\n", device.l2CacheSize);
  printf("device.memory_mhz,,,%d\n", memory_khz / 1000);
  printf("device.memory_bits,,,%d\n", device.memoryBusWidth);
}

} // namespace

int main(int argc, char **argv) {
  std::vector<std::string> names(argv + 1, argv + argc);
  std::string mode = !names.empty() && names[0].rfind("--", 0) == 0 ? names[0] : "";
  names.erase(names.begin(), names.begin() + !mode.empty());
  if (!mode.empty() && mode != "--list" && mode != "--once")
    return fprintf(stderr, "usage: microbench [--list | --once] [NAME...]\n"), 2;
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  Probes probes;
  for (auto family : {add_arithmetic, add_tensor, add_memory, add_async, add_front_end})
    family(probes, device);

  Bench bench;
  double clock_mhz = 0;
  printf("probe,unit,units,cycles\n");
  if (mode.empty()) {
    bench.zero();
    Probes clock;
    add(clock, "clock", "cycle", spin, {1, 1}, 4000000, 1);
    bench.cycles_per_count(clock[0], 1); // wakes the GPU up
    clock_mhz = 1 / bench.cycles_per_count(clock[0], 1);
    print_device(device, clock_mhz);
  }
  for (const Probe &probe : probes) {
    auto chosen = [&](const std::string &name) {
      return mode == "--once" ? probe.name == name : probe.name.find(name) != std::string::npos;
    };
    if (!names.empty() && std::none_of(names.begin(), names.end(), chosen))
      continue;
    printf("%s,%s,%.0f,", probe.name.c_str(), probe.unit.c_str(), probe.count * probe.units_per_count);
    if (mode.empty())
      printf("%.5g", bench.cycles_per_count(probe, clock_mhz) / probe.units_per_count);
    printf("\n");
    fflush(stdout);
    for (int times : {2, 1, 2})
      if (mode == "--once")
        bench.launch(probe, times * probe.count);
  }
  check(cudaDeviceSynchronize());
  return 0;
}
