/* Turns Accel-Sim's options into a GPU of ours. */
#pragma once

#include "hardware/accelsim/options.h"
#include "hardware/gpu.h"

#include <stdio.h>

#define WS_OLDEST_MODELLED_ARCH 70

typedef struct {
  WsGpu gpu;
  unsigned stated_arch; /* 0 if the options do not tell */
  char *base;           /* the GPU that gives every value that the options do not */
  char **sources;       /* by key: the options that it came from, or NULL */
  GPtrArray *unmapped;  /* "-name value" of the options that bear on timing and have no counterpart */
  GPtrArray *ignored;   /* those for PTX simulation, logs and the like */
} WsAccelsimImport;

/* With no `base`, it is the shipped GPU nearest in compute capability. */
WsAccelsimImport *ws_accelsim_import(WsAccelsimOptions *options, const char *base, GError **error);

/* The same where `base` has been loaded already, as `gpu`. */
WsAccelsimImport *ws_accelsim_import_onto(WsAccelsimOptions *options, const char *base, const WsGpu *gpu,
                                          GError **error);
void ws_accelsim_import_free(WsAccelsimImport *import);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsAccelsimImport, ws_accelsim_import_free)

/* As a config file, which ends with the list of what was left out. */
void ws_accelsim_import_write(FILE *out, const WsAccelsimImport *import);
