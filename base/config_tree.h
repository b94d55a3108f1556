/* libconfig's parser, with its pitfalls fenced off. */
#pragma once

#include <glib.h>
#include <libconfig.h>

#define WS_CONFIG_MAX_SETTINGS 20000

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(config_t, config_destroy)

/* `tree` has been through config_init(). A syntax error names `path` and shows `example`. */
gboolean ws_config_parse(config_t *tree, const char *text, const char *path, const char *example,
                         GError **error);
/* A scalar as text, or a list's scalars with commas between them. The caller frees it. */
char *ws_setting_text(const config_setting_t *setting);
