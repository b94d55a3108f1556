/* The nodes of graphs: adding them, and reading and changing what they do. */
#include "tracer/cuda/copies.h"
#include "tracer/cuda/launch.h"

/* cudaKernelNodeParams. The driver's goes on with a CUkernel, which counts where `function` is NULL. */
typedef struct {
  const void *function;
  WsDim3 grid, block;
  uint32_t shared_bytes;
  void **arguments, **extra;
} KernelNode;

typedef struct {
  WsHostFunction function;
  void *data;
} HostNode;

/* cudaMemAllocNodeParams */
typedef struct {
  uint64_t pool_and_access[13], bytes, address;
} AllocationNode;

/* cudaGraphNodeParams */
typedef struct {
  uint32_t kind, reserved[3];
  void *parameters[29];
} AnyNode;

/* `parameters` points to what CUDA has for a node of this kind. Unref the work's data. */
static WsStatus work_of(WsCuda *cuda, WsWorkKind kind, void *parameters, WsWork *work) {
  *work = (WsWork){kind};
  if (!parameters && kind != WS_WORK_NOTHING)
    return WS_CUDA_INVALID_VALUE;
  const KernelNode *kernel = parameters;
  AllocationNode *allocation = parameters;
  switch (kind) {
  case WS_WORK_KERNEL:
    return ws_kernel_work(cuda, &(WsLaunchConfig){kernel->grid, kernel->block, kernel->shared_bytes},
                          kernel->function || !cuda->is_driver ? kernel->function
                                                               : *(const void *const *)(kernel + 1),
                          kernel->arguments, kernel->extra, work);
  case WS_WORK_COPY: *work = ws_volume_work(cuda, parameters); break;
  case WS_WORK_FILL: *work = ws_fill_work(parameters); break;
  case WS_WORK_HOST: memcpy(&work->host, parameters, sizeof(HostNode)); break;
  case WS_WORK_GRAPH: work->graph = *(WsGraph **)parameters; break;
  case WS_WORK_WAIT_EVENT:
  case WS_WORK_RECORD_EVENT:
    work->event = g_hash_table_lookup(cuda->context.events, *(void **)parameters);
    return work->event ? WS_CUDA_OK : WS_CUDA_INVALID_HANDLE;
  case WS_WORK_ALLOCATE: {
    WsBuffer wanted = {.bytes = allocation->bytes, .kind = WS_MEMORY_DEVICE, .in_graph = true};
    WsStatus status = ws_buffer_allocate(&cuda->context, wanted, &allocation->address);
    *work = (WsWork){kind, .memory = {allocation->address, allocation->bytes}};
    return status;
  }
  case WS_WORK_FREE: work->memory.address = *(uint64_t *)parameters; break;
  case WS_WORK_NOTHING: break;
  default: ws_cuda_unsupported("conditional and semaphore nodes of graphs");
  }
  return WS_CUDA_OK;
}

static int add_work(WsGraphNode **node, WsGraph *graph, WsGraphNode **dependencies, size_t count,
                    WsWork work) {
  g_autoptr(GBytes) data G_GNUC_UNUSED = work.data;
  for (size_t i = 0; i < count; i++)
    if (!dependencies || !dependencies[i] || dependencies[i]->graph != graph)
      return WS_CUDA_INVALID_VALUE;
  return graph ? WS_GIVE(node, ws_graph_add(graph, dependencies, count, &work)) : WS_CUDA_INVALID_VALUE;
}

/* A kernel keeps the attributes that were set on its node. */
static int set_work(WsGraphNode *node, WsWork work) {
  g_autoptr(GBytes) data G_GNUC_UNUSED = work.data;
  if (!node || node->work.kind != work.kind)
    return WS_CUDA_INVALID_VALUE;
  if (work.kind == WS_WORK_KERNEL) {
    WsKernelWork fresh = work.kernel;
    work.kernel = node->work.kernel;
    work.kernel.entry = fresh.entry;
    work.kernel.handle = fresh.handle;
    work.kernel.grid = fresh.grid;
    work.kernel.block = fresh.block;
    work.kernel.shared_bytes = fresh.shared_bytes;
  }
  ws_graph_node_set(node, &work);
  return WS_CUDA_OK;
}

#define PLACE (WsGraphNode **, node), (WsGraph *, graph), (WsGraphNode **, dependencies), (size_t, count)

/* Defines the three functions that add a node, change it, and change it in an executable graph. `make` sets
 * `work` and gives a status. */
#define NODE(define, add, set, set_executable, make, ...) \
  define(add, PLACE, __VA_ARGS__) { \
    WsWork work; \
    int status = make; \
    return status ? status : add_work(node, graph, dependencies, count, work); \
  } \
  define(set, (WsGraphNode *, node), __VA_ARGS__) { \
    WsWork work; \
    int status = make; \
    return status ? status : set_work(node, work); \
  } \
  define(set_executable, (const WsGraph *, executable), (const WsGraphNode *, original), __VA_ARGS__) { \
    WsWork work; \
    int status = make; \
    return status ? status : set_work(ws_graph_find(executable, original), work); \
  }
#define BOTH_APIS(name, ...) WS_BOTH(cudaGraph##name, cuGraph##name, __VA_ARGS__)
#define PLAIN_NODE(name, kind) \
  NODE(BOTH_APIS, Add##name##Node, name##NodeSetParams, Exec##name##NodeSetParams, \
       work_of(cuda, kind, parameters, &work), (void *, parameters))
#define EVENT_NODE(name, work_kind) \
  NODE(BOTH_APIS, Add##name##Node, name##NodeSetEvent, Exec##name##NodeSetEvent, \
       work_of(cuda, work_kind, (void *)&event, &work), (void *, event)) \
  BOTH_APIS(name##NodeGetEvent, (const WsGraphNode *, node), (WsCudaEvent **, event)) { \
    return node->work.kind == (work_kind) ? WS_GIVE(event, node->work.event) : WS_CUDA_INVALID_VALUE; \
  }

PLAIN_NODE(Kernel, WS_WORK_KERNEL)
PLAIN_NODE(Memcpy, WS_WORK_COPY)
PLAIN_NODE(Memset, WS_WORK_FILL)
PLAIN_NODE(Host, WS_WORK_HOST)
EVENT_NODE(EventRecord, WS_WORK_RECORD_EVENT)
EVENT_NODE(EventWait, WS_WORK_WAIT_EVENT)
WS_ALSO(cuGraphAddKernelNode_v2, cuGraphAddKernelNode)
WS_ALSO(cuGraphKernelNodeSetParams_v2, cuGraphKernelNodeSetParams)
WS_ALSO(cuGraphExecKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams)

#define COPY_NODE(suffix, make, ...) \
  NODE(WS_RUNTIME, cudaGraphAddMemcpyNode##suffix, cudaGraphMemcpyNodeSetParams##suffix, \
       cudaGraphExecMemcpyNodeSetParams##suffix, make, __VA_ARGS__)

COPY_NODE(1D, (work = ws_copy_work(to, from, bytes, kind), WS_CUDA_OK), (uint64_t, to), (uint64_t, from),
          (size_t, bytes), (int, kind))
COPY_NODE(ToSymbol, ws_symbol_work(cuda, symbol, from, bytes, offset, true, &work), (const void *, symbol),
          (uint64_t, from), (size_t, bytes), (size_t, offset))
COPY_NODE(FromSymbol, ws_symbol_work(cuda, symbol, to, bytes, offset, false, &work), (uint64_t, to),
          (const void *, symbol), (size_t, bytes), (size_t, offset))

BOTH_APIS(AddEmptyNode, PLACE) {
  return add_work(node, graph, dependencies, count, (WsWork){WS_WORK_NOTHING});
}

BOTH_APIS(AddChildGraphNode, PLACE, (WsGraph *, child)) {
  return child ? add_work(node, graph, dependencies, count, (WsWork){WS_WORK_GRAPH, .graph = child})
               : WS_CUDA_INVALID_VALUE;
}

BOTH_APIS(ExecChildGraphNodeSetParams, (const WsGraph *, executable), (const WsGraphNode *, original),
          (WsGraph *, child)) {
  return child ? set_work(ws_graph_find(executable, original), (WsWork){WS_WORK_GRAPH, .graph = child})
               : WS_CUDA_INVALID_VALUE;
}

BOTH_APIS(AddMemAllocNode, PLACE, (void *, parameters)) {
  WsWork work;
  int status = work_of(cuda, WS_WORK_ALLOCATE, parameters, &work);
  return status ? status : add_work(node, graph, dependencies, count, work);
}

BOTH_APIS(AddMemFreeNode, PLACE, (uint64_t, address)) {
  return add_work(node, graph, dependencies, count, (WsWork){WS_WORK_FREE, .memory = {address}});
}

/* A copy's description follows two words of flags. */
static WsStatus any_work(WsCuda *cuda, AnyNode *any, WsWork *work) {
  return work_of(cuda, (WsWorkKind)any->kind, (void *)(any->parameters + (any->kind == WS_WORK_COPY ? 2 : 0)),
                 work);
}

#define DRIVER_API(name, ...) WS_DRIVER(cuGraph##name, __VA_ARGS__)
NODE(DRIVER_API, AddNode, NodeSetParams, ExecNodeSetParams, any_work(cuda, any, &work), (AnyNode *, any))
WS_EXPORTED_PER_THREAD(cudaGraphNodeSetParams, cuGraphNodeSetParams, WS_FROM_RUNTIME, (WsGraphNode *, node),
                       (AnyNode *, any))
WS_EXPORTED_PER_THREAD(cudaGraphExecNodeSetParams, cuGraphExecNodeSetParams, WS_FROM_RUNTIME,
                       (const WsGraph *, executable), (const WsGraphNode *, original), (AnyNode *, any))

WS_BOTH(cudaGraphAddNode, cuGraphAddNode_v2, (WsGraphNode **, node), (WsGraph *, graph),
        (WsGraphNode **, dependencies), (const uint8_t *, edges), (size_t, count), (AnyNode *, any)) {
  enum { EDGE_BYTES = 8, IS_PROGRAMMATIC = 2 };
  int status = cuGraphAddNode_body(cuda, node, graph, dependencies, count, any);
  for (size_t i = 0; !status && edges && any->kind == WS_WORK_KERNEL && i < count; i++)
    (*node)->work.kernel.programmatic |= edges[i * EDGE_BYTES + IS_PROGRAMMATIC] != 0;
  return status;
}
WS_ALSO(cudaGraphAddNode_v2, cudaGraphAddNode)

#define GETTER(name, work_kind, type, value) \
  BOTH_APIS(name, (const WsGraphNode *, node), (type *, found)) { \
    const WsWork *work = &node->work; \
    return work->kind == (work_kind) ? WS_GIVE(found, value) : WS_CUDA_INVALID_VALUE; \
  }

GETTER(ChildGraphNodeGetGraph, WS_WORK_GRAPH, WsGraph *, work->graph)
GETTER(HostNodeGetParams, WS_WORK_HOST, HostNode, ((HostNode){work->host.function, work->host.data}))
GETTER(MemFreeNodeGetParams, WS_WORK_FREE, uint64_t, work->memory.address)
GETTER(MemAllocNodeGetParams, WS_WORK_ALLOCATE, AllocationNode,
       ((AllocationNode){{1}, work->memory.bytes, work->memory.address}))
GETTER(MemsetNodeGetParams, WS_WORK_FILL, WsFillParameters,
       ((WsFillParameters){work->copy.to.address, work->copy.to.pitch, work->copy.value,
                           work->copy.value_bytes, work->copy.width / work->copy.value_bytes,
                           work->copy.height}))

static WsPitchedPointer pointer_of(const WsCopyWork *copy, const WsCopySide *side) {
  return (WsPitchedPointer){side->address, side->pitch, copy->width,
                            side->slice_pitch ? side->slice_pitch / side->pitch : copy->height};
}

static WsDriverVolumeSide driver_side_of(WsPitchedPointer pointer) {
  enum { TYPE_UNIFIED = 4 };
  return (WsDriverVolumeSide){
      .memory_type = TYPE_UNIFIED, .device = pointer.address, .pitch = pointer.pitch, .rows = pointer.rows};
}

BOTH_APIS(MemcpyNodeGetParams, (const WsGraphNode *, node), (void *, found)) {
  if (node->work.kind != WS_WORK_COPY)
    return WS_CUDA_INVALID_VALUE;
  const WsCopyWork *copy = &node->work.copy;
  WsPitchedPointer from = pointer_of(copy, &copy->from), to = pointer_of(copy, &copy->to);
  WsExtent extent = {copy->width, copy->height, copy->depth};
  if (cuda->is_driver)
    *(WsDriverVolumeCopy *)found = (WsDriverVolumeCopy){driver_side_of(from), driver_side_of(to), extent};
  else
    *(WsVolumeCopy *)found = (WsVolumeCopy){{.pointer = from}, {.pointer = to}, extent, WS_ANY_DIRECTION};
  return WS_CUDA_OK;
}

BOTH_APIS(KernelNodeGetParams, (WsGraphNode *, node), (KernelNode *, found)) {
  if (node->work.kind == WS_WORK_CALL)
    ws_cuda_unsupported("reading the parameters of a library's kernel in a graph");
  if (node->work.kind != WS_WORK_KERNEL)
    return WS_CUDA_INVALID_VALUE;
  const WsKernelWork *kernel = &node->work.kernel;
  const GArray *parameters = kernel->entry->info.parameters;
  node->arguments = g_renew(void *, node->arguments, parameters->len + 1);
  for (unsigned i = 0; i < parameters->len; i++)
    node->arguments[i] =
        (char *)g_bytes_get_data(node->work.data, NULL) + g_array_index(parameters, WsParameter, i).offset;
  KernelNode answer = {cuda->is_driver ? kernel->entry : kernel->handle, kernel->grid, kernel->block,
                       (uint32_t)kernel->shared_bytes, node->arguments};
  return WS_GIVE(found, answer);
}
WS_ALSO(cuGraphKernelNodeGetParams_v2, cuGraphKernelNodeGetParams)

BOTH_APIS(KernelNodeSetAttribute, (WsGraphNode *, node), (uint32_t, attribute),
          (const WsAttributeValue *, value)) {
  if (node->work.kind == WS_WORK_KERNEL)
    ws_kernel_work_set(&node->work.kernel, attribute, value);
  return node->work.kind == WS_WORK_KERNEL || node->work.kind == WS_WORK_CALL ? WS_CUDA_OK
                                                                              : WS_CUDA_INVALID_VALUE;
}

BOTH_APIS(KernelNodeGetAttribute, (const WsGraphNode *, node), (uint32_t, attribute),
          (WsAttributeValue *, value)) {
  const WsKernelWork *kernel = &node->work.kernel;
  if (node->work.kind != WS_WORK_KERNEL)
    return WS_CUDA_INVALID_VALUE;
  *value = (WsAttributeValue){{attribute == WS_LAUNCH_PRIORITY
                                   ? kernel->priority
                                   : attribute == WS_LAUNCH_COOPERATIVE && kernel->cooperative}};
  if (attribute == WS_LAUNCH_CLUSTER)
    memcpy(value, &kernel->cluster, sizeof kernel->cluster);
  return WS_CUDA_OK;
}
