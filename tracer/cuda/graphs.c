/* Graphs as wholes: their edges, instantiation and launch. */
#include "tracer/cuda/api.h"

/* cudaGraphEdgeData */
typedef struct {
  uint8_t from_port, to_port, is_programmatic, reserved[5];
} GraphEdge;

WS_BOTH(cudaGraphCreate, cuGraphCreate, (WsGraph **, graph)) {
  return WS_GIVE(graph, ws_graph_new());
}

WS_BOTH(cudaGraphDestroy, cuGraphDestroy, (WsGraph *, graph)) {
  ws_graph_free(graph);
  return graph ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}
WS_ALSO(cudaGraphExecDestroy, cudaGraphDestroy)
WS_ALSO(cuGraphExecDestroy, cuGraphDestroy)

WS_BOTH(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, (WsGraph **, executable),
        (const WsGraph *, graph), (uint64_t, flags)) {
  if (!executable || !graph || !(*executable = ws_graph_copy(graph)))
    return WS_CUDA_INVALID_VALUE;
  (*executable)->flags = flags;
  return WS_CUDA_OK;
}
WS_ALSO(cudaGraphInstantiate, cudaGraphInstantiateWithFlags)

WS_BOTH(cudaGraphClone, cuGraphClone, (WsGraph **, clone), (const WsGraph *, graph)) {
  return cudaGraphInstantiateWithFlags_body(cuda, clone, graph, 0);
}
WS_ALSO(cuGraphInstantiate, cuGraphClone)
WS_ALSO(cuGraphInstantiate_v2, cuGraphClone)

/* cudaGraphInstantiateParams */
typedef struct {
  uint64_t flags;
  void *upload_stream, *bad_node;
  int result;
} Instantiation;

WS_BOTH(cudaGraphInstantiateWithParams, cuGraphInstantiateWithParams, (WsGraph **, executable),
        (const WsGraph *, graph), (Instantiation *, how)) {
  how->bad_node = NULL;
  return how->result = cudaGraphInstantiateWithFlags_body(cuda, executable, graph, how->flags);
}

WS_BOTH(cudaGraphExecGetFlags, cuGraphExecGetFlags, (const WsGraph *, executable), (uint64_t *, flags)) {
  return WS_GIVE(flags, executable->flags);
}

WS_BOTH(cudaGraphLaunch, cuGraphLaunch, (WsGraph *, executable), (void *, stream)) {
  return executable ? ws_cuda_submit(cuda, stream, &(WsWork){WS_WORK_GRAPH, .graph = executable})
                    : WS_CUDA_INVALID_VALUE;
}

WS_IDLE(cudaGraphUpload)
WS_IDLE(cuGraphUpload)

/* cudaGraphExecUpdateResultInfo */
typedef struct {
  int result;
  void *bad_node, *bad_dependency;
} GraphUpdate;

WS_BOTH(cudaGraphExecUpdate, cuGraphExecUpdate_v2, (WsGraph *, executable), (const WsGraph *, graph),
        (GraphUpdate *, outcome)) {
  enum { TOPOLOGY_CHANGED = 2 };
  if (!executable || !graph)
    return WS_CUDA_INVALID_VALUE;
  bool done = ws_graph_update(executable, graph);
  WS_PUT(outcome, (GraphUpdate){done ? 0 : TOPOLOGY_CHANGED});
  return done ? WS_CUDA_OK : WS_CUDA_GRAPH_UPDATE_FAILURE;
}

/* With no place for the nodes, only their count is asked for. Places that are left over become NULL. */
static int give_nodes(const GPtrArray *found, void **nodes, GraphEdge *edges, size_t *count) {
  if (!count)
    return WS_CUDA_INVALID_VALUE;
  for (size_t i = 0; nodes && i < *count; i++) {
    nodes[i] = i < found->len ? found->pdata[i] : NULL;
    if (edges)
      edges[i] = (GraphEdge){0};
  }
  *count = nodes ? MIN(*count, found->len) : found->len;
  return WS_CUDA_OK;
}

WS_BOTH(cudaGraphGetNodes, cuGraphGetNodes, (const WsGraph *, graph), (void **, nodes), (size_t *, count)) {
  return give_nodes(graph->nodes, nodes, NULL, count);
}

/* Those that depend on `node`, or with NULL those that depend on none. */
static int give_dependents(const WsGraph *graph, const WsGraphNode *node, void **nodes, GraphEdge *edges,
                           size_t *count) {
  g_autoptr(GPtrArray) found = g_ptr_array_new();
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    WsGraphNode *other = graph->nodes->pdata[i];
    if (node ? g_ptr_array_find(other->dependencies, node, NULL) : !other->dependencies->len)
      g_ptr_array_add(found, other);
  }
  return give_nodes(found, nodes, edges, count);
}

WS_BOTH(cudaGraphGetRootNodes, cuGraphGetRootNodes, (const WsGraph *, graph), (void **, nodes),
        (size_t *, count)) {
  return give_dependents(graph, NULL, nodes, NULL, count);
}

/* CUDA 13 gave these functions the edges' data. The driver keeps the old forms under the plain names.
 * `after` is the parameter that follows the data, and the rest are those before it. */
#define WITH_EDGES(name, after, ...) \
  WS_BODY(cuda##name, __VA_ARGS__, (GraphEdge *, edges), after); \
  WS_DRIVER(cu##name, __VA_ARGS__, after) { \
    return cuda##name##_body(cuda, WS_EACH(WS_ARGUMENT, __VA_ARGS__), NULL, WS_ARGUMENT after); \
  } \
  WS_EXPORTED_PER_THREAD(cuda##name##_v2, cuda##name, WS_FROM_RUNTIME, __VA_ARGS__, (GraphEdge *, edges), \
                         after) \
  WS_BOTH(cuda##name, cu##name##_v2, __VA_ARGS__, (GraphEdge *, edges), after)

WITH_EDGES(GraphNodeGetDependentNodes, (size_t *, count), (const WsGraphNode *, node), (void **, nodes)) {
  return give_dependents(node->graph, node, nodes, edges, count);
}

WITH_EDGES(GraphNodeGetDependencies, (size_t *, count), (const WsGraphNode *, node), (void **, nodes)) {
  return give_nodes(node->dependencies, nodes, edges, count);
}

WITH_EDGES(GraphGetEdges, (size_t *, count), (const WsGraph *, graph), (void **, from), (void **, to)) {
  g_autoptr(GPtrArray) starts = g_ptr_array_new();
  g_autoptr(GPtrArray) ends = g_ptr_array_new();
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    g_ptr_array_extend(starts, ((WsGraphNode *)graph->nodes->pdata[i])->dependencies, NULL, NULL);
    while (ends->len < starts->len)
      g_ptr_array_add(ends, graph->nodes->pdata[i]);
  }
  give_nodes(starts, from, NULL, &(size_t){count ? *count : 0});
  return give_nodes(ends, to, edges, count);
}

WITH_EDGES(GraphAddDependencies, (size_t, count), (const WsGraph *, graph), (WsGraphNode **, from),
           (WsGraphNode **, to)) {
  for (size_t i = 0; i < count; i++) {
    if (from[i]->graph != graph || to[i]->graph != graph || from[i] == to[i] ||
        g_ptr_array_find(to[i]->dependencies, from[i], NULL))
      return WS_CUDA_INVALID_VALUE;
    g_ptr_array_add(to[i]->dependencies, from[i]);
    if (edges && edges[i].is_programmatic && to[i]->work.kind == WS_WORK_KERNEL)
      to[i]->work.kernel.programmatic = true;
  }
  return WS_CUDA_OK;
}

WITH_EDGES(GraphRemoveDependencies, (size_t, count), (const WsGraph *, graph), (WsGraphNode **, from),
           (WsGraphNode **, to)) {
  for (size_t i = 0; i < count; i++)
    if (!g_ptr_array_remove(to[i]->dependencies, from[i]))
      return WS_CUDA_INVALID_VALUE;
  return WS_CUDA_OK;
}

WS_BOTH(cudaGraphDestroyNode, cuGraphDestroyNode, (WsGraphNode *, node)) {
  if (node)
    ws_graph_remove(node);
  return node ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

WS_BOTH(cudaGraphNodeFindInClone, cuGraphNodeFindInClone, (WsGraphNode **, found),
        (const WsGraphNode *, original), (const WsGraph *, clone)) {
  return ws_graph_find(clone, original) ? WS_GIVE(found, ws_graph_find(clone, original))
                                        : WS_CUDA_INVALID_VALUE;
}

WS_BOTH(cudaGraphNodeGetType, cuGraphNodeGetType, (const WsGraphNode *, node), (unsigned *, type)) {
  return WS_GIVE(type, node->work.kind == WS_WORK_CALL ? WS_WORK_KERNEL : node->work.kind);
}

WS_BOTH(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled, (WsGraph *, executable),
        (const WsGraphNode *, original), (unsigned, enabled)) {
  WsGraphNode *node = ws_graph_find(executable, original);
  if (node)
    node->disabled = !enabled;
  return node ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}

WS_BOTH(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled, (WsGraph *, executable),
        (const WsGraphNode *, original), (unsigned *, enabled)) {
  const WsGraphNode *node = ws_graph_find(executable, original);
  return node ? WS_GIVE(enabled, !node->disabled) : WS_CUDA_INVALID_VALUE;
}

WS_BOTH(cudaGraphDebugDotPrint, cuGraphDebugDotPrint, (const WsGraph *, graph), (const char *, path)) {
  g_autoptr(GString) text = g_string_new("digraph dot {\n");
  for (unsigned i = 0; i < graph->nodes->len; i++) {
    const WsGraphNode *node = graph->nodes->pdata[i];
    const WsWork *work = &node->work;
    g_autofree char *label = g_strescape(work->kind == WS_WORK_KERNEL ? work->kernel.entry->name
                                         : work->kind == WS_WORK_CALL ? work->call.name
                                                                      : "",
                                         NULL);
    g_string_append_printf(text, "  n%zu [label=\"%zu %s\"];\n", (size_t)node->serial, (size_t)node->serial,
                           label);
    for (unsigned before = 0; before < node->dependencies->len; before++)
      g_string_append_printf(text, "  n%zu -> n%zu;\n",
                             (size_t)((WsGraphNode *)node->dependencies->pdata[before])->serial,
                             (size_t)node->serial);
  }
  return g_file_set_contents(path, g_string_append(text, "}\n")->str, -1, NULL) ? WS_CUDA_OK
                                                                                : WS_CUDA_FILE_NOT_FOUND;
}

WS_BOTH(cudaUserObjectCreate, cuUserObjectCreate, (WsUserObject **, object), (void *, data),
        (WsHostFunction, destroy), (unsigned, references)) {
  return WS_GIVE(object, g_memdup2(&(WsUserObject){destroy, data, references}, sizeof **object));
}

WS_BOTH(cudaUserObjectRetain, cuUserObjectRetain, (WsUserObject *, object), (unsigned, count)) {
  object->references += count;
  return WS_CUDA_OK;
}

WS_BOTH(cudaUserObjectRelease, cuUserObjectRelease, (WsUserObject *, object), (unsigned, count)) {
  while (count--)
    ws_user_object_unref(object);
  return WS_CUDA_OK;
}

WS_BOTH(cudaGraphRetainUserObject, cuGraphRetainUserObject, (WsGraph *, graph), (WsUserObject *, object),
        (unsigned, count), (unsigned, moves)) {
  object->references += moves ? 0 : count;
  while (count--)
    g_ptr_array_add(graph->objects, object);
  return WS_CUDA_OK;
}

WS_BOTH(cudaGraphReleaseUserObject, cuGraphReleaseUserObject, (WsGraph *, graph), (WsUserObject *, object),
        (unsigned, count)) {
  while (count--)
    g_ptr_array_remove(graph->objects, object);
  return WS_CUDA_OK;
}
