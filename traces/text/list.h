/* A text trace as a workload: a folder, a kernel list, or one kernel's file. */
#pragma once

#include "traces/open.h"

WsWorkload *ws_text_open(const char *path, const WsOpenOptions *options, GError **error);
/* The lists and the kernels' files that make up the trace, in order. */
GStrv ws_text_files(const char *path, const WsOpenOptions *options, GError **error);
