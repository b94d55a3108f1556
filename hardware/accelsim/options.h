/* The options of gpgpusim.config and trace.config: "-name value" pairs, of which the last one counts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WS_ACCELSIM_MAX_FILE_BYTES (1U << 20)

typedef struct {
  char *name; /* in lower case, without its dash */
  char *value;
  char *place; /* "file:line" */
  bool used;
} WsAccelsimOption;

typedef struct {
  GPtrArray *all; /* in order of first mention */
  GHashTable *by_name;
} WsAccelsimOptions;

WsAccelsimOptions *ws_accelsim_options_new(void);
void ws_accelsim_options_free(WsAccelsimOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsAccelsimOptions, ws_accelsim_options_free)

void ws_accelsim_options_set(WsAccelsimOptions *options, const char *name, const char *value,
                             const char *place);
gboolean ws_accelsim_options_read(WsAccelsimOptions *options, const char *path, GError **error);
