#include "sim/explain/figures.h"

static WsTraffic traffic(uint64_t sectors, double seconds, double peak) {
  double bytes = (double)sectors * WS_SECTOR_BYTES;
  return (WsTraffic){bytes, bytes / seconds, peak};
}

WsRoofline ws_roofline(const WsGpu *gpu, const WsKernelResult *kernel) {
  const WsCounters *counters = &kernel->counters;
  const struct {
    WsUnit pipe;
    uint64_t operations;
  } pipes[] = {{WS_UNIT_tensor, 2 * counters->tensor_fmas},
               {WS_UNIT_fp32, counters->fp32_operations + counters->fp32_fmas},
               {WS_UNIT_fp64, counters->fp64_operations + counters->fp64_fmas},
               {WS_UNIT_fp16, counters->fp16_flops}};
  size_t most = 0;
  for (size_t i = 1; i < G_N_ELEMENTS(pipes); i++)
    most = pipes[i].operations > pipes[most].operations ? i : most;
  double seconds = MAX(ws_kernel_us(gpu, kernel), 1e-6) / 1e6, operations = (double)pipes[most].operations;
  double busy = ws_unit_utilisation(gpu, counters->busy_ticks, kernel->cycles, pipes[most].pipe);
  return (WsRoofline){
      pipes[most].pipe,
      operations,
      operations / seconds,
      busy > 0 ? operations / seconds / busy : 0,
      traffic(counters->dram_read_sectors + counters->dram_write_sectors, seconds,
              ws_gpu_dram_bytes_per_second(gpu)),
      traffic(counters->l2_read_sectors + counters->l2_write_sectors + counters->l2_atomic_sectors, seconds,
              gpu->l2.slices * gpu->l2.slice_bytes * gpu->l2.clock_mhz * 1e6)};
}

WsWaves ws_waves(const WsGpu *gpu, const WsKernelResult *kernel) {
  uint32_t cluster = (uint32_t)MAX(ws_dim3_volume(kernel->launch.cluster), 1);
  WsWaves waves = {kernel->counters.ctas,
                   MAX((uint64_t)ws_resident_clusters(gpu, kernel->occupancy.ctas, cluster) * cluster, 1)};
  waves.in_last = waves.ctas ? (waves.ctas - 1) % waves.at_once + 1 : 0;
  waves.count = (double)waves.ctas / (double)waves.at_once;
  double sm_cycles = (double)gpu->sm.count * (double)MAX(kernel->active_cycles, 1);
  waves.idle = MAX(1 - (double)kernel->counters.sm_active_cycles / sm_cycles, 0);
  return waves;
}
