/* The approximations behind a result, as sentences: in order of first mention, each once. */
#pragma once

#include <glib.h>

typedef struct WsWarnings WsWarnings;

WsWarnings *ws_warnings_new(void);
void ws_warnings_free(WsWarnings *warnings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsWarnings, ws_warnings_free)

void ws_warn(WsWarnings *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* `from` may be NULL. */
void ws_warnings_merge(WsWarnings *into, const WsWarnings *from);
unsigned ws_warnings_count(const WsWarnings *warnings);
const char *ws_warnings_get(const WsWarnings *warnings, unsigned index);
