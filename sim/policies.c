#include "sim/policies.h"

#include "base/error.h"

/* `known` holds policies of one kind, each of which begins with its name. Later ones take precedence. */
static const void *find(const GPtrArray *known, const char *key, const char *name, GError **error) {
  g_autoptr(GString) names = g_string_new(NULL);
  const void *found = NULL;
  for (unsigned i = 0; i < known->len; i++) {
    const char *candidate = *(const char *const *)known->pdata[i];
    if (g_ascii_strcasecmp(candidate, name) == 0)
      found = known->pdata[i];
    g_string_append_printf(names, "%s%s", i ? ", " : "", candidate);
  }
  if (!found)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s is \"%s\"; choose one of %s", key, name, names->str);
  return found;
}

const WsSchedulerPolicy *ws_find_scheduler(const WsPolicies *extra, const char *name, GError **error) {
  static const WsSchedulerPolicy *const built_in[] = {&ws_scheduler_greedy_youngest, &ws_scheduler_gto,
                                                      &ws_scheduler_lrr, &ws_scheduler_two_level};
  g_autoptr(GPtrArray) known = g_ptr_array_new();
  for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
    g_ptr_array_add(known, (gpointer)built_in[i]);
  for (size_t i = 0; extra && i < extra->scheduler_count; i++)
    g_ptr_array_add(known, (gpointer)&extra->schedulers[i]);
  return find(known, "sm.scheduler", name, error);
}

const WsReplacementPolicy *ws_find_replacement(const WsPolicies *extra, const char *key, const char *name,
                                               GError **error) {
  static const WsReplacementPolicy *const built_in[] = {&ws_replacement_lru, &ws_replacement_fifo,
                                                        &ws_replacement_random, &ws_replacement_srrip};
  g_autoptr(GPtrArray) known = g_ptr_array_new();
  for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
    g_ptr_array_add(known, (gpointer)built_in[i]);
  for (size_t i = 0; extra && i < extra->replacement_count; i++)
    g_ptr_array_add(known, (gpointer)&extra->replacements[i]);
  return find(known, key, name, error);
}
