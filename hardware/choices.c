/* The mechanisms that a config names. */
#include "base/error.h"
#include "hardware/registry.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name cannot be in parentheses
#define ROLE_ENTRY(role, key, kind) {#key, offsetof(WsGpu, key), WS_KIND_##kind},

static const struct {
  const char *key;
  size_t offset;
  WsMechanismKind kind;
} roles[] = {WS_ROLES(ROLE_ENTRY)};

const char *ws_role_key(WsRole role) {
  return roles[role].key;
}

WsMechanismKind ws_role_kind(WsRole role) {
  return roles[role].kind;
}

static const char *name_in(const WsGpu *gpu, WsRole role) {
  return (const char *)gpu + roles[role].offset;
}

/* Appends the names of the role's kind to `names`, unless that is NULL. */
static const WsMechanism *find(const WsGpu *gpu, const WsPolicies *extra, WsRole role, GString *names) {
  const GPtrArray *known = gpu->registry->mechanisms;
  const WsMechanism *found = NULL;
  for (size_t i = 0; i < known->len + (extra ? extra->count : 0); i++) {
    const WsMechanism *mechanism = i < known->len ? known->pdata[i] : &extra->mechanisms[i - known->len];
    if (mechanism->kind != roles[role].kind)
      continue;
    if (g_ascii_strcasecmp(mechanism->name, name_in(gpu, role)) == 0)
      found = mechanism;
    if (names)
      g_string_append_printf(names, "%s%s", names->len ? ", " : "", mechanism->name);
  }
  return found;
}

static unsigned counter_count(const WsMechanism *mechanism) {
  unsigned count = 0;
  while (mechanism && mechanism->counters && mechanism->counters[count].name)
    count++;
  return count;
}

static gboolean choose(const WsGpu *gpu, const WsPolicies *extra, WsRole role, WsChoice *choice,
                       GError **error) {
  g_autoptr(GString) names = g_string_new(NULL);
  const WsMechanism *mechanism = choice->mechanism = find(gpu, extra, role, names);
  if (!mechanism)
    return ws_fail(error, WS_ERROR_INPUT, "%s is \"%s\"; choose one of %s", roles[role].key,
                   name_in(gpu, role), names->str);
  for (unsigned i = 0; mechanism->keys && mechanism->keys[i].name; i++)
    choice->keys[i] =
        ws_config_get_number(ws_config_find(ws_gpu_keys(gpu), mechanism->keys[i].name, NULL), gpu);
  const char *refusal = mechanism->check ? mechanism->check(choice->keys) : NULL;
  return !refusal || ws_fail(error, WS_ERROR_INPUT, "%s is \"%s\", for which %s", roles[role].key,
                             mechanism->name, refusal);
}

gboolean ws_choose_mechanisms(const WsGpu *gpu, const WsPolicies *extra, WsChoices *choices, GError **error) {
  unsigned counters = 0;
  for (WsRole role = 0; role < WS_ROLE_COUNT; role++) {
    choices->roles[role] = (WsChoice){.first_counter = counters};
    if (!choose(gpu, extra, role, &choices->roles[role], error))
      return FALSE;
    /* By the registry alone, so that the config is enough to name them. */
    counters += counter_count(find(gpu, NULL, role, NULL));
  }
  return counters <= WS_MAX_MECHANISM_COUNTERS ||
         ws_fail(error, WS_ERROR_UNSUPPORTED, "the chosen mechanisms have %u counters, and the limit is %d",
                 counters, WS_MAX_MECHANISM_COUNTERS);
}

GStrv ws_mechanism_counter_names(const WsGpu *gpu) {
  GPtrArray *names = g_ptr_array_new();
  for (WsRole role = 0; role < WS_ROLE_COUNT; role++) {
    const WsMechanism *mechanism = find(gpu, NULL, role, NULL);
    for (unsigned i = 0; i < counter_count(mechanism) && names->len < WS_MAX_MECHANISM_COUNTERS; i++)
      g_ptr_array_add(names, g_strconcat(roles[role].key, ".", mechanism->counters[i].name, NULL));
  }
  g_ptr_array_add(names, NULL);
  return (GStrv)g_ptr_array_free(names, FALSE);
}

bool ws_registry_has_counter(const WsRegistry *registry, const char *name) {
  for (WsRole role = 0; role < WS_ROLE_COUNT; role++) {
    for (unsigned i = 0; i < registry->mechanisms->len; i++) {
      const WsMechanism *mechanism = registry->mechanisms->pdata[i];
      for (unsigned j = 0; mechanism->kind == roles[role].kind && j < counter_count(mechanism); j++) {
        g_autofree char *own = g_strconcat(roles[role].key, ".", mechanism->counters[j].name, NULL);
        if (g_str_equal(own, name))
          return true;
      }
    }
  }
  return false;
}

void ws_bind(WsBinding *binding, WsArena *arena, const WsChoice *choice) {
  const WsMechanism *mechanism = choice->mechanism;
  void *state = mechanism->state_bytes ? ws_arena_allocate(arena, mechanism->state_bytes) : NULL;
  *binding =
      (WsBinding){{state, choice->keys, NULL, mechanism->context}, mechanism->ops, choice->first_counter};
}

const WsMechanism *ws_unselected_owner(const WsGpu *gpu, const WsConfigKey *key) {
  const WsMechanismKey *declared = ws_registry_declaration(gpu->registry, key);
  const WsMechanism *owner = NULL;
  for (unsigned i = 0; declared && i < gpu->registry->mechanisms->len; i++) {
    const WsMechanism *mechanism = gpu->registry->mechanisms->pdata[i];
    for (const WsMechanismKey *own = mechanism->keys; own && own->name; own++)
      owner = own == declared ? mechanism : owner;
  }
  for (WsRole role = 0; owner && role < WS_ROLE_COUNT; role++)
    if (find(gpu, NULL, role, NULL) == owner)
      return NULL;
  return owner;
}
