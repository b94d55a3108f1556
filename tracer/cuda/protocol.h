/* How `warpsim trace` and the stand-in runtime inside the traced program talk: through files in the folder
 * that an environment variable names. Both come from one build, so the settings are a plain struct. */
#pragma once

#include "tracer/emulator/emulator.h"

#define WS_TRACE_FOLDER_VARIABLE "WARPSIM_TRACE_FOLDER"
#define WS_SETTINGS_FILE "settings"
#define WS_CLAIM_FILE "claim" /* made by the one process that may use the GPU */
#define WS_ERROR_FILE "error"
#define WS_TRACE_FILE "trace.wst"

typedef struct {
  WsGpu gpu;
  WsEmulatorOptions options;
  char name[1024], numbers[1024]; /* as in WsOpenOptions; empty for all */
} WsTraceSettings;
