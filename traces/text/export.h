/* Writes a workload as Accel-Sim 1.x reads it: grouped text of tracer version 5. */
#pragma once

#include "traces/workload.h"

/* Makes `folder` if need be; the files appear together, at the end. `warnings` gets what that format cannot
 * hold. */
gboolean ws_text_export(WsWorkload *workload, const char *folder, WsWarnings *warnings, GError **error);
