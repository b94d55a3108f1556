/* Adds kernels and copies to the totals of a result. */
#include "sim/sustained.h"

void ws_result_count_copy_kernel(WsResult *result, const WsKernelResult *copy) {
  result->on_gpu.count++;
  result->on_gpu.bytes += copy->launch.copied_bytes;
  result->on_gpu.time_us += ws_kernel_us(&result->gpu, copy);
  result->sampled |= copy->sampled;
}

void ws_result_count_copy(WsResult *result, const WsCommand *command) {
  bool to_host = command->kind == WS_COMMAND_READ_BACK;
  if (!to_host && (command->kind != WS_COMMAND_COPY || command->copy != WS_COPY_FROM_HOST))
    return;
  const WsGpu *gpu = &result->gpu;
  WsCopyTally *tally = to_host ? &result->to_host : &result->to_gpu;
  double rate = to_host ? gpu->host_link.to_host_rate : gpu->host_link.to_gpu_rate;
  tally->count++;
  tally->bytes += command->bytes;
  if (!gpu->host_link.shares_memory)
    tally->time_us += (gpu->host_link.copy_ns + (double)command->bytes / rate) / 1000;
}

/* Kernels at different voltages cannot be priced from their summed counters. */
static void add_energy(WsEnergy *sum, WsEnergy part) {
  *sum = (WsEnergy){.tensor = sum->tensor + part.tensor,
                    .sm = sum->sm + part.sm,
                    .shared = sum->shared + part.shared,
                    .l2 = sum->l2 + part.l2,
                    .dram = sum->dram + part.dram};
}

static void count_slowing(WsResult *result, WsKernelResult *kernel) {
  WsKernelResult *total = &result->total;
  uint64_t end = kernel->start_cycle + kernel->cycles;
  ws_slow_tensor_kernel(&result->gpu, kernel);
  /* Only the part that overlaps no earlier kernel makes the run longer. */
  total->slowed_us +=
      kernel->slowed_us * MIN((double)(end - MIN(result->cycles, end)) / (double)MAX(kernel->cycles, 1), 1);
  total->cycles = result->cycles = MAX(result->cycles, end);
  WsEnergy *sum = &total->slowed_energy;
  add_energy(sum, ws_kernel_energy(&result->gpu, kernel));
  sum->background = ws_energy(&result->gpu, &total->counters, ws_kernel_clock_mhz(&result->gpu, total),
                              ws_kernel_us(&result->gpu, total) / 1e6)
                        .background;
  sum->total = sum->tensor + sum->sm + sum->shared + sum->l2 + sum->dram + sum->background;
}

void ws_result_count_kernel(WsResult *result, WsKernelResult *kernel) {
  result->kernel_count++;
  count_slowing(result, kernel);
  result->sampled |= kernel->sampled;
  WsKernelResult *total = &result->total;
  total->sampled = result->sampled;
  /* Errors of one method lean the same way, so they add up in full. */
  total->error_cycles += kernel->error_cycles;
  total->launch_cycles += kernel->launch_cycles;
  total->active_cycles += kernel->active_cycles;
  ws_counters_add_scaled(&total->counters, &kernel->counters, 1);
}
