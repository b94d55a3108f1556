/* A result as the JSON object of `--json`. */
#pragma once

#include "base/json.h"
#include "sim/result.h"

/* Raised only if a key ever changes its meaning; keys may be added under the same number. */
#define WS_JSON_SCHEMA 1

/* Writes the result's members into an object that the caller has begun, and may add to. */
void ws_report_json_members(WsJson *json, const WsResult *result);
/* The whole object. */
void ws_report_json(FILE *out, const WsResult *result);
