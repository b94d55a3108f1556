/* CUDA graphs. An executable graph is a copy of its template, with the nodes in an order in which they can
 * run. */
#pragma once

#include "tracer/device/streams.h"

typedef struct {
  WsGraph *graph;
  uint64_t serial; /* kept in copies of the graph, to find a node there */
  WsWork work;     /* with its own reference to data and event, and its own copy of a child graph */
  GPtrArray *dependencies;
  bool disabled;
  void **arguments; /* pointers into a kernel's parameters, once the program has asked for them */
} WsGraphNode;

/* A cudaUserObject_t. */
typedef struct {
  WsHostFunction destroy;
  void *data;
  uint64_t references;
} WsUserObject;

struct WsGraph {
  GPtrArray *nodes;    /* WsGraphNode */
  GPtrArray *objects;  /* WsUserObject, once for each reference */
  uint64_t node_count; /* so far */
  uint64_t flags;      /* of its instantiation */
  /* Of its last capture. */
  uint64_t capture_number;
  const WsCudaStream *origin;
  bool invalidated;
};

WsGraph *ws_graph_new(void);
void ws_graph_free(WsGraph *graph);
/* NULL if the graph has a cycle. */
WsGraph *ws_graph_copy(const WsGraph *graph);

WsGraphNode *ws_graph_add(WsGraph *graph, WsGraphNode *const *dependencies, size_t count, const WsWork *work);
void ws_graph_remove(WsGraphNode *node);
void ws_graph_node_set(WsGraphNode *node, const WsWork *work);
/* The node of `copy` that stands for `original`; NULL if there is none. */
WsGraphNode *ws_graph_find(const WsGraph *copy, const WsGraphNode *original);
/* The set of `nodes` and of all on which they depend. */
GHashTable *ws_graph_ancestors(GPtrArray *nodes);
/* Gives `executable` the work of `graph`. False, with no change, unless the two have one shape. */
bool ws_graph_update(WsGraph *executable, const WsGraph *graph);

/* Runs a copy. Nodes that do not depend on each other go to different streams. */
void ws_graph_run(WsContext *context, WsCudaStream *stream, const WsGraph *graph);

void ws_user_object_unref(WsUserObject *object);
