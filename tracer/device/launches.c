/* Executes and records kernels and library calls. */
#include "tracer/device/buffers.h"
#include "tracer/device/signature.h"
#include "tracer/device/streams.h"
#include "traces/placeholder.h"

#include <stdio.h>
#include <unistd.h>

/* What a launch adds to the clock that events read, so that loops which time it end even if it is skipped. */
enum { TICKS_OF_A_LAUNCH = 2000, TICKS_OF_A_SKIPPED_LAUNCH = 1000000 };

WsEmulation ws_kernel_emulation(WsContext *context, const WsKernelWork *kernel) {
  WsEntry *entry = kernel->entry;
  ws_entry_load(context, entry);
  int32_t carveout = kernel->carveout_percent >= 0 ? kernel->carveout_percent : entry->carveout_percent;
  WsEmulation emulation = {.module = entry->image->module,
                           .launch = {.name = entry->name,
                                      .grid = kernel->grid,
                                      .block = kernel->block,
                                      .cluster = kernel->cluster,
                                      .shared_bytes = (uint32_t)MIN(kernel->shared_bytes, INT32_MAX),
                                      .carveout_percent = ws_carveout_of(carveout),
                                      .barriers = entry->info.barriers},
                           .cooperative = kernel->cooperative,
                           .approximations = kernel->approximations | context->approximations};
  if (!kernel->cluster.x && entry->cluster[0])
    emulation.launch.cluster =
        (WsDim3){entry->cluster[0], MAX(entry->cluster[1], 1), MAX(entry->cluster[2], 1)};
  return emulation;
}

G_NORETURN static void stop_at(WsContext *context, const WsLaunch *launch, const char *message) {
  ws_context_send_findings(context);
  if (strchr(message, '\n'))
    ws_stop_program("%s", message);
  if (launch->id)
    ws_stop_program("%s (launch %u, kernel %.300s)", message, launch->id, launch->name);
  ws_stop_program("%s (outside the profiled part, kernel %.300s)", message, launch->name);
}

/* A launch that the GPU would refuse stops the trace: too few programs check for it. */
static WsLaunch check(WsContext *context, const WsEmulation *emulation, const WsEntry *entry) {
  g_autoptr(GError) error = NULL;
  WsLaunch launch;
  if (emulation->launch.shared_bytes > ws_entry_dynamic_shared_limit(entry))
    ws_stop_program("a launch asks for %u bytes of dynamic shared memory, but its limit is %u; raise "
                    "cudaFuncAttributeMaxDynamicSharedMemorySize, to at most %u on %s. Kernel: %.300s",
                    emulation->launch.shared_bytes, ws_entry_dynamic_shared_limit(entry),
                    ws_max_shared_bytes(&context->device.gpu), context->device.gpu.name, entry->name);
  if (!ws_emulation_check(emulation, &launch, &(uint32_t){0}, &error))
    stop_at(context, &emulation->launch, error->message);
  if (ws_dim3_volume(launch.cluster) > WS_LARGEST_PORTABLE_CLUSTER && !entry->large_clusters)
    stop_at(context, &launch,
            "a cluster of more than 8 CTAs needs cudaFuncAttributeNonPortableClusterSizeAllowed");
  return launch;
}

static WsKernel *run_kernel(WsContext *context, const WsWork *work, const WsLaunch *place, bool wanted) {
  WsEmulation emulation = ws_kernel_emulation(context, &work->kernel);
  emulation.parameters = g_bytes_get_data(work->data, NULL);
  emulation.launch.id = place->id;
  emulation.launch.stream = place->stream;
  emulation.launch.range = place->range;
  emulation.launch.priority = work->kernel.has_priority ? work->kernel.priority : place->priority;
  emulation.launch.order = place->order | (work->kernel.programmatic ? WS_ORDER_PROGRAMMATIC : 0);
  WsEntry *entry = work->kernel.entry;
  WsLaunch launch = check(context, &emulation, entry);
  /* A kernel's first launch joins the history once it has shown which parameters count. */
  bool is_known = entry->read_parameters;
  uint32_t repeat_of = wanted && context->history && is_known
                           ? ws_launch_history_add(context->history, &launch,
                                                   ws_launch_signature(context, entry, &launch, work->data))
                           : 0;
  bool records = wanted && !repeat_of;
  WsKernel *kernel = repeat_of ? ws_placeholder_new(&launch, NULL, 0) : NULL;
  g_autoptr(GError) error = NULL;
  emulation.sample = records && context->options->sample;
  uint64_t before = context->device.clock;
  if (!records && context->options->emulator.skip_values)
    before = context->device.clock += TICKS_OF_A_SKIPPED_LAUNCH;
  else if (!ws_emulate(&emulation, records ? &kernel : NULL, &error))
    stop_at(context, &launch, error->message);
  context->channel.session->warp_instructions += context->device.clock - before;
  if (!kernel)
    return NULL;
  ws_entry_learn_parameters(entry, kernel);
  kernel->repeat_of = repeat_of;
  kernel->shape_hash = ws_launch_signature(context, entry, &launch, work->data);
  if (context->history && !is_known)
    ws_launch_history_add(context->history, &launch, kernel->shape_hash);
  return kernel;
}

static WsKernel *run_call(WsContext *context, const WsWork *work, const WsLaunch *launch, bool wanted) {
  const WsEmulatorOptions *options = &context->options->emulator;
  bool is_product = work->call.call.kind == WS_CALL_GEMM || work->call.call.kind == WS_CALL_CONVOLUTION;
  context->call = launch->name;
  if (work->call.compute && !options->skip_values && !(options->skip_tensor_math && is_product))
    work->call.compute(context, g_bytes_get_data(work->data, NULL));
  context->device.clock += TICKS_OF_A_SKIPPED_LAUNCH;
  return wanted ? ws_call_kernel_new(launch, &work->call.call) : NULL;
}

void ws_run_launch(WsContext *context, WsCudaStream *stream, const WsWork *work) {
  WsTraceSession *session = context->channel.session;
  ws_channel_claim(&context->channel);
  WsLaunch launch = {.name = work->kind == WS_WORK_CALL ? work->call.name : work->kernel.entry->name,
                     .id = context->profiling ? ++session->launches : 0,
                     .stream = stream->number,
                     .range = context->range,
                     .priority = stream->priority,
                     .order = WS_ORDER_EXPLICIT};
  bool wanted = launch.id && ws_selection_wants_number(context->selection, launch.id) &&
                ws_selection_take(context->selection, launch.name);
  session->all_launches++;
  session->matched = (uint32_t)ws_selection_matched(context->selection);
  context->device.clock += TICKS_OF_A_LAUNCH;
  g_autoptr(WsKernel) kernel =
      (work->kind == WS_WORK_CALL ? run_call : run_kernel)(context, work, &launch, wanted);
  if (kernel) {
    ws_context_send_host_buffers(context);
    ws_stream_record(context, stream, (WsCommand){WS_COMMAND_KERNEL, kernel});
  }
  ws_context_send_findings(context);
  if (context->options->stop && launch.id && !ws_selection_wants_later(context->selection, launch.id)) {
    (void)fflush(NULL);
    session->stopped = true;
    _exit(0);
  }
}
