/* The text of the source lines that a kernel's instructions name, for the page. */
#pragma once

#include "base/json.h"
#include "traces/kernel.h"

/* The object "sources": for each file that can be read, its lines near those, by number. */
void ws_json_sources(WsJson *json, const WsKernel *kernel);
