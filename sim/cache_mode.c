#include "base/error.h"
#include "sim/simulate.h"

const char *const ws_cache_mode_names[] = {
    [WS_CACHE_KEEP] = "keep", [WS_CACHE_COLD] = "cold", [WS_CACHE_WARM] = "warm"};

gboolean ws_cache_mode_parse(const char *name, WsCacheMode *mode, GError **error) {
  for (unsigned i = 0; i < G_N_ELEMENTS(ws_cache_mode_names); i++) {
    if (g_ascii_strcasecmp(name, ws_cache_mode_names[i]) == 0) {
      *mode = (WsCacheMode)i;
      return TRUE;
    }
  }
  return ws_fail(error, WS_ERROR_USAGE, "--cache takes keep, cold or warm, not '%s'", name);
}
