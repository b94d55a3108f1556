#include "hardware/power.h"

#include "base/error.h"

#include <string.h>

#define PICO 1e-12
#define SECTOR_BYTES 32
#define SECTORS_PER_WAVEFRONT 4

/* Linear between the curve's points, and along its last stretch above them. */
static double volts_at(const WsGpu *gpu, double clock_mhz) {
  const uint32_t *clocks = gpu->power.curve_mhz.items, *millivolts = gpu->power.curve_mv.items;
  if (gpu->power.curve_mhz.count == 1 || clock_mhz <= clocks[0])
    return millivolts[0] / 1000.0;
  uint32_t upper = 1;
  while (upper + 1 < gpu->power.curve_mhz.count && clocks[upper] < clock_mhz)
    upper++;
  double along = (clock_mhz - clocks[upper - 1]) / (clocks[upper] - clocks[upper - 1]);
  return (millivolts[upper - 1] + along * (millivolts[upper] - millivolts[upper - 1])) / 1000;
}

WsEnergy ws_energy(const WsGpu *gpu, const WsCounters *counters, double clock_mhz, double seconds) {
  double volts = volts_at(gpu, clock_mhz), core = PICO * volts * volts;
  uint64_t sm_sectors = counters->l1_read_sectors + counters->l1_write_sectors + counters->tma_read_sectors +
                        counters->tma_write_sectors + counters->multicast_sectors + counters->cluster_sectors;
  uint64_t wavefronts =
      counters->shared_wavefronts + counters->tensor_operand_wavefronts + sm_sectors / SECTORS_PER_WAVEFRONT;
  uint64_t l2_sectors = counters->l2_read_sectors + counters->l2_write_sectors + counters->l2_atomic_sectors +
                        counters->l2_fabric_sectors;
  uint64_t dram_bytes = (counters->dram_read_sectors + counters->dram_write_sectors) * SECTOR_BYTES;
  WsEnergy energy = {
      .tensor = core * gpu->power.fma_pj * (double)counters->tensor_fma_bits / 16,
      .sm = core * (gpu->power.sm_cycle_pj * (double)counters->sm_active_cycles +
                    gpu->power.instruction_pj * (double)counters->warp_instructions),
      .shared = core * gpu->power.shared_pj * (double)wavefronts,
      .l2 = core * gpu->power.l2_pj * (double)l2_sectors,
      .dram = PICO * gpu->power.dram_pj * (double)dram_bytes,
      .background = (gpu->power.board_w + gpu->power.leakage_w * gpu->sm.count * volts * volts) * seconds,
  };
  energy.total = energy.tensor + energy.sm + energy.shared + energy.l2 + energy.dram + energy.background;
  return energy;
}

static gboolean apply_mode(WsGpu *gpu, const char *values, GError **error) {
  static const char *const keys[] = {"sm.count", "sm.clock_mhz", "dram.clock_mhz"};
  g_auto(GStrv) fields = g_strsplit(values, "/", -1);
  if (g_strv_length(fields) != G_N_ELEMENTS(keys))
    return ws_fail(error, WS_ERROR_INPUT, "power.modes has '%s' where SMS/SM_MHZ/DRAM_MHZ belongs", values);
  double full_clock = gpu->sm.clock_mhz;
  for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
    if (!ws_config_set(ws_config_find(ws_gpu_keys(gpu), keys[i], NULL), gpu, fields[i], error))
      return FALSE;
  gpu->l2.clock_mhz *= gpu->sm.clock_mhz / full_clock;
  return TRUE;
}

gboolean ws_gpu_set_power_mode(WsGpu *gpu, const char *name, GError **error) {
  if (!*gpu->power.modes)
    return ws_fail(error, WS_ERROR_INPUT, "%s has no power modes (power.modes); use --power-limit or --clock",
                   gpu->name);
  g_auto(GStrv) modes = g_strsplit(gpu->power.modes, " ", -1);
  size_t length = strlen(name);
  for (char **mode = modes; *mode; mode++)
    if (g_ascii_strncasecmp(*mode, name, length) == 0 && (*mode)[length] == '=')
      return apply_mode(gpu, *mode + length + 1, error);
  return ws_fail(error, WS_ERROR_INPUT, "%s has no power mode '%.40s'; it has (SMs/SM MHz/memory MHz) %s",
                 gpu->name, name, gpu->power.modes);
}
