/* A text trace as a workload: a folder, a kernel list, or one kernel's file. */
#pragma once

#include "traces/open.h"

WsWorkload *ws_text_open(const char *path, const WsOpenOptions *options, GError **error);
/* The lists and the kernels' files that make up the trace, in order. */
GStrv ws_text_files(const char *path, const WsOpenOptions *options, GError **error);

/* How the message about a text trace that ends too early closes. */
#define WS_CUT_SHORT "the trace is cut short"

static inline bool ws_is_cut_short(const GError *error) {
  return error && g_str_has_suffix(error->message, WS_CUT_SHORT);
}
