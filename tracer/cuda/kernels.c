/* Launches, function attributes and occupancy. */
#include "tracer/cuda/runtime.h"

#include "hardware/occupancy.h"

/* cudaLaunchAttributeID, which streams use too */
enum {
  LAUNCH_ACCESS_POLICY = 1,
  LAUNCH_COOPERATIVE = 2,
  LAUNCH_CLUSTER = 4,
  LAUNCH_PROGRAMMATIC_STREAM = 6,
  LAUNCH_PROGRAMMATIC_EVENT = 7,
  LAUNCH_PREFERRED_CLUSTER = 11,
  LAUNCH_CARVEOUT = 14,
};

/* cudaFuncAttribute */
enum {
  FUNCTION_MAX_DYNAMIC_SHARED = 8,
  FUNCTION_CARVEOUT = 9,
  FUNCTION_CLUSTER_X = 11,
  FUNCTION_CLUSTER_Z = 13
};

enum { LARGEST_PORTABLE_CLUSTER = 8 };

typedef struct {
  uint32_t id, padding, value[16];
} Attribute;

/* cudaLaunchConfig_t */
typedef struct {
  WsDim3 grid, block;
  size_t shared_bytes;
  uint64_t stream;
  const Attribute *attributes;
  uint32_t attribute_count;
} Configuration;

/* cudaFuncAttributes */
typedef struct {
  size_t shared_bytes, constant_bytes, local_bytes;
  int32_t max_threads, registers, ptx_version, binary_version, cache_mode, max_dynamic_shared, carveout;
  uint32_t needs_cluster, cluster[3], rest[18];
} FunctionAttributes;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsKernelInfo, ws_kernel_info_clear)

static WsRegistered *find_kernel(WsRuntime *runtime, const void *function, WsKernelInfo *info) {
  WsRegistered *kernel = ws_runtime_find(runtime, function);
  if (!kernel ||
      !ws_cubin_kernel(ws_module_cubin(ws_runtime_module(runtime, kernel->fatbin)), kernel->name, info))
    ws_runtime_stop("the program names a kernel that its GPU code does not hold; check that all its files "
                    "are built for one -arch");
  return kernel;
}

static uint32_t static_shared(const WsRegistered *kernel, const WsKernelInfo *info) {
  return ws_static_shared_bytes(ws_module_cubin(kernel->fatbin->module)->arch, info);
}

static uint32_t max_dynamic_shared(const WsRegistered *kernel, const WsKernelInfo *info) {
  return kernel->max_dynamic_shared >= 0
             ? (uint32_t)kernel->max_dynamic_shared
             : WS_DEFAULT_SHARED_LIMIT - MIN(static_shared(kernel, info), WS_DEFAULT_SHARED_LIMIT);
}

/* CUDA has -1 for no preference, and a trace 0. */
static uint32_t carveout_of(int32_t percent) {
  return percent < 0 ? 0 : (uint32_t)CLAMP(percent, 1, 100);
}

static void apply_attribute(WsEmulation *emulation, const Attribute *attribute) {
  uint32_t is_set = attribute->value[0] != 0;
  switch (attribute->id) {
  case LAUNCH_COOPERATIVE: emulation->cooperative |= is_set; break;
  case LAUNCH_CLUSTER: memcpy(&emulation->launch.cluster, attribute->value, sizeof(WsDim3)); break;
  case LAUNCH_CARVEOUT: emulation->launch.carveout_percent = carveout_of((int32_t)attribute->value[0]); break;
  case LAUNCH_ACCESS_POLICY: emulation->approximations |= 1U << WS_PERSISTING_LINES; break;
  case LAUNCH_PROGRAMMATIC_EVENT: emulation->approximations |= 1U << WS_EARLY_LAUNCH; break;
  case LAUNCH_PROGRAMMATIC_STREAM: emulation->approximations |= is_set << WS_EARLY_LAUNCH; break;
  case LAUNCH_PREFERRED_CLUSTER: emulation->approximations |= is_set << WS_PREFERRED_CLUSTER; break;
  default: break;
  }
}

static WsEmulation emulation_of(const WsRegistered *kernel, const Configuration *configuration) {
  WsEmulation emulation = {
      kernel->fatbin->module,
      {.name = kernel->name,
       .stream = configuration->stream - MIN(configuration->stream, WS_CUDA_DEFAULT_STREAMS),
       .grid = configuration->grid,
       .block = configuration->block,
       .shared_bytes = (uint32_t)MIN(configuration->shared_bytes, INT32_MAX),
       .carveout_percent = carveout_of(kernel->carveout_percent)}};
  if (kernel->cluster[0])
    emulation.launch.cluster =
        (WsDim3){kernel->cluster[0], MAX(kernel->cluster[1], 1), MAX(kernel->cluster[2], 1)};
  for (uint32_t i = 0; i < configuration->attribute_count; i++)
    apply_attribute(&emulation, &configuration->attributes[i]);
  return emulation;
}

WS_API(int, cudaStreamSetAttribute, void *stream G_GNUC_UNUSED, int id) {
  WS_ENTER;
  runtime->approximations |= (uint32_t)(id == LAUNCH_ACCESS_POLICY) << WS_PERSISTING_LINES;
  return WS_CUDA_OK;
}

static void record(WsRuntime *runtime, WsKernel *kernel) {
  /* The default stream waits for all others, and they for it. */
  if (!kernel->launch.stream != !runtime->last_stream)
    ws_runtime_record(runtime, (WsCommand){WS_COMMAND_SYNC});
  runtime->last_stream = kernel->launch.stream;
  ws_runtime_record(runtime, (WsCommand){WS_COMMAND_KERNEL, kernel});
}

typedef struct {
  WsEmulation emulation;
  uint8_t parameters[];
} Launch;

/* A launch that the GPU would refuse stops the trace: too few programs check for it. */
static void run_launch(WsRuntime *runtime, const void *data) {
  const Launch *launch = data;
  WsEmulation emulation = launch->emulation;
  emulation.launch.id = ++runtime->launches;
  emulation.parameters = launch->parameters;
  emulation.approximations |= runtime->approximations;
  bool wanted = ws_selection_wants_number(runtime->selection, runtime->launches) &&
                ws_selection_take(runtime->selection, emulation.launch.name);
  g_autoptr(WsKernel) kernel = NULL;
  g_autoptr(GError) error = NULL;
  if (!ws_emulate(&emulation, wanted ? &kernel : NULL, &error)) {
    if (strchr(error->message, '\n'))
      ws_runtime_stop("%s", error->message);
    ws_runtime_stop("%s (launch %u, kernel %.300s)", error->message, runtime->launches,
                    emulation.launch.name);
  }
  if (kernel)
    record(runtime, kernel);
}

static int launch(const Configuration *configuration, const void *function, void **arguments) {
  WS_ENTER;
  g_auto(WsKernelInfo) info = {0};
  const WsRegistered *kernel = find_kernel(runtime, function, &info);
  if (configuration->shared_bytes > max_dynamic_shared(kernel, &info))
    ws_runtime_stop("a launch asks for %zu bytes of dynamic shared memory, but its limit is %u; raise "
                    "cudaFuncAttributeMaxDynamicSharedMemorySize, to at most %u on %s. Kernel: %.300s",
                    configuration->shared_bytes, max_dynamic_shared(kernel, &info),
                    ws_max_shared_bytes(&runtime->device.gpu), runtime->device.gpu.name, kernel->name);
  g_autofree Launch *pending = g_malloc0(sizeof(Launch) + info.parameter_bytes);
  pending->emulation = emulation_of(kernel, configuration);
  for (unsigned i = 0; i < info.parameters->len; i++) {
    WsParameter parameter = g_array_index(info.parameters, WsParameter, i);
    if (parameter.size && parameter.offset + parameter.size <= info.parameter_bytes)
      memcpy(pending->parameters + parameter.offset, arguments[i], parameter.size);
  }
  return ws_runtime_submit(runtime, run_launch, pending, sizeof(Launch) + info.parameter_bytes);
}

WS_API(int, cudaLaunchKernelExC, const Configuration *configuration, const void *function, void **arguments) {
  return launch(configuration, function, arguments);
}

WS_API(int, cudaLaunchKernel, const void *function, WsDim3 grid, WsDim3 block, void **arguments,
       size_t shared, uint64_t stream) {
  return launch(&(Configuration){grid, block, shared, stream}, function, arguments);
}

WS_API(int, cudaLaunchCooperativeKernel, const void *function, WsDim3 grid, WsDim3 block, void **arguments,
       size_t shared, uint64_t stream) {
  return launch(&(Configuration){grid, block, shared, stream, &(Attribute){LAUNCH_COOPERATIVE, 0, {1}}, 1},
                function, arguments);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are NVIDIA's

WS_API(int, __cudaLaunchKernel, const void *function, WsDim3 grid, WsDim3 block, void **arguments,
       size_t shared, uint64_t stream) {
  return cudaLaunchKernel(function, grid, block, arguments, shared, stream);
}

/* The runtime stays locked from here to the pop, so that threads cannot swap configurations. */
WS_API(unsigned, __cudaPushCallConfiguration, WsDim3 grid, WsDim3 block, size_t shared, uint64_t stream) {
  WsRuntime *runtime = ws_runtime_enter();
  if (!runtime->configurations)
    runtime->configurations = g_array_new(FALSE, FALSE, sizeof(Configuration));
  Configuration configuration = {grid, block, shared, stream};
  g_array_append_val(runtime->configurations, configuration);
  return 0;
}

WS_API(int, __cudaPopCallConfiguration, WsDim3 *grid, WsDim3 *block, size_t *shared, uint64_t *stream) {
  WS_ENTER;
  GArray *stack = runtime->configurations;
  if (!stack || !stack->len)
    return ws_runtime_fail(runtime, WS_CUDA_INVALID_VALUE);
  Configuration top = g_array_index(stack, Configuration, stack->len - 1);
  g_array_set_size(stack, stack->len - 1);
  *grid = top.grid;
  *block = top.block;
  *shared = top.shared_bytes;
  *stream = top.stream;
  ws_runtime_leave(runtime);
  return WS_CUDA_OK;
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

WS_API(int, cudaFuncSetAttribute, const void *function, int attribute, int value) {
  WS_ENTER;
  g_auto(WsKernelInfo) info = {0};
  WsRegistered *kernel = find_kernel(runtime, function, &info);
  if (attribute == FUNCTION_MAX_DYNAMIC_SHARED) {
    if (value < 0 ||
        (uint32_t)value + static_shared(kernel, &info) > ws_max_shared_bytes(&runtime->device.gpu))
      return ws_runtime_fail(runtime, WS_CUDA_INVALID_VALUE);
    kernel->max_dynamic_shared = value;
  } else if (attribute == FUNCTION_CARVEOUT) {
    kernel->carveout_percent = value;
  } else if (attribute >= FUNCTION_CLUSTER_X && attribute <= FUNCTION_CLUSTER_Z) {
    kernel->cluster[attribute - FUNCTION_CLUSTER_X] = (uint32_t)value;
  }
  return WS_CUDA_OK;
}

WS_API(int, cudaFuncSetCacheConfig, const void *function, unsigned preference) {
  /* By cudaFuncCache: none, shared memory, L1, equal. */
  static const int percents[] = {-1, 100, 0, 50};
  WS_ENTER;
  WsRegistered *kernel = ws_runtime_find(runtime, function);
  if (kernel && preference < G_N_ELEMENTS(percents))
    kernel->carveout_percent = percents[preference];
  return WS_CUDA_OK;
}

static uint32_t ctas_per_sm(const WsRuntime *runtime, const WsRegistered *kernel, const WsKernelInfo *info,
                            uint32_t threads, size_t shared) {
  WsCtaNeeds needs = {threads, info->registers,
                      (uint32_t)MIN(shared, INT32_MAX) + static_shared(kernel, info)};
  WsOccupancy occupancy;
  return threads && threads <= WS_CUDA_MAX_THREADS &&
                 ws_occupancy(&runtime->device.gpu, &needs, &occupancy, NULL)
             ? occupancy.ctas
             : 0;
}

WS_API(int, cudaFuncGetAttributes, FunctionAttributes *attributes, const void *function) {
  WS_ENTER;
  g_auto(WsKernelInfo) info = {0};
  const WsRegistered *kernel = find_kernel(runtime, function, &info);
  int32_t arch = (int32_t)ws_module_cubin(kernel->fatbin->module)->arch,
          threads = info.max_threads ? (int32_t)info.max_threads : WS_CUDA_MAX_THREADS;
  while (threads > WS_LANES && !ctas_per_sm(runtime, kernel, &info, (uint32_t)threads, 0))
    threads -= WS_LANES;
  *attributes = (FunctionAttributes){.shared_bytes = static_shared(kernel, &info),
                                     .local_bytes = info.stack_bytes,
                                     .max_threads = threads,
                                     .registers = (int32_t)info.registers,
                                     .ptx_version = arch,
                                     .binary_version = arch,
                                     .max_dynamic_shared = (int32_t)max_dynamic_shared(kernel, &info),
                                     .carveout = kernel->carveout_percent};
  memcpy(attributes->cluster, kernel->cluster[0] ? kernel->cluster : info.cluster,
         sizeof attributes->cluster);
  return WS_CUDA_OK;
}

WS_API(int, cudaOccupancyMaxActiveBlocksPerMultiprocessor, uint32_t *ctas, const void *function,
       uint32_t threads, size_t shared) {
  WS_ENTER;
  g_auto(WsKernelInfo) info = {0};
  const WsRegistered *kernel = find_kernel(runtime, function, &info);
  *ctas = ctas_per_sm(runtime, kernel, &info, threads, shared);
  return WS_CUDA_OK;
}

WS_API(int, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, uint32_t *ctas, const void *function,
       uint32_t threads, size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(ctas, function, threads, shared);
}

WS_API(int, cudaOccupancyMaxActiveClusters, uint32_t *clusters, const void *function,
       const Configuration *configuration) {
  WS_ENTER;
  g_auto(WsKernelInfo) info = {0};
  WsEmulation emulation = emulation_of(find_kernel(runtime, function, &info), configuration);
  WsLaunch checked;
  if (!ws_emulation_check(&emulation, &checked, clusters, NULL))
    *clusters = 0;
  return WS_CUDA_OK;
}

WS_API(int, cudaOccupancyMaxPotentialClusterSize, uint32_t *size) {
  WS_ENTER;
  *size = MIN(runtime->device.gpu.gpc.max_cluster, LARGEST_PORTABLE_CLUSTER);
  return WS_CUDA_OK;
}
