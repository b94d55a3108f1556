#include "tracer/device/graphs.h"

enum { USE_NODE_PRIORITY = 8 };

void ws_user_object_unref(WsUserObject *object) {
  if (--object->references)
    return;
  object->destroy(object->data);
  g_free(object);
}

static bool has_event(const WsWork *work) {
  return work->kind == WS_WORK_WAIT_EVENT || work->kind == WS_WORK_RECORD_EVENT;
}

void ws_graph_node_set(WsGraphNode *node, const WsWork *work) {
  WsWork old = node->work;
  node->work = *work;
  if (work->data)
    g_bytes_ref(work->data);
  if (work->kind == WS_WORK_GRAPH)
    node->work.graph = ws_graph_copy(work->graph);
  if (has_event(work))
    ws_event_ref(work->event);
  g_bytes_unref(old.data);
  if (old.kind == WS_WORK_GRAPH)
    ws_graph_free(old.graph);
  if (has_event(&old))
    ws_event_unref(old.event);
}

static void free_node(void *data) {
  WsGraphNode *node = data;
  ws_graph_node_set(node, &(WsWork){WS_WORK_NOTHING});
  g_ptr_array_unref(node->dependencies);
  g_free((void *)node->arguments);
  g_free(node);
}

WsGraph *ws_graph_new(void) {
  WsGraph graph = {g_ptr_array_new_with_free_func(free_node),
                   g_ptr_array_new_with_free_func((GDestroyNotify)ws_user_object_unref)};
  return g_memdup2(&graph, sizeof graph);
}

void ws_graph_free(WsGraph *graph) {
  if (!graph)
    return;
  g_ptr_array_unref(graph->nodes);
  g_ptr_array_unref(graph->objects);
  g_free(graph);
}

WsGraphNode *ws_graph_add(WsGraph *graph, WsGraphNode *const *dependencies, size_t count,
                          const WsWork *work) {
  WsGraphNode *node = g_new(WsGraphNode, 1);
  *node = (WsGraphNode){graph, graph->node_count++, {WS_WORK_NOTHING}, g_ptr_array_new()};
  ws_graph_node_set(node, work);
  for (size_t i = 0; i < count; i++)
    g_ptr_array_add(node->dependencies, dependencies[i]);
  g_ptr_array_add(graph->nodes, node);
  return node;
}

void ws_graph_remove(WsGraphNode *node) {
  GPtrArray *nodes = node->graph->nodes;
  for (unsigned i = 0; i < nodes->len; i++)
    g_ptr_array_remove(((WsGraphNode *)nodes->pdata[i])->dependencies, node);
  g_ptr_array_remove(nodes, node);
}

/* Copies `root` after all on which it depends. `copies` maps a node to its copy, or to NULL while its
 * dependencies are being copied: to meet such a node again is to find a cycle. */
static bool copy_in_order(WsGraph *copy, GHashTable *copies, WsGraphNode *root) {
  g_autoptr(GPtrArray) path = g_ptr_array_new();
  g_ptr_array_add(path, root);
  while (path->len) {
    WsGraphNode *node = path->pdata[path->len - 1], *missing = NULL;
    g_hash_table_insert(copies, node, NULL);
    for (unsigned i = 0; !missing && i < node->dependencies->len; i++)
      missing =
          g_hash_table_lookup(copies, node->dependencies->pdata[i]) ? NULL : node->dependencies->pdata[i];
    if (missing && g_hash_table_contains(copies, missing))
      return false;
    if (missing) {
      g_ptr_array_add(path, missing);
      continue;
    }
    WsGraphNode *made = ws_graph_add(copy, NULL, 0, &node->work);
    made->serial = node->serial;
    for (unsigned i = 0; i < node->dependencies->len; i++)
      g_ptr_array_add(made->dependencies, g_hash_table_lookup(copies, node->dependencies->pdata[i]));
    g_hash_table_insert(copies, node, made);
    g_ptr_array_remove_index(path, path->len - 1);
  }
  return true;
}

WsGraph *ws_graph_copy(const WsGraph *graph) {
  WsGraph *copy = ws_graph_new();
  g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
  for (unsigned i = 0; copy && i < graph->nodes->len; i++)
    if (!g_hash_table_contains(copies, graph->nodes->pdata[i]) &&
        !copy_in_order(copy, copies, graph->nodes->pdata[i]))
      g_clear_pointer(&copy, ws_graph_free);
  for (unsigned i = 0; copy && i < graph->objects->len; i++) {
    ((WsUserObject *)graph->objects->pdata[i])->references++;
    g_ptr_array_add(copy->objects, graph->objects->pdata[i]);
  }
  if (copy)
    copy->node_count = graph->node_count;
  return copy;
}

WsGraphNode *ws_graph_find(const WsGraph *copy, const WsGraphNode *original) {
  for (unsigned i = 0; copy && original && i < copy->nodes->len; i++)
    if (((WsGraphNode *)copy->nodes->pdata[i])->serial == original->serial)
      return copy->nodes->pdata[i];
  return NULL;
}

GHashTable *ws_graph_ancestors(GPtrArray *nodes) {
  GHashTable *found = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) left = g_ptr_array_copy(nodes, NULL, NULL);
  while (left->len) {
    WsGraphNode *node = g_ptr_array_steal_index(left, left->len - 1);
    if (g_hash_table_add(found, node))
      g_ptr_array_extend(left, node->dependencies, NULL, NULL);
  }
  return found;
}

static bool same_place(const WsGraphNode *left, const WsGraphNode *right) {
  bool same = left->work.kind == right->work.kind && left->dependencies->len == right->dependencies->len;
  for (unsigned i = 0; same && i < left->dependencies->len; i++)
    same = ((WsGraphNode *)left->dependencies->pdata[i])->serial ==
           ((WsGraphNode *)right->dependencies->pdata[i])->serial;
  return same;
}

bool ws_graph_update(WsGraph *executable, const WsGraph *graph) {
  WsGraph *copy = ws_graph_copy(graph);
  bool same = copy && copy->nodes->len == executable->nodes->len;
  for (unsigned i = 0; same && i < copy->nodes->len; i++)
    same = same_place(executable->nodes->pdata[i], copy->nodes->pdata[i]);
  for (unsigned i = 0; same && i < copy->nodes->len; i++)
    ws_graph_node_set(executable->nodes->pdata[i], &((WsGraphNode *)copy->nodes->pdata[i])->work);
  ws_graph_free(copy);
  return same;
}

/* A node goes on in the stream of a dependency that is still the last there, and else opens a branch. */
static WsCudaStream *choose_stream(WsContext *context, WsCudaStream *stream, GHashTable *tails,
                                   const WsGraphNode *node, unsigned *opened) {
  for (unsigned i = 0; i < node->dependencies->len; i++) {
    void *chosen = NULL;
    if (g_hash_table_steal_extended(tails, node->dependencies->pdata[i], NULL, &chosen))
      return chosen;
  }
  unsigned branch = (*opened)++;
  if (branch > stream->branches->len)
    g_ptr_array_add(stream->branches, ws_stream_new(context, true, stream->priority));
  return branch ? stream->branches->pdata[branch - 1] : stream;
}

void ws_graph_run(WsContext *context, WsCudaStream *stream, const WsGraph *graph) {
  g_autoptr(GHashTable) clocks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
  g_autoptr(GHashTable) tails = g_hash_table_new(NULL, NULL); /* from a stream's last node to the stream */
  g_autoptr(GArray) start = g_array_copy(stream->clock);
  /* A child graph may run in the stream of its parent, whose branches are in use. */
  WsCudaStream own = *stream;
  stream->branches = g_ptr_array_new();
  unsigned opened = 0;
  for (unsigned i = 0; graph && i < graph->nodes->len; i++) {
    WsGraphNode *node = graph->nodes->pdata[i];
    WsCudaStream *chosen = choose_stream(context, &own, tails, node, &opened);
    chosen = chosen == &own ? stream : chosen;
    ws_stream_clock_join(context, chosen->clock, start);
    for (unsigned before = 0; before < node->dependencies->len; before++)
      ws_stream_clock_join(context, chosen->clock,
                           g_hash_table_lookup(clocks, node->dependencies->pdata[before]));
    WsWork work = node->work;
    if (work.kind == WS_WORK_KERNEL)
      work.kernel.has_priority = graph->flags & USE_NODE_PRIORITY;
    if (!node->disabled)
      ws_stream_submit(context, chosen, &work);
    g_hash_table_insert(clocks, node, g_array_copy(chosen->clock));
    g_hash_table_insert(tails, node, chosen);
  }
  for (unsigned i = 1; i < opened; i++)
    ws_stream_clock_join(context, stream->clock, ((WsCudaStream *)own.branches->pdata[i - 1])->clock);
  g_ptr_array_extend_and_steal(own.branches, stream->branches);
  stream->branches = own.branches;
}
