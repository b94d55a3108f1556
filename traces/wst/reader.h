/* A .wst file as a workload. */
#pragma once

#include "traces/open.h"

/* By its first bytes, or failing that by its name. */
bool ws_is_wst(const char *path);
WsWorkload *ws_wst_open(const char *path, const WsOpenOptions *options, GError **error);
