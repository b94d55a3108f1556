/* What a sweep asks for: every workload on every GPU at every combination of the axes' values. */
#pragma once

#include "sim/simulate.h"

#define WS_SWEEP_MAX_POINTS 200000
#define WS_SEARCH_MAX_GRID 20000000

typedef struct {
  char *name;
  char *trace, *cubin, *kernel, *launches; /* `trace` is NULL for a GEMM */
  GStrv gemm;                              /* option names and values in turns */
} WsSweepWorkload;

typedef enum { WS_KNOB_CONFIG, WS_KNOB_GEMM, WS_KNOB_CLOCK, WS_KNOB_POWER_MODE } WsKnobKind;

/* Something that is set or varied. Knobs on one axis move together. */
typedef struct {
  char *name;
  WsKnobKind kind;
  const WsConfigKey *key; /* for WS_KNOB_CONFIG and WS_KNOB_CLOCK */
  GStrv values;
  unsigned count;
  unsigned axis; /* from 1; 0 if it is set once for all points */
} WsKnob;

typedef struct {
  GArray *workloads; /* WsSweepWorkload */
  GPtrArray *gpus;   /* names or paths */
  GArray *knobs;     /* WsKnob */
  unsigned axes;
  gboolean has_cache_mode;
  WsCacheMode cache_mode;
  gboolean tune, exact, sample, thorough, sensitivity, sustained;
  GPtrArray *plugins;         /* paths */
  GPtrArray *registries;      /* WsRegistry, one more with each plug-in, as the knobs point into them */
  GPtrArray *counters;        /* the names of those that get a column */
  int search;                 /* points to spend on looking for the best; 0 to simulate all */
  double max_area, max_power; /* of what a search may choose; 0 for no limit */
} WsSweep;

WsSweep *ws_sweep_new(void);
void ws_sweep_free(WsSweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsSweep, ws_sweep_free)

/* The returned workload is the sweep's, and is valid until the next is added. */
WsSweepWorkload *ws_sweep_add_trace(WsSweep *sweep, const char *path);
/* "-m 512 -n 512 -k 64 --type s8", or the same as "512x512x64 type=s8". */
WsSweepWorkload *ws_sweep_add_gemm(WsSweep *sweep, const char *flags, GError **error);
/* Before the knobs that name its keys. */
gboolean ws_sweep_add_plugin(WsSweep *sweep, const char *path, GError **error);
const WsRegistry *ws_sweep_registry(const WsSweep *sweep);
/* The member of that name, such as "tune"; NULL if there is none. */
gboolean *ws_sweep_switch(WsSweep *sweep, const char *name);
gboolean ws_sweep_set_cache_mode(WsSweep *sweep, const char *name, GError **error);

typedef enum { WS_SWEEP_SET, WS_SWEEP_VARY, WS_SWEEP_WITH } WsSweepVerb;
/* "KEY=VALUES" or "KEY+KEY=VALUES". WS_SWEEP_WITH joins the last axis. */
gboolean ws_sweep_add_knobs(WsSweep *sweep, WsSweepVerb verb, const char *assignment, GError **error);

/* Adds what a libconfig file asks for; its paths are taken from its own folder. */
gboolean ws_sweep_read(WsSweep *sweep, const char *path, GError **error);
/* Call once, after the last addition: checks that the sweep is complete and not too large. */
gboolean ws_sweep_finish(WsSweep *sweep, GError **error);
unsigned ws_sweep_axis_length(const WsSweep *sweep, unsigned axis);
/* The number of points, which may be far above the limit. */
double ws_sweep_size(const WsSweep *sweep);
