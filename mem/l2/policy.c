#include "mem/l2/policy.h"

/* `value` is one of `names`. */
static int position(const char *const *names, const char *value) {
  int i = 0;
  while (names[i + 1] && !g_str_equal(names[i], value))
    i++;
  return i;
}

WsL2Policy ws_l2_policy(const WsGpu *gpu) {
  static const char *const insertions[] = {"mru", "lru", "bimodal", NULL};
  static const char *const bypasses[] = {"none", "reads", "writes", "streaming", NULL};
  return (WsL2Policy){position(insertions, gpu->l2.insertion), position(bypasses, gpu->l2.bypass)};
}
