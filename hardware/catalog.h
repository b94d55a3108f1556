/* The GPUs that ship with the program. */
#pragma once

#include <glib.h>

typedef struct {
  const char *alias, *gpu;
} WsGpuAlias;

/* Ends with a NULL alias. */
extern const WsGpuAlias ws_gpu_aliases[];

/* $WARPSIM_CONFIGS, else the configs of the tree or prefix that holds this executable or library, else the
 * installed ones. The caller frees it. */
char *ws_catalog_folder(GError **error);
/* The shipped GPUs' names, sorted. */
GStrv ws_catalog_names(const char *folder);
/* The file for a shipped name, an alias or a path. The caller frees it. */
char *ws_catalog_resolve(const char *folder, const char *name, GError **error);
/* The running program's file, or NULL if the system does not tell. The caller frees it. */
char *ws_executable_path(void);
/* The file of libwarpsim, if this code was loaded from it; else NULL. The caller frees it. */
char *ws_shared_library_path(void);
