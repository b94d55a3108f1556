/* The arguments of every subcommand that reads a trace: TRACE, --cubin, --kernel and --launches. */
#pragma once

#include "traces/open.h"

/* Start from zero. */
typedef struct {
  char *cubin, *name, *numbers;
} WsTraceFlags;

void ws_trace_flags_clear(WsTraceFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsTraceFlags, ws_trace_flags_clear)

void ws_trace_flags_add(WsTraceFlags *flags, GOptionContext *context);
/* After parsing: the one argument that is left. */
const char *ws_trace_argument(int argc, char **argv, GError **error);
WsOpenOptions ws_trace_flags_options(const WsTraceFlags *flags, unsigned threads);
