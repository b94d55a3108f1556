#include "hardware/area.h"

#define MIB (1024.0 * 1024)

/* The tensor cores are as large as the fastest instruction family needs. */
static double tensor_rate(const WsGpu *gpu) {
  double rate = gpu->mma.enabled ? MAX(gpu->mma.f16_rate, gpu->mma.f16_half_rate) : 0;
  rate = MAX(rate, gpu->wgmma.enabled ? gpu->wgmma.f16_rate : 0);
  return MAX(rate, gpu->tcgen05.enabled ? gpu->tcgen05.f16_rate : 0);
}

WsArea ws_area(const WsGpu *gpu) {
  double sms = gpu->sm.count * gpu->area.process;
  double tmem_words = gpu->tcgen05.enabled ? (double)gpu->tmem.lanes * gpu->tmem.columns : 0;
  WsArea area = {
      .lanes = sms * (gpu->area.fp32_lane * gpu->sm.fp32_lanes + gpu->area.fp64_lane * gpu->sm.fp64_lanes),
      .tensor = sms * gpu->area.tensor_fma * tensor_rate(gpu),
      .sm_storage =
          sms * gpu->area.sram * (4 * (gpu->sm.registers + tmem_words) + (double)gpu->l1.size) / MIB,
      .sm_control = sms * gpu->area.sub_core * gpu->sm.schedulers,
      .l2 = gpu->area.process * gpu->area.sram * (double)gpu->l2.size / MIB,
      .dram_interface = gpu->area.dram_pin * gpu->dram.channels * gpu->dram.channel_bits,
      .uncore = gpu->area.uncore,
  };
  area.total = area.lanes + area.tensor + area.sm_storage + area.sm_control + area.l2 + area.dram_interface +
               area.uncore;
  return area;
}
