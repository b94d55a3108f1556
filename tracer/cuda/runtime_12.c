/* libcudart.so.12: the functions whose parameters CUDA 13 changed under the same name. Each is found before
 * the stand-in's own by a program that was built with CUDA 12, and passes its call on. */
#include "tracer/cuda/api.h"

#define PER_THREAD_TOO(name, target, passed, ...) \
  int target(); \
  int target##_ptsz(); \
  WS_EXPORT int name(WS_EACH(WS_PARAMETER, __VA_ARGS__)); \
  WS_EXPORT int name##_ptsz(WS_EACH(WS_PARAMETER, __VA_ARGS__)); \
  int name(WS_EACH(WS_PARAMETER, __VA_ARGS__)) { \
    return target passed; \
  } \
  int name##_ptsz(WS_EACH(WS_PARAMETER, __VA_ARGS__)) { \
    return target##_ptsz passed; \
  }
/* The driver's function of the plain name has kept the old parameters. */
#define AS_DRIVER(name, ...) \
  PER_THREAD_TOO(cuda##name, cu##name, (WS_EACH(WS_ARGUMENT, __VA_ARGS__)), __VA_ARGS__)

AS_DRIVER(StreamGetCaptureInfo, (void *, stream), (int *, status), (uint64_t *, id))
AS_DRIVER(StreamUpdateCaptureDependencies, (void *, stream), (void *, nodes), (size_t, count),
          (unsigned, flags))
AS_DRIVER(GraphAddDependencies, (void *, graph), (void *, from), (void *, to), (size_t, count))
AS_DRIVER(GraphRemoveDependencies, (void *, graph), (void *, from), (void *, to), (size_t, count))
AS_DRIVER(GraphGetEdges, (void *, graph), (void *, from), (void *, to), (size_t *, count))
AS_DRIVER(GraphNodeGetDependencies, (void *, node), (void *, nodes), (size_t *, count))
AS_DRIVER(GraphNodeGetDependentNodes, (void *, node), (void *, nodes), (size_t *, count))
AS_DRIVER(MemcpyBatchAsync, (void *, to), (void *, from), (void *, bytes), (size_t, count), (void *, hints),
          (void *, hinted), (size_t, hint_count), (void *, failed), (void *, stream))
PER_THREAD_TOO(cudaGraphAddNode, cudaGraphAddNode_v2, (node, graph, dependencies, NULL, count, parameters),
               (void *, node), (void *, graph), (void *, dependencies), (size_t, count), (void *, parameters))

#define LAST_OF_12 12090

PER_THREAD_TOO(cudaGetDriverEntryPoint, cuGetProcAddress_v2, (name, function, LAST_OF_12, flags, outcome),
               (const char *, name), (void *, function), (uint64_t, flags), (int *, outcome))

WS_EXPORT int cudaRuntimeGetVersion(int *version);
int cudaRuntimeGetVersion(int *version) {
  return WS_GIVE(version, LAST_OF_12);
}
