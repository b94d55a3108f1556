/* The values that a sweep gives a key. */
#pragma once

#include "base/config_schema.h"

#define WS_MAX_VALUES 10000

/* "a,b,[1,2]", with ranges among them: "2:5", "0:100:25", "1MiB:64MiB:x2". */
GStrv ws_expand_values(const char *text, GError **error);
