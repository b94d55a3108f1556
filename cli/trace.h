/* What `trace` shares with `run -- PROGRAM`. */
#pragma once

#include "tracer/tracer.h"

/* Takes what follows "--" off the arguments, and returns it; NULL if there is nothing. */
char **ws_split_program(int *argc, char **argv);

/* A trace in a temporary file, which goes when this is freed. */
typedef char WsTemporaryTrace;
WsTemporaryTrace *ws_trace_temporarily(const WsGpu *gpu, char **command, gboolean skip_tensor_math,
                                       gboolean keep_stdout_clean, GError **error);
void ws_temporary_trace_free(WsTemporaryTrace *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsTemporaryTrace, ws_temporary_trace_free)
