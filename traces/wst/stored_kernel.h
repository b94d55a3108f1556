/* A kernel that reads its streams from a .wst as they are asked for. */
#pragma once

#include "traces/kernel.h"
#include "traces/wst/frames.h"

/* Keeps a reference to `file` and to `description`, which was read at `offset`. */
WsKernel *ws_wst_kernel_new(WsWstFile *file, GVariant *description, uint64_t offset, uint32_t number,
                            GError **error);
/* Lives as long as `description`. */
const char *ws_wst_kernel_name(GVariant *description);
GVariant *ws_wst_read_description(WsWstFile *file, uint64_t offset, GError **error);
/* The section that holds `kernel`, and its description's offset there; NULL if it came from none. */
const WsWstFile *ws_wst_kernel_section(const WsKernel *kernel, uint64_t *offset);
