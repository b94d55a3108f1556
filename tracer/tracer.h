/* Tracing with no GPU: of a whole program, through the stand-in runtime, or of one kernel in a cubin. */
#pragma once

#include "tracer/cuda/protocol.h"
#include "traces/open.h"

typedef struct {
  const WsGpu *gpu;
  WsEmulatorOptions emulator;
  WsOpenOptions chosen;  /* `name` and `numbers`; the other launches run but are not recorded */
  bool output_to_stderr; /* the program's standard output */
} WsTraceRequest;

/* Runs `command` (NULL-terminated). `output` appears only if the program launches a kernel and exits with 0.
 */
gboolean ws_trace_program(const WsTraceRequest *request, char **command, const char *output, GError **error);

typedef struct {
  const char *path;
  WsLaunch launch;  /* grid, block, cluster and dynamic shared memory */
  char **arguments; /* one for each parameter, as docs/tracing.md spells them */
} WsCubinLaunch;

gboolean ws_trace_cubin(const WsTraceRequest *request, const WsCubinLaunch *launch, const char *output,
                        GError **error);
