/* Reads a workload's next commands on a thread of their own while the caller works on earlier ones. */
#pragma once

#include "traces/workload.h"

/* Takes over `source`. */
WsWorkload *ws_workload_read_ahead(WsWorkload *source);
