/* The points of a sweep, numbered with the workloads outermost, then the GPUs, the axes and the resources. */
#pragma once

#include "library/job.h"
#include "sweep/spec.h"

/* What all points share. It is only read once made, so threads can share it. */
typedef struct {
  const WsSweep *sweep;
  const char *cache; /* NULL for none */
  unsigned count;
  WsGpu *gpus;
  GPtrArray *digests;   /* by workload: of the program and the workload's content */
  GPtrArray *faults;    /* by workload: why it cannot be read, or NULL */
  GPtrArray *files;     /* the paths of all workloads' files */
  GPtrArray *stamps;    /* of each, at the start */
  unsigned *first_file; /* by workload, and one more for the end */
} WsGrid;

WsGrid *ws_grid_new(const WsSweep *sweep, const char *cache, GError **error);
void ws_grid_free(WsGrid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsGrid, ws_grid_free)

typedef struct {
  unsigned workload, gpu, resource;
  unsigned combination; /* of the axes' values */
} WsGridPlace;

WsGridPlace ws_grid_place(const WsGrid *grid, unsigned index);
const char *ws_grid_value(const WsGrid *grid, WsGridPlace place, const WsKnob *knob);
/* False where the resource to be doubled is one that the GPU lacks. */
bool ws_grid_has_point(const WsGrid *grid, unsigned index);

typedef struct {
  const WsSweepWorkload *workload;
  WsJob job;
  WsWarnings *warnings; /* the job's */
  char key[65];         /* in the cache */
} WsPoint;

void ws_point_clear(WsPoint *point);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsPoint, ws_point_clear)

/* `point` must be cleared in either case. Fails if the point makes no sense, which is that point's fault
 * alone. */
gboolean ws_grid_point(const WsGrid *grid, unsigned index, WsPoint *point, GError **error);
/* Fails if a file of the point's workload is no longer the one that the sweep began with. */
gboolean ws_grid_check_files(const WsGrid *grid, unsigned index, GError **error);
