/* Visits every record of a kernel without simulating it. */
#pragma once

#include "traces/kernel.h"

typedef void WsRecordVisitor(const WsKernel *kernel, uint32_t warp, const WsRecord *record, void *data);

/* What is left of one warp of an open CTA. */
gboolean ws_walk_warp(const WsKernel *kernel, void *cta, uint32_t warp, WsRecordVisitor *visit, void *data,
                      GError **error);
/* Warp after warp. */
gboolean ws_walk_cta(const WsKernel *kernel, uint64_t cta, WsRecordVisitor *visit, void *data,
                     GError **error);
