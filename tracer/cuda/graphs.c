/* CUDA graphs made by stream capture. A graph is the list of what was submitted, and runs in that order. */
#include "tracer/cuda/runtime.h"

typedef struct {
  WsRuntimeStep *step;
  void *data;
} Node;

static void clear_node(void *node) {
  g_free(((Node *)node)->data);
}

int ws_runtime_submit(WsRuntime *runtime, WsRuntimeStep *step, const void *data, size_t bytes) {
  if (runtime->capture)
    g_array_append_vals(runtime->capture, &(Node){step, g_memdup2(data, bytes)}, 1);
  else
    step(runtime, data);
  return WS_CUDA_OK;
}

WS_API(int, cudaStreamBeginCapture, void) {
  WS_ENTER;
  if (runtime->capture)
    ws_runtime_unsupported("cudaStreamBeginCapture during another capture");
  runtime->capture = g_array_new(FALSE, FALSE, sizeof(Node));
  g_array_set_clear_func(runtime->capture, clear_node);
  return WS_CUDA_OK;
}

WS_API(int, cudaStreamIsCapturing, void *stream G_GNUC_UNUSED, int *status) {
  WS_ENTER;
  *status = runtime->capture != NULL;
  return WS_CUDA_OK;
}

WS_API(int, cudaStreamEndCapture, void *stream G_GNUC_UNUSED, GArray **graph) {
  WS_ENTER;
  *graph = g_steal_pointer(&runtime->capture);
  return *graph ? WS_CUDA_OK : ws_runtime_fail(runtime, WS_CUDA_INVALID_VALUE);
}

WS_API(int, cudaGraphInstantiate, GArray **executable, GArray *graph) {
  *executable = g_array_ref(graph);
  return WS_CUDA_OK;
}

WS_API(int, cudaGraphInstantiateWithFlags, GArray **executable, GArray *graph) {
  return cudaGraphInstantiate(executable, graph);
}

WS_API(int, cudaGraphLaunch, const GArray *graph) {
  WS_ENTER;
  if (runtime->capture)
    ws_runtime_unsupported("cudaGraphLaunch during a capture");
  ws_runtime_record(runtime, (WsCommand){WS_COMMAND_SYNC});
  for (unsigned i = 0; i < graph->len; i++) {
    Node node = g_array_index(graph, Node, i);
    node.step(runtime, node.data);
  }
  return WS_CUDA_OK;
}

WS_API(int, cudaGraphDestroy, GArray *graph) {
  g_array_unref(graph);
  return WS_CUDA_OK;
}

WS_API(int, cudaGraphExecDestroy, GArray *graph) {
  return cudaGraphDestroy(graph);
}
