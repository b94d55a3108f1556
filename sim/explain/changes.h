/* How far a result can be trusted, and what became of the keys that were changed. */
#pragma once

#include "sim/result.h"

/* Warns of a config that is not a shipped one as it was validated, and of each changed key that the workload
 * does not feel. */
void ws_explain_changes(WsResult *result);
/* "DRAM channels, 93% busy (dram.channels, ...)". The caller frees it. */
char *ws_describe_limit(WsUnit unit, double utilisation);
