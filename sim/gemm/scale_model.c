#include "sim/gemm/scale_model.h"

#include <math.h>

/* One for each L2 partition. */
#define MODEL_GPCS 2

WsScaleModel ws_full_size_model(const WsGpu *gpu, const WsGemmPlan *plan) {
  return (WsScaleModel){*gpu, {.width = plan->wave_size}};
}

/* Rounds a count of units, and returns the factor on each one's rate that makes up for the rounding. */
static double scale_units(uint32_t *count, double share, uint32_t multiple) {
  double exact = *count * share;
  *count = (uint32_t)MAX(round(exact / multiple), 1) * multiple;
  return exact / *count;
}

static void scale_memory(WsGpu *gpu, double share) {
  gpu->l2.slice_bytes *= scale_units(&gpu->l2.slices, share, gpu->l2.partitions);
  gpu->dram.clock_mhz *= scale_units(&gpu->dram.channels, share, gpu->l2.partitions);
  gpu->l2.fabric_bytes *= share;
  gpu->l2.size = (uint64_t)((double)gpu->l2.size * share);
  gpu->launch.cta_interval /= share;
}

/* Persistent CTAs all have the same work, so the largest GPC, whose links are shared most, ends last. */
static uint32_t model_gpc_sms(const GArray *sizes, const WsGpu *gpu, const WsGemmPlan *plan) {
  uint32_t sms = gpu->sm.count / sizes->len;
  for (unsigned i = 0; ws_gemm_is_persistent(plan) && i < sizes->len; i++)
    sms = MAX(sms, g_array_index(sizes, uint32_t, i));
  return sms - sms % plan->cluster_size;
}

WsScaleModel ws_scale_model(const WsGpu *gpu, const WsGemmPlan *plan, bool halved) {
  WsScaleModel model = ws_full_size_model(gpu, plan);
  g_autoptr(GArray) sizes = ws_gpu_gpc_sizes(gpu);
  uint32_t whole = model_gpc_sms(sizes, gpu, plan), granule = MAX(plan->cluster_size, 2);
  uint32_t sms = halved && whole >= 2 * granule ? whole / 2 / granule * granule : whole;
  uint32_t width = MODEL_GPCS * sms * plan->ctas_per_sm / plan->cluster_size;
  if (!width || 2 * width > plan->wave_size || 3 * plan->items < plan->wave_size)
    return model;
  /* Single CTAs are numbered GPC by GPC, while clusters go to the GPCs in turn. */
  model.slice = (WsGemmSlice){width, MODEL_GPCS, plan->cluster_size > 1 ? sizes->len : MODEL_GPCS};
  model.gpu.sm.count = MODEL_GPCS * sms;
  model.gpu.gpc.sizes = (WsConfigLIST){1, {sms}};
  model.gpu.gpc.singletons = 0;
  model.gpu.noc.gpc_read_bytes *= (double)sms / whole;
  model.gpu.noc.gpc_write_bytes *= (double)sms / whole;
  scale_memory(&model.gpu,
               (double)ws_gemm_slice_items(plan, model.slice, 0) / (double)MIN(plan->items, plan->wave_size));
  return model;
}

void ws_scale_model_restore(const WsScaleModel *model, const WsGpu *gpu, uint64_t busy_ticks[WS_UNIT_COUNT]) {
  const WsGpu *small = &model->gpu;
  const struct {
    WsUnit unit;
    double rate; /* of one instance, beside the real one's */
  } scaled[] = {
      {WS_UNIT_gpc_read, small->noc.gpc_read_bytes / gpu->noc.gpc_read_bytes},
      {WS_UNIT_gpc_write, small->noc.gpc_write_bytes / gpu->noc.gpc_write_bytes},
      {WS_UNIT_l2, small->l2.slice_bytes / gpu->l2.slice_bytes},
      {WS_UNIT_l2_write, small->l2.slice_bytes / gpu->l2.slice_bytes},
      {WS_UNIT_fabric, small->l2.fabric_bytes / small->l2.slices / (gpu->l2.fabric_bytes / gpu->l2.slices)},
      {WS_UNIT_dram, small->dram.clock_mhz / gpu->dram.clock_mhz},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(scaled); i++)
    busy_ticks[scaled[i].unit] = (uint64_t)((double)busy_ticks[scaled[i].unit] * scaled[i].rate);
}
