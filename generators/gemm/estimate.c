#include "generators/gemm/estimate.h"

#include "generators/gemm/resources.h"
#include "generators/gemm/tiles.h"
#include "hardware/gpu.h"
#include "hardware/power.h"

#include <math.h>

#define WAVEFRONT_BYTES 128
#define MAX_SWIZZLE 16
/* Another order of tiles must cost less than this share of the best so far. */
#define CLEAR_GAIN 0.99
/* Of the reads that a GPC could merge, those that come close enough together. */
#define MERGED_SHARE 0.7
#define MOST_NEIGHBOURS 16
/* What a byte from L2 costs beside one from DRAM. */
#define L2_WEIGHT 0.2
/* An overlapped epilogue still takes issue slots and bandwidth from the main loop. */
#define UNHIDDEN_EPILOGUE 0.5
/* A resource that is not the limit still costs some time and power. */
#define SECONDARY_WEIGHT 0.1
/* What a request for part of a line costs beyond its bytes, as a share of the rest of the line. */
#define PART_LINE_COST 0.4
/* Of the reads that a CTA could find in L2, those that it misses by being out of step with the others. */
#define OUT_OF_STEP 0.05
/* The shares of their peaks that can be had. */
#define USABLE_L2_SIZE 0.8
#define USABLE_L2_RATE 0.85
#define USABLE_DRAM_RATE 0.9

/* Rough costs of the generated kernels' parts, in cycles. */
#define START_CYCLES 2500
#define LOAD_CYCLES 300 /* in the SM, from a load's issue to its use */
#define LOOP_CYCLES 170 /* a step's own instructions */
/* A multistage CTA's barrier leaves the tensor cores idle, less so if another CTA fills the gap. */
#define BARRIER_CYCLES 80
#define FILLED_BARRIER_CYCLES 30
#define EPILOGUE_CYCLES 300
#define EPILOGUE_ROUND_CYCLES 220
#define CYCLES_PER_SPLIT 150.0
#define REDUCED_BYTES_PER_CYCLE 6.0   /* on each SM */
#define INSTRUCTIONS_PER_WARP_STEP 45 /* with wgmma or tcgen05 */

double ws_gemm_footprint_bytes(const WsGemmPlan *plan) {
  double bytes = (double)plan->reduced.slab_bytes * (plan->problem.reads_c ? 2 : 1);
  for (unsigned i = 0; i < plan->input_count; i++)
    bytes += (double)plan->inputs[i].slab_bytes;
  return bytes * plan->problem.batch;
}

/* What many SMs read is held once in each partition. */
static double usable_l2_bytes(const WsGpu *gpu) {
  return USABLE_L2_SIZE * (double)gpu->l2.size / gpu->l2.partitions;
}

/* One cluster's share of A (or B), over all its steps. */
static double panel_bytes(const WsGemmPlan *plan, bool along_n) {
  double bytes = 0;
  for (unsigned i = 0; i < plan->input_count; i++) {
    const WsGemmMatrix *matrix = &plan->inputs[i];
    double rows =
        MIN(matrix->tile_rows * (along_n ? plan->cluster.n * plan->design.cta_group : plan->cluster.m),
            matrix->rows);
    bytes += matrix->along_n == along_n ? rows * matrix->bits / 8 : 0;
  }
  return bytes * plan->steps * plan->cta.k;
}

static double input_traffic(const WsGpu *gpu, const WsGemmPlan *plan, WsGemmRaster raster, uint32_t swizzle) {
  bool along_m = raster == WS_RASTER_ALONG_M;
  double length = along_m ? plan->clusters_m : plan->clusters_n,
         breadth = along_m ? plan->clusters_n : plan->clusters_m;
  double moving = panel_bytes(plan, !along_m), held = panel_bytes(plan, along_m);
  double width = MIN(MAX(swizzle, plan->wave_size / length), breadth),
         reach = MIN(plan->wave_size / width, length);
  double held_passes = width * held + reach * moving <= usable_l2_bytes(gpu) ? 1 : length / MAX(reach, 1);
  double moving_passes = length * moving + width * held <= usable_l2_bytes(gpu) ? 1 : breadth / width;
  return (breadth * held * held_passes + length * moving * moving_passes) * plan->problem.batch *
         plan->design.split_k;
}

static uint32_t gpc_count(const WsGpu *gpu) {
  return (uint32_t)ws_ceil_div(gpu->sm.count, gpu->gpc.sizes.items[0]);
}

/* A CTA's reads from L2 in a step. Multicast shares them out, and the clusters of a GPC that need one panel
 * have their reads merged. */
static double l2_bytes(const WsGpu *gpu, const WsGemmPlan *plan) {
  uint32_t gpcs = gpc_count(gpu), stride = plan->cluster_size > 1 ? gpcs : 1, rows = 0, columns = 0;
  uint32_t count = (uint32_t)CLAMP(MIN(plan->items, plan->wave_size) / gpcs, 1, MOST_NEIGHBOURS);
  WsGemmTile tiles[MOST_NEIGHBOURS];
  for (uint32_t i = 0; i < count; i++) {
    tiles[i] = ws_gemm_tile(plan, (uint64_t)i * stride, 0);
    bool new_row = true, new_column = true;
    for (uint32_t j = 0; j < i; j++) {
      bool same_slab = tiles[j].batch == tiles[i].batch && tiles[j].split == tiles[i].split;
      new_row &= !same_slab || tiles[j].m != tiles[i].m;
      new_column &= !same_slab || tiles[j].n != tiles[i].n;
    }
    rows += new_row;
    columns += new_column;
  }
  double least = gpu->gpc.merge_window ? 1.0 / gpu->gpc.merge_limit : 1;
  double a = 1 - MERGED_SHARE * (1 - MAX((double)rows / count, least)),
         b = 1 - MERGED_SHARE * (1 - MAX((double)columns / count, least));
  return (a * panel_bytes(plan, false) + b * panel_bytes(plan, true)) / plan->steps / plan->cluster_size;
}

static double traffic_cost(const WsGpu *gpu, const WsGemmPlan *plan) {
  return input_traffic(gpu, plan, plan->design.raster, plan->design.swizzle) +
         L2_WEIGHT * l2_bytes(gpu, plan) * plan->steps * plan->cluster_size * (double)plan->items;
}

void ws_gemm_choose_raster(const WsGpu *gpu, WsGemmPlan *plan) {
  WsGemmPlan trial = *plan;
  double best = traffic_cost(gpu, plan);
  for (trial.design.swizzle = 1; trial.design.swizzle <= MAX_SWIZZLE; trial.design.swizzle *= 2) {
    for (trial.design.raster = WS_RASTER_ALONG_M; trial.design.raster <= WS_RASTER_ALONG_N;
         trial.design.raster++) {
      double cost = traffic_cost(gpu, &trial);
      if (cost < CLEAR_GAIN * best) {
        best = cost;
        plan->design = trial.design;
      }
    }
  }
}

double ws_gemm_tensor_cycles(const WsGpu *gpu, const WsGemmPlan *plan) {
  double rate = ws_gemm_rate(gpu, &plan->problem, plan->design.family);
  bool half_idle = plan->design.family == WS_FAMILY_TCGEN05 && plan->design.cta_group == 1;
  double cycles = (double)(half_idle ? gpu->tmem.lanes : plan->cta.m) * plan->cta.n * plan->cta.k / rate;
  return cycles * MAX(4.0 / plan->consumer_warps, 1) / (plan->design.family == WS_FAMILY_TCGEN05 ? 4 : 1);
}

static double operand_wavefronts(const WsGemmPlan *plan) {
  double groups = (double)plan->cta.k / plan->instruction.k,
         pieces = (double)plan->cta.n / plan->instruction.n;
  if (plan->design.family == WS_FAMILY_MMA_SYNC)
    return groups * plan->consumer_warps *
           (ws_gemm_fragment_registers(plan, 0) + ws_gemm_fragment_registers(plan, 1));
  double b_reads = plan->design.family == WS_FAMILY_WGMMA ? plan->cta.m / 64.0 : 1;
  return (plan->inputs[0].tile_bytes * pieces + plan->inputs[1].tile_bytes * b_reads) / WAVEFRONT_BYTES;
}

static double soft_maximum(const double *values, size_t count) {
  double largest = 0, sum = 0;
  for (size_t i = 0; i < count; i++) {
    largest = MAX(largest, values[i]);
    sum += values[i];
  }
  return largest + SECONDARY_WEIGHT * (sum - largest);
}

/* A factor on the time that moving the inputs takes. */
static double short_row_cost(const WsGemmPlan *plan) {
  double cost = 0;
  for (unsigned i = 0; i < plan->input_count; i++) {
    double requests = WS_LINE_BYTES / (double)MIN(ws_gemm_full_row_bytes(plan, i), WS_LINE_BYTES);
    cost += plan->inputs[i].tile_bytes * (requests - 1);
  }
  return 1 + PART_LINE_COST * cost / plan->stage_bytes;
}

/* With `ctas` running on the whole GPU. */
static double step_cycles(const WsGpu *gpu, const WsGemmPlan *plan, double ctas, bool from_dram) {
  double per_sm = ceil(ctas / gpu->sm.count), gpcs = gpc_count(gpu);
  double l2_rate = MIN(gpu->l2.slices * gpu->l2.slice_bytes, gpcs * gpu->noc.gpc_read_bytes) *
                   gpu->l2.clock_mhz / gpu->sm.clock_mhz;
  double latency = 2.0 * gpu->noc.latency + gpu->l2.latency +
                   gpu->l2.fabric_latency * (gpu->l2.partitions - 1.0) + LOAD_CYCLES +
                   (from_dram ? gpu->dram.latency_ns * gpu->sm.clock_mhz / 1000 : 0);
  double filled = plan->stage_bytes / (double)WAVEFRONT_BYTES;
  bool persistent = ws_gemm_is_persistent(plan);
  double bubble = persistent ? 0 : per_sm > 1 ? FILLED_BARRIER_CYCLES : BARRIER_CYCLES;
  double limits[] = {
      per_sm * (ws_gemm_tensor_cycles(gpu, plan) + bubble),
      per_sm * (operand_wavefronts(plan) + (persistent ? 0 : filled * 16 / plan->access_bytes)),
      per_sm * plan->stage_bytes * short_row_cost(plan) / gpu->noc.sm_read_bytes,
      ctas * l2_bytes(gpu, plan) * short_row_cost(plan) / (USABLE_L2_RATE * l2_rate),
      (latency + plan->stage_bytes / gpu->noc.sm_read_bytes) / (plan->design.stages - 1),
      LOOP_CYCLES,
  };
  return soft_maximum(limits, G_N_ELEMENTS(limits));
}

static double epilogue_cycles(const WsGpu *gpu, const WsGemmPlan *plan) {
  double area = (double)plan->cta.m * plan->cta.n;
  double rounds =
      plan->subtile_rows ? area / plan->subtile_rows / WS_GEMM_SUBTILE_COLUMNS : plan->design.warp.m / 8.0;
  return EPILOGUE_CYCLES +
         MAX(EPILOGUE_ROUND_CYCLES * rounds, area * plan->output.bits / 8 / gpu->noc.sm_write_bytes);
}

static bool overlaps_epilogue(const WsGemmPlan *plan) {
  return plan->design.schedule == WS_SCHEDULE_PINGPONG || plan->accumulator_stages > 1 ||
         plan->overlapped_columns;
}

double ws_gemm_hidden_epilogue_cycles(const WsGpu *gpu, const WsGemmPlan *plan) {
  return overlaps_epilogue(plan) ? epilogue_cycles(gpu, plan) / UNHIDDEN_EPILOGUE : 0;
}

static double wave_cycles(const WsGpu *gpu, const WsGemmPlan *plan, double ctas, bool from_dram) {
  double loop = plan->steps * step_cycles(gpu, plan, ctas, from_dram), epilogue = epilogue_cycles(gpu, plan);
  if (overlaps_epilogue(plan))
    return MAX(loop, epilogue) + UNHIDDEN_EPILOGUE * MIN(loop, epilogue);
  return loop + epilogue + (ws_gemm_is_persistent(plan) ? 0 : START_CYCLES / (double)plan->ctas_per_sm);
}

static WsCounters count_activity(const WsGpu *gpu, const WsGemmPlan *plan, double cycles, double dram_bytes) {
  double ctas = (double)plan->items * plan->cluster_size, steps = ctas * plan->steps;
  double fmas = steps * plan->cta.m * plan->cta.n * plan->cta.k;
  double instructions = plan->design.family == WS_FAMILY_MMA_SYNC
                            ? 2 * fmas / (16.0 * 8 * plan->instruction.k)
                            : steps * INSTRUCTIONS_PER_WARP_STEP * (plan->consumer_warps + 1);
  return (WsCounters){.tensor_fma_bits = ws_count_of(fmas * ws_type_bits(plan->problem.type) /
                                                     (plan->problem.sparse ? 2 : 1)),
                      .warp_instructions = ws_count_of(instructions),
                      .sm_active_cycles = ws_count_of(cycles * MIN(ctas, gpu->sm.count)),
                      .shared_wavefronts = ws_count_of(steps * operand_wavefronts(plan)),
                      .tma_read_sectors = ws_count_of(steps * plan->stage_bytes / WS_SECTOR_BYTES),
                      .l2_read_sectors = ws_count_of(steps * l2_bytes(gpu, plan) / WS_SECTOR_BYTES),
                      .dram_read_sectors = ws_count_of(dram_bytes / WS_SECTOR_BYTES)};
}

WsGemmEstimate ws_gemm_estimate(const WsGpu *gpu, const WsGemmPlan *plan, bool warm) {
  double cycles_per_ns = gpu->sm.clock_mhz / 1000, written = (double)ws_gemm_output_total(plan);
  bool from_dram = !warm || ws_gemm_footprint_bytes(plan) > usable_l2_bytes(gpu);
  double dram_bytes =
      from_dram ? input_traffic(gpu, plan, plan->design.raster, plan->design.swizzle) + written : 0;
  double reread = l2_bytes(gpu, plan) * plan->steps * plan->cluster_size * (double)plan->items - dram_bytes;
  double dram_cycles = (dram_bytes + (from_dram ? OUT_OF_STEP * MAX(reread, 0) : 0)) *
                       sqrt(short_row_cost(plan)) /
                       (USABLE_DRAM_RATE * 1e-9 * ws_gpu_dram_bytes_per_second(gpu)) * cycles_per_ns;

  uint64_t full_waves = plan->items / plan->wave_size, rest = plan->items % plan->wave_size;
  double waves =
      (double)full_waves * wave_cycles(gpu, plan, (double)plan->wave_size * plan->cluster_size, from_dram);
  if (rest)
    waves += wave_cycles(gpu, plan, (double)rest * plan->cluster_size, from_dram);
  if (overlaps_epilogue(plan))
    waves += (1 - UNHIDDEN_EPILOGUE) * epilogue_cycles(gpu, plan);
  double launch = gpu->launch.back_to_back_ns * cycles_per_ns + START_CYCLES;
  double cycles = launch + soft_maximum((double[]){waves, dram_cycles}, 2);
  if (plan->design.split_k > 1)
    cycles += launch + CYCLES_PER_SPLIT * plan->design.split_k +
              written / (REDUCED_BYTES_PER_CYCLE * gpu->sm.count);
  return (WsGemmEstimate){cycles, MIN(pow(dram_cycles / cycles, 2), WS_MOST_MEMORY_SHARE),
                          count_activity(gpu, plan, cycles, dram_bytes)};
}
