/* One launch from its checks to its finished recording. */
#include "hardware/occupancy.h"
#include "tracer/emulator/constants.h"
#include "tracer/emulator/grid.h"

#include <fenv.h>

#define MIN_BANK0_BYTES 0x400U
#define GRID_WORKSPACE_BYTES 64
#define MAX_STATED_STACK_BYTES (1U << 20)

static gboolean check_shape(const WsGpu *gpu, const WsLaunch *launch, const WsKernelInfo *info,
                            GError **error) {
  WsDim3 grid = launch->grid, block = launch->block, cluster = launch->cluster;
  uint32_t max_threads =
      info->max_threads ? MIN(info->max_threads, WS_CUDA_MAX_THREADS) : WS_CUDA_MAX_THREADS;
  if (!ws_dim3_volume(grid) || grid.x > INT32_MAX || grid.y > WS_CUDA_MAX_GRID_YZ ||
      grid.z > WS_CUDA_MAX_GRID_YZ)
    return ws_fail(error, WS_ERROR_INPUT, "a grid of (%u,%u,%u) is not valid", grid.x, grid.y, grid.z);
  if (block.x > WS_CUDA_MAX_THREADS || block.y > WS_CUDA_MAX_THREADS || block.z > WS_CUDA_MAX_BLOCK_Z ||
      ws_dim3_volume(block) - 1 >= max_threads)
    return ws_fail(error, WS_ERROR_INPUT,
                   "a block of (%u,%u,%u) is not valid: the kernel takes 1 to %u threads", block.x, block.y,
                   block.z, max_threads);
  if (info->block[0] && memcmp(info->block, &block, sizeof block) != 0)
    return ws_fail(error, WS_ERROR_INPUT, "the kernel needs a block of (%u,%u,%u)", info->block[0],
                   info->block[1], info->block[2]);
  if (MAX(MAX(cluster.x, cluster.y), cluster.z) > WS_CUDA_MAX_CLUSTER ||
      ws_dim3_volume(cluster) - 1 >= gpu->gpc.max_cluster || grid.x % cluster.x || grid.y % cluster.y ||
      grid.z % cluster.z)
    return ws_fail(error, WS_ERROR_INPUT,
                   "a cluster of (%u,%u,%u) is not valid: it must divide the grid and have 1 to %u CTAs",
                   cluster.x, cluster.y, cluster.z, gpu->gpc.max_cluster);
  return TRUE;
}

gboolean ws_emulation_check(const WsEmulation *emulation, WsLaunch *launch, uint32_t *resident_clusters,
                            GError **error) {
  const WsGpu *gpu = &emulation->module->device->gpu;
  WsKernelInfo info;
  *launch = emulation->launch;
  if (!ws_cubin_kernel(emulation->module->cubin, launch->name, &info))
    return ws_fail(error, WS_ERROR_INPUT, "the cubin has no kernel '%s'", launch->name);
  ws_kernel_info_clear(&info);
  launch->arch = emulation->module->cubin->arch;
  launch->registers = info.registers;
  launch->shared_bytes = MIN(launch->shared_bytes, INT32_MAX) + ws_static_shared_bytes(launch->arch, &info);
  if (!launch->cluster.x)
    launch->cluster = (WsDim3){MAX(info.cluster[0], 1), MAX(info.cluster[1], 1), MAX(info.cluster[2], 1)};
  WsCtaNeeds needs = {(uint32_t)ws_dim3_volume(launch->block), launch->registers, launch->shared_bytes,
                      launch->carveout_percent, launch->barriers};
  WsOccupancy occupancy;
  if (!check_shape(gpu, launch, &info, error) || !ws_occupancy(gpu, &needs, &occupancy, error))
    return FALSE;
  uint32_t cluster_size = (uint32_t)ws_dim3_volume(launch->cluster);
  *resident_clusters = ws_resident_clusters(gpu, occupancy.ctas, cluster_size);
  if (!*resident_clusters)
    return ws_fail(error, WS_ERROR_INPUT, "no GPC has room for a cluster of %u CTAs", cluster_size);
  if (emulation->cooperative && ws_dim3_volume(launch->grid) > (uint64_t)*resident_clusters * cluster_size)
    return ws_fail(error, WS_ERROR_INPUT, "a cooperative launch can have at most %u CTAs of this kernel",
                   *resident_clusters * cluster_size);
  return TRUE;
}

static gboolean start_recording(WsEmuRun *run, GError **error) {
  run->recorder = ws_recorder_new(&run->launch, error);
  for (uint32_t i = 0; run->recorder && i < run->program->count; i++)
    ws_recorder_add_instruction(run->recorder, &run->program->instructions[i]);
  return run->recorder != NULL;
}

static void size_run(WsEmuRun *run) {
  const WsLaunch *launch = &run->launch;
  run->cluster_grid = (WsDim3){launch->grid.x / launch->cluster.x, launch->grid.y / launch->cluster.y,
                               launch->grid.z / launch->cluster.z};
  run->cluster_count = ws_dim3_volume(run->cluster_grid);
  run->cluster_size = (uint32_t)ws_dim3_volume(launch->cluster);
  run->warps_per_cta = ws_launch_warps(launch);
  bool reserves = launch->arch >= 90 || run->program->finds_reserved_shared;
  run->shared_limit = (uint32_t)ws_align(launch->shared_bytes + (reserves ? WS_RESERVED_SHARED : 0), 128);
  run->stack_bytes = (uint32_t)ws_align(
      MIN(run->program->info.stack_bytes, MAX_STATED_STACK_BYTES) + run->device->stack_bytes, 16);
}

/* Whether the launch can be recorded in part. An await of a CTA that is executed but not recorded would never
 * end, nor would a loop that waits for a CTA that is not executed. */
static bool can_sample(const WsEmuRun *run, const WsEmulation *emulation) {
  const WsEmuProgram *program = run->program;
  return emulation->sample && !emulation->cooperative && !program->claims_work &&
         !(run->device->options.skip_values ? program->waits_for_flags : program->polls_global_memory);
}

/* Returns how many CTAs were recorded. */
static uint64_t execute(WsEmuRun *run, const WsEmulation *emulation) {
  WsDeviceMemory *memory = run->device->memory;
  const WsKernelInfo *info = &run->program->info;
  uint32_t bank_bytes =
      (uint32_t)ws_align(MAX(info->parameter_base + info->parameter_bytes, MIN_BANK0_BYTES), 128);
  uint64_t bank = ws_device_allocate(memory, bank_bytes + GRID_WORKSPACE_BYTES, WS_MEMORY_DEVICE);
  if (!bank) {
    g_set_error(&run->error, WS_ERROR, WS_ERROR_INPUT,
                "device memory is full; raise dram.capacity with --set");
    return 0;
  }
  ws_device_mark_written(memory, bank, bank_bytes + GRID_WORKSPACE_BYTES);
  run->bank0 = ws_device_pointer(bank);
  memcpy(run->banks, run->program->banks, sizeof run->banks);
  run->banks[0] = (WsConstantBank){run->bank0, bank_bytes};
  ws_constants_fill(run, emulation, emulation->cooperative ? bank + bank_bytes : 0);
  /* The program may flush subnormals, as one built with -ffast-math does, or round another way, or trap. */
  fenv_t saved;
  (void)fegetenv(&saved);
  (void)fesetenv(FE_DFL_ENV);
  uint64_t recorded = ws_grid_run(run, can_sample(run, emulation));
  (void)fesetenv(&saved);
  run->device->clock += run->executed + run->slept;
  ws_device_release(memory, bank);
  return recorded;
}

gboolean ws_emulate(const WsEmulation *emulation, WsKernel **kernel, GError **error) {
  WsEmuRun run = {.device = emulation->module->device, .module = emulation->module};
  if (!ws_emulation_check(emulation, &run.launch, &run.resident_clusters, error))
    return FALSE;
  run.program = ws_module_program(run.module, run.launch.name, error);
  if (!run.program || (kernel && !start_recording(&run, error)))
    return FALSE;
  run.approximations = emulation->approximations;
  run.checks = run.device->options.check;
  run.observes = run.checks || run.device->options.skip_values;
  size_run(&run);
  uint64_t recorded = execute(&run, emulation);
  ws_report_warnings(&run);
  for (unsigned kind = 0; kind < WS_NOTICE_KINDS; kind++)
    g_free(run.notices[kind].text);
  if (run.error) {
    g_clear_pointer(&run.recorder, ws_recorder_free);
    g_propagate_error(error, run.error);
    return FALSE;
  }
  if (kernel)
    *kernel = ws_recorder_finish(run.recorder, recorded, error);
  return !kernel || *kernel;
}
