/* Reads libconfig files into a schema's struct. A file may start from another with `inherit = "name";`. */
#pragma once

#include "base/config_schema.h"

#define WS_CONFIG_MAX_DEPTH 16
#define WS_CONFIG_MAX_FILE_BYTES (1 << 20)

typedef struct {
  const WsConfigSchema *schema;
  const char *library; /* where `inherit` looks after the inheriting file's own folder */
  /* Optional: told of every value as it is applied, with the comment on its line ("" if none). */
  void (*on_value)(const WsConfigKey *key, const char *path, unsigned line, const char *comment, void *data);
  void *data;
} WsConfigReader;

/* Applies the file's ancestors and then the file; keys that none of them names keep their values. */
gboolean ws_config_read(const WsConfigReader *reader, const char *path, void *config, GError **error);
