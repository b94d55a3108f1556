/* The points of a sweep, numbered with the workloads outermost, then the GPUs, the axes and the resources. */
#pragma once

#include "generators/gemm/request.h"
#include "sweep/spec.h"
#include "traces/open.h"

/* What all points share. It is only read once made, so threads can share it. */
typedef struct {
  const WsSweep *sweep;
  const char *cache; /* NULL for none */
  unsigned count;
  WsGpu *gpus;
  GPtrArray *digests; /* by workload: of the program and the workload's content */
  GPtrArray *faults;  /* by workload: why it cannot be read, or NULL */
} WsGrid;

WsGrid *ws_grid_new(const WsSweep *sweep, const char *cache, GError **error);
void ws_grid_free(WsGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsGrid, ws_grid_free)

typedef struct {
  unsigned workload, gpu, resource;
  unsigned combination; /* of the axes' values */
} WsPlace;

WsPlace ws_grid_place(const WsGrid *grid, unsigned index);
const char *ws_grid_value(const WsGrid *grid, WsPlace place, const WsKnob *knob);
/* False where the resource to be doubled is one that the GPU lacks. */
bool ws_grid_has_point(const WsGrid *grid, unsigned index);

typedef struct {
  const WsSweepWorkload *workload;
  WsGpu gpu;
  WsGemmRequest request;
  WsRunOptions options;
  bool tune;
  WsWarnings *warnings; /* about the request */
  char key[65];         /* in the cache */
} WsPoint;

void ws_point_clear(WsPoint *point);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsPoint, ws_point_clear)

/* `point` must be cleared in either case. Fails if the point makes no sense, which is that point's fault
 * alone. */
gboolean ws_grid_point(const WsGrid *grid, unsigned index, WsPoint *point, GError **error);
WsOpenOptions ws_workload_open_options(const WsSweepWorkload *workload);
