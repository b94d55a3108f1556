#include "hardware/registry.h"

#include "base/error.h"
#include "mechanism_list.h"

#include <string.h>

#define DECLARE(id) extern const WsMechanism ws_mechanism_##id;
WS_BUILT_IN_MECHANISMS(DECLARE)

// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be in parentheses
#define KEY_ENTRY(group, name, type, minimum, maximum, unit, help) \
  {#group "." #name, WS_CONFIG_##type, offsetof(WsGpu, group.name), (minimum), (double)(maximum), unit, help},
#define GROUP_ENTRIES(group, KEYS) KEYS(KEY_ENTRY)
#define ROLE_ENTRY(role, key, kind) {#key, offsetof(WsGpu, key), WS_KIND_##kind},
// NOLINTEND(bugprone-macro-parentheses)

static const WsConfigKey fixed_keys[] = {WS_KEY_GROUPS(GROUP_ENTRIES)};

static const struct {
  const char *key;
  size_t offset;
  WsMechanismKind kind;
} roles[] = {WS_ROLES(ROLE_ENTRY)};

/* After the last key of its group, or else at the end. */
static unsigned place_for(const GArray *keys, const char *name) {
  size_t group_length = strcspn(name, ".") + 1;
  for (unsigned i = keys->len; i > 0; i--)
    if (strncmp(g_array_index(keys, WsConfigKey, i - 1).name, name, group_length) == 0)
      return i;
  return keys->len;
}

static void add_key(WsRegistry *registry, const WsMechanismKey *declared) {
  WsConfigKey key = {declared->name,
                     declared->fractional ? WS_CONFIG_REAL : WS_CONFIG_COUNT,
                     offsetof(WsGpu, mechanism_keys) + registry->declared->len * sizeof(WsMechanismValue),
                     declared->minimum,
                     declared->maximum,
                     declared->unit ? declared->unit : "",
                     declared->help ? declared->help : ""};
  g_ptr_array_add(registry->declared, (gpointer)declared);
  g_array_insert_val(registry->keys, place_for(registry->keys, key.name), key);
  registry->schema = (WsConfigSchema){(const WsConfigKey *)registry->keys->data, registry->keys->len};
}

static gpointer make_built_in_registry(gpointer unused G_GNUC_UNUSED) {
#define ADDRESS(id) &ws_mechanism_##id,
  static const WsMechanism *const built_in[] = {WS_BUILT_IN_MECHANISMS(ADDRESS)};
  WsRegistry *registry = g_new(WsRegistry, 1);
  *registry = (WsRegistry){.mechanisms = g_ptr_array_new(),
                           .keys = g_array_new(FALSE, FALSE, sizeof(WsConfigKey)),
                           .declared = g_ptr_array_new()};
  g_array_append_vals(registry->keys, fixed_keys, G_N_ELEMENTS(fixed_keys));
  for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
    g_ptr_array_add(registry->mechanisms, (gpointer)built_in[i]);
    for (const WsMechanismKey *key = built_in[i]->keys; key && key->name; key++)
      add_key(registry, key);
  }
  g_assert(registry->declared->len <= WS_MAX_MECHANISM_KEYS);
  return registry;
}

const WsRegistry *ws_built_in_registry(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, make_built_in_registry, NULL);
}

const WsMechanismKey *ws_registry_declaration(const WsRegistry *registry, const WsConfigKey *key) {
  size_t index = (key->offset - offsetof(WsGpu, mechanism_keys)) / sizeof(WsMechanismValue);
  return index < registry->declared->len ? registry->declared->pdata[index] : NULL;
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

void ws_bind(WsBinding *binding, WsArena *arena, const WsChoice *choice) {
  const WsMechanism *mechanism = choice->mechanism;
  void *state = mechanism->state_bytes ? ws_arena_allocate(arena, mechanism->state_bytes) : NULL;
  *binding =
      (WsBinding){{state, choice->keys, NULL, mechanism->context}, mechanism->ops, choice->first_counter};
}
