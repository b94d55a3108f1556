/* Writes indented JSON to a stream as it goes, since a timeline can be larger than memory. `key` is NULL for
 * the root and for an array's items. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with `WsJson json = {.out = stream}`. */
typedef struct {
  FILE *out;
  bool one_line;
  unsigned depth;
  bool has_items; /* in the innermost open object or array */
} WsJson;

void ws_json_begin_object(WsJson *json, const char *key);
void ws_json_end_object(WsJson *json);
void ws_json_begin_array(WsJson *json, const char *key);
void ws_json_end_array(WsJson *json);

/* Bytes that are not UTF-8 are replaced, and `<` is escaped so that the text can sit in a <script>. A NULL
 * string, and a real that is not finite, are written as null. */
void ws_json_string(WsJson *json, const char *key, const char *value);
void ws_json_count(WsJson *json, const char *key, uint64_t value);
void ws_json_real(WsJson *json, const char *key, double value);
void ws_json_bool(WsJson *json, const char *key, bool value);
/* An array of whole numbers on one line. */
void ws_json_counts(WsJson *json, const char *key, const uint64_t *values, size_t count);
/* A value that is valid JSON already. */
void ws_json_verbatim(WsJson *json, const char *key, const char *text, size_t length);
