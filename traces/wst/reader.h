/* A .wst file as a workload. */
#pragma once

#include "traces/open.h"

/* By its first bytes, or failing that by its name. */
bool ws_is_wst(const char *path);
WsWorkload *ws_wst_open(const char *path, const WsOpenOptions *options, GError **error);
/* Opens what ws_wst_write_section() wrote, as launch `number` of `name`. The file may be removed at once. */
WsKernel *ws_wst_open_section(const char *path, const char *name, uint64_t offset, uint32_t number,
                              GError **error);
