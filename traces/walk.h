/* Visits every record of a kernel without simulating it. */
#pragma once

#include "traces/kernel.h"

typedef void WsRecordVisitor(const WsKernel *kernel, uint32_t warp, const WsRecord *record, void *data);

/* Warp after warp. */
gboolean ws_walk_cta(const WsKernel *kernel, uint64_t cta, WsRecordVisitor *visit, void *data,
                     GError **error);
