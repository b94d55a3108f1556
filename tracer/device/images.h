/* Modules and libraries, and the kernels and variables in them. */
#pragma once

#include "tracer/device/context.h"

/* A CUmodule or a CUlibrary, or the fatbin that a program registers at its start. */
typedef struct {
  GBytes *code;
  WsModule *module;    /* NULL until it is first used */
  GHashTable *entries; /* from a name to its WsEntry */
  bool has_managed;    /* the host holds addresses in it, so it is never unloaded */
} WsImage;

/* A kernel (CUfunction, CUkernel) or a variable. It lasts as long as the process. */
typedef struct {
  WsImage *image;
  const char *name;
  WsKernelInfo info;                            /* of a kernel, after ws_entry_load() */
  uint32_t arch, static_shared;                 /* likewise */
  int32_t max_dynamic_shared, carveout_percent; /* -1 unless set */
  uint32_t cluster[3];                          /* 0 unless set */
  int32_t large_clusters, cluster_policy;       /* the first allows more than the portable size */
  uint8_t *read_parameters; /* a mask over their bytes (signature.h); NULL before a launch is recorded */
} WsEntry;

#define WS_LARGEST_PORTABLE_CLUSTER 8

WsImage *ws_image_new(GBytes *code);
gboolean ws_image_load(WsContext *context, WsImage *image, GError **error);
/* Loads it, or ends the program. */
WsModule *ws_image_module(WsContext *context, WsImage *image);
/* Frees its variables and restores its kernels' attributes. It is loaded again if it is used. */
void ws_image_unload(WsContext *context, WsImage *image);

/* Makes the entry if need be, whether or not the image has such a symbol. */
WsEntry *ws_image_entry(WsImage *image, const char *name);
/* False if the image has no such kernel. */
bool ws_entry_load(WsContext *context, WsEntry *kernel);
/* Either of `address` and `bytes` may be NULL. False if the image has no such variable. */
bool ws_entry_variable(WsContext *context, const WsEntry *variable, uint64_t *address, uint64_t *bytes);

/* These are of a loaded kernel. */
uint32_t ws_entry_dynamic_shared_limit(const WsEntry *kernel);
uint32_t ws_entry_ctas_per_sm(const WsContext *context, const WsEntry *kernel, uint32_t threads,
                              size_t shared);
uint32_t ws_entry_max_threads(const WsContext *context, const WsEntry *kernel);

/* CUDA has -1 for no preference, and a trace 0. */
static inline int32_t ws_carveout_of(int32_t percent) {
  return percent < 0 ? 0 : CLAMP(percent, 1, 100);
}
