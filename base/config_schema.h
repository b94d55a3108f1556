/* A table of keys over a plain struct: reads and writes any field by its key's name, with checks. */
#pragma once

#include "base/config_types.h"

#include <glib.h>

typedef enum {
  WS_CONFIG_COUNT,
  WS_CONFIG_BYTES,
  WS_CONFIG_REAL,
  WS_CONFIG_FLAG,
  WS_CONFIG_TEXT,
  WS_CONFIG_LIST,
} WsConfigType;

typedef struct {
  const char *name; /* "group.key" */
  WsConfigType type;
  size_t offset;           /* of its field in the struct */
  double minimum, maximum; /* of a number, or of each item of a list */
  const char *unit, *help;
} WsConfigKey;

typedef struct {
  const WsConfigKey *keys;
  size_t count;
} WsConfigSchema;

/* An unknown name is an error that suggests the nearest one. */
const WsConfigKey *ws_config_find(const WsConfigSchema *schema, const char *name, GError **error);

/* Parses "132", "1.5", "32MiB", "true", "16,18" or plain text. On failure `config` is unchanged. */
gboolean ws_config_set(const WsConfigKey *key, void *config, const char *text, GError **error);
/* The same, but "0.5x" multiplies the number, or each item of the list, that the key has. */
gboolean ws_config_set_or_scale(const WsConfigKey *key, void *config, const char *text, GError **error);
/* The value, as text that ws_config_set() reads back. The caller frees it. */
char *ws_config_get(const WsConfigKey *key, const void *config);
/* The value of a COUNT, BYTES, REAL or FLAG key; NAN for the others. */
double ws_config_get_number(const WsConfigKey *key, const void *config);
/* What the key takes, such as "a whole number from 1 to 16". The caller frees it. */
char *ws_config_describe_range(const WsConfigKey *key);
