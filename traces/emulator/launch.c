/* One launch from its checks to its finished recording. */
#include "hardware/occupancy.h"
#include "traces/emulator/constants.h"

#define MIN_BANK0_BYTES 0x400U
#define GRID_WORKSPACE_BYTES 64

void ws_fault(WsEmuWarp *warp, WsErrorCode code, const char *format, ...) {
  WsEmuRun *run = warp->run;
  if (run->error)
    return;
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  const WsOperation *op = &run->program->operations[warp->next - 1];
  const WsInstruction *instruction = &run->program->instructions[warp->next - 1];
  g_autofree char *source = instruction->source_file ? g_strdup_printf(" (%s:%u)", instruction->source_file,
                                                                       instruction->source_line)
                                                     : g_strdup("");
  WsDim3 id = warp->cta->id;
  g_set_error(&run->error, WS_ERROR, code,
              "%s\n  at 0x%04x: %s%s\n  in warp %u of CTA (%u,%u,%u) of launch %u, kernel %.300s", message,
              op->pc, op->text, source, warp->number, id.x, id.y, id.z, run->launch.id, run->launch.name);
}

void ws_unsupported(WsEmuWarp *warp, const char *what) {
  ws_fault(warp, WS_ERROR_UNSUPPORTED,
           "the tracer does not support %s. Trace this program on a GPU with NVBit instead (docs/tracing.md)",
           what);
}

void ws_approximate(WsEmuRun *run, WsApproximation approximation) {
  static const char *const sentences[] = {
      [WS_SKIPPED_MATH] =
          "Tensor-core products were skipped while tracing (--skip-tensor-math): the program's results are "
          "wrong, and so is any branch or address that depends on them.",
      [WS_CLAIMED_TILES] = "Tiles claimed with cluster launch control were dealt round-robin to the clusters "
                           "resident on the GPU traced for, not in the order that timing would give.",
      [WS_READ_CLOCK] = "A kernel reads a clock, which counted instructions while tracing: times that it "
                        "reports, and loops that wait for a time, are not the GPU's.",
      [WS_SHARED_SPIN] = "A wait that spins on shared memory is recorded as one load, which does not wait.",
      [WS_KEPT_POLLS] = "A polling loop that counts its passes is recorded with some of them.",
      [WS_CALLED_DRIVER] =
          "Calls to the driver's routines (printf, malloc, free) take no time in this trace.",
      [WS_CLEARED_SHARED] = "Clearing shared memory with st.bulk takes no time in this trace.",
  };
  if (run->recorder && !(run->warned >> approximation & 1))
    ws_warn(ws_recorder_warnings(run->recorder), "%s", sentences[approximation]);
  run->warned |= 1U << approximation;
}

static gboolean check_shape(const WsGpu *gpu, const WsLaunch *launch, const WsKernelInfo *info,
                            GError **error) {
  WsDim3 grid = launch->grid, block = launch->block, cluster = launch->cluster;
  uint32_t max_threads = info->max_threads ? MIN(info->max_threads, 1024) : 1024;
  if (!ws_dim3_volume(grid) || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535)
    return ws_fail(error, WS_ERROR_INPUT, "a grid of (%u,%u,%u) is not valid", grid.x, grid.y, grid.z);
  if (block.x > 1024 || block.y > 1024 || block.z > 64 || ws_dim3_volume(block) - 1 >= max_threads)
    return ws_fail(error, WS_ERROR_INPUT,
                   "a block of (%u,%u,%u) is not valid: the kernel takes 1 to %u threads", block.x, block.y,
                   block.z, max_threads);
  if (info->block[0] && memcmp(info->block, &block, sizeof block) != 0)
    return ws_fail(error, WS_ERROR_INPUT, "the kernel needs a block of (%u,%u,%u)", info->block[0],
                   info->block[1], info->block[2]);
  if (cluster.x > 16 || cluster.y > 16 || cluster.z > 16 ||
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
                      launch->carveout_percent};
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
  run->stack_bytes =
      (uint32_t)ws_align(MIN(run->program->info.stack_bytes, 1U << 20) + run->device->stack_bytes, 16);
}

static void execute(WsEmuRun *run, const WsEmulation *emulation) {
  WsDeviceMemory *memory = run->device->memory;
  const WsKernelInfo *info = &run->program->info;
  uint32_t bank_bytes =
      (uint32_t)ws_align(MAX(info->parameter_base + info->parameter_bytes, MIN_BANK0_BYTES), 128);
  uint64_t bank = ws_device_allocate(memory, bank_bytes + GRID_WORKSPACE_BYTES, WS_MEMORY_DEVICE);
  if (!bank) {
    g_set_error(&run->error, WS_ERROR, WS_ERROR_INPUT,
                "device memory is full; raise dram.capacity with --set");
    return;
  }
  run->bank0 = ws_device_pointer(bank);
  memcpy(run->banks, run->program->banks, sizeof run->banks);
  run->banks[0] = (WsConstantBank){run->bank0, bank_bytes};
  ws_constants_fill(run, emulation, emulation->cooperative ? bank + bank_bytes : 0);
  ws_emu_schedule(run);
  run->device->clock += run->executed;
  ws_device_release(memory, bank);
}

gboolean ws_emulate(const WsEmulation *emulation, WsKernel **kernel, GError **error) {
  WsEmuRun run = {.device = emulation->module->device, .module = emulation->module};
  if (!ws_emulation_check(emulation, &run.launch, &run.resident_clusters, error))
    return FALSE;
  run.program = ws_module_program(run.module, run.launch.name, error);
  if (!run.program || (kernel && !start_recording(&run, error)))
    return FALSE;
  size_run(&run);
  execute(&run, emulation);
  if (run.error) {
    g_clear_pointer(&run.recorder, ws_recorder_free);
    g_propagate_error(error, run.error);
    return FALSE;
  }
  if (kernel)
    *kernel = ws_recorder_finish(run.recorder, run.started_ctas, error);
  return !kernel || *kernel;
}
