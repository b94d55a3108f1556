/* Small pieces that the reports share. */
#pragma once

#include "base/json.h"
#include "hardware/counters.h"
#include "hardware/gpu.h"
#include "sim/result.h"

extern const char *const ws_stall_names[WS_STALL_COUNT], *const ws_unit_names[WS_UNIT_COUNT];

/* 0 if `whole` is. */
static inline double ws_ratio(uint64_t part, uint64_t whole) {
  return whole ? (double)part / (double)whole : 0;
}

/* Returned by value, so that several can appear in one printf. */
typedef struct {
  char text[96];
} WsShortText;

/* "1,234,567" */
WsShortText ws_format_count(uint64_t count);
/* "128x2", without trailing ones. */
WsShortText ws_format_dim3(WsDim3 dim);
/* " (sampled, +/-1.2%)", or nothing. */
WsShortText ws_format_sampling(const WsKernelResult *kernel, bool sampled);
/* Demangled, short, cut to fit a line, and with no characters that a terminal would act on. */
WsShortText ws_format_name(const char *mangled);

/* The whole text on one line, with blanks for the characters that a terminal would act on. */
void ws_print_line(FILE *out, const char *text);
/* Goes on from column `indent`, and starts each further line there. */
void ws_print_wrapped(FILE *out, const char *text, int indent);
/* One "warning: ..." line for each; `warnings` may be NULL. */
void ws_print_warnings(FILE *out, const WsWarnings *warnings);
void ws_json_warnings(WsJson *json, const WsWarnings *warnings);
/* The members that describe a launch, from `name` on. */
void ws_json_launch(WsJson *json, const WsLaunch *launch);
/* A member for each config key. */
void ws_json_config(WsJson *json, const WsGpu *gpu);
/* Whether a sweep's column holds what users named, which stays text even if it looks like a number. */
bool ws_is_name_column(const char *column);
/* A table's row as an object: numbers and truth values as such, and empty cells as null. */
void ws_json_row(WsJson *json, char **names, char **cells);
