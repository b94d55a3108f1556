/* The one error domain. A message names the file and line where there is one, and the remedy. */
#pragma once

#include <glib.h>

#define WS_ERROR (ws_error_quark())

typedef enum {
  WS_ERROR_INPUT,       /* a bad file, value or request */
  WS_ERROR_USAGE,       /* a bad command line; the only code that exits with status 2 */
  WS_ERROR_IO,          /* the system refused a read or a write */
  WS_ERROR_UNSUPPORTED, /* valid, but beyond this GPU or this program */
  WS_ERROR_DEADLOCK,
  WS_ERROR_INTERRUPTED,
} WsErrorCode;

GQuark ws_error_quark(void);

/* Sets `error` and returns FALSE, so that a caller can `return ws_fail(...)`. */
#define ws_fail(error, code, ...) (g_set_error((error), WS_ERROR, (code), __VA_ARGS__), FALSE)
