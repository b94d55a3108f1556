/* Checks the syntax of JSON text that is passed on as it is. */
#pragma once

#include <stdbool.h>

#define WS_JSON_MAX_DEPTH 64

/* Moves `*text` past one value and the blanks around it; on failure, to the fault. */
bool ws_json_skip_value(const char **text);
