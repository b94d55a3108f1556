/* A hand-written kernel as a trace. Its name is FILE.wsk, or FILE.wsk:NAME=VALUE:... to set parameters. */
#pragma once

#include "traces/open.h"

/* The file within such a name, or NULL if it is not one. The caller frees it. */
char *ws_written_file(const char *name);
WsWorkload *ws_written_open(const char *name, const WsOpenOptions *options, GError **error);
