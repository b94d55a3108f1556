/* Tracing with no GPU: of a whole program, through the stand-in for CUDA, or of one kernel in a cubin. */
#pragma once

#include "tracer/device/protocol.h"
#include "traces/open.h"

typedef struct {
  const WsGpu *gpu;
  WsTraceOptions options;
  WsOpenOptions chosen;  /* `name`, `numbers` and `skip`; the other launches are not recorded */
  bool output_to_stderr; /* the program's standard output */
  WsWarnings *hazards;   /* gets what `options.emulator.check` finds; may be NULL without it */
  /* If not NULL, SIGINT and SIGTERM end the program, and this is set. After SIGINT the workload ends as
   * usual, with the launches so far. */
  bool *interrupted;
  /* Optional, and called now and then while waiting for the program. */
  void (*on_progress)(uint64_t launches, uint64_t warp_instructions, void *data);
  void *data;
} WsTraceRequest;

/* Starts `command` (NULL-terminated), which runs a few launches ahead of the workload's reader. The workload
 * fails at its end unless the program has launched a kernel and exited with 0. Freeing it ends the program.
 */
WsWorkload *ws_program_open(const WsTraceRequest *request, char **command, GError **error);

typedef struct {
  const char *path;
  WsLaunch launch;  /* grid, block, cluster and dynamic shared memory */
  char **arguments; /* one for each parameter, as docs/tracing.md spells them */
} WsCubinLaunch;

gboolean ws_trace_cubin(const WsTraceRequest *request, const WsCubinLaunch *launch, const char *output,
                        GError **error);
