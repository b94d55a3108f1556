/* Small pieces that the reports share. */
#pragma once

#include "base/json.h"
#include "traces/kernel.h"

/* Returned by value, so that several can appear in one printf. */
typedef struct {
  char text[96];
} WsShortText;

/* "1,234,567" */
WsShortText ws_format_count(uint64_t count);
/* "128x2", without trailing ones. */
WsShortText ws_format_dim3(WsDim3 dim);
/* Cut to fit a line, and with no characters that a terminal would act on. */
WsShortText ws_format_name(const char *name);

/* One "warning: ..." line for each; `warnings` may be NULL. */
void ws_print_warnings(FILE *out, const WsWarnings *warnings);
void ws_json_warnings(WsJson *json, const WsWarnings *warnings);
/* The members that describe a launch, from `name` on. */
void ws_json_launch(WsJson *json, const WsLaunch *launch);
/* A table's row as an object: numbers and truth values as such, and empty cells as null. */
void ws_json_row(WsJson *json, char **names, char **cells);
