#include "base/error.h"
#include "sim/simulate.h"

gboolean ws_cache_mode_parse(const char *name, WsCacheMode *mode, GError **error) {
  static const char *const modes[] = {
      [WS_CACHE_KEEP] = "keep", [WS_CACHE_COLD] = "cold", [WS_CACHE_WARM] = "warm"};
  for (unsigned i = 0; i < G_N_ELEMENTS(modes); i++) {
    if (g_ascii_strcasecmp(name, modes[i]) == 0) {
      *mode = (WsCacheMode)i;
      return TRUE;
    }
  }
  return ws_fail(error, WS_ERROR_USAGE, "--cache takes keep, cold or warm, not '%s'", name);
}
