/* The mechanisms that exist, built in or from plug-ins, and their keys. */
#include "hardware/registry.h"

#include "base/error.h"
#include "mechanism_list.h"

#include <dlfcn.h>
#include <string.h>

#define DECLARE(id) extern const WsMechanism ws_mechanism_##id;
WS_BUILT_IN_MECHANISMS(DECLARE)

// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be in parentheses
#define KEY_ENTRY(group, name, type, minimum, maximum, unit, help) \
  {#group "." #name, WS_CONFIG_##type, offsetof(WsGpu, group.name), (minimum), (double)(maximum), unit, help},
#define GROUP_ENTRIES(group, KEYS) KEYS(KEY_ENTRY)
// NOLINTEND(bugprone-macro-parentheses)

static const WsConfigKey fixed_keys[] = {WS_KEY_GROUPS(GROUP_ENTRIES)};

/* After the last key of its group, or else at the end. */
static unsigned place_for(const GArray *keys, const char *name) {
  size_t group_length = strcspn(name, ".") + 1;
  for (unsigned i = keys->len; i > 0; i--)
    if (strncmp(g_array_index(keys, WsConfigKey, i - 1).name, name, group_length) == 0)
      return i;
  return keys->len;
}

static gboolean add_key(WsRegistry *registry, const WsMechanismKey *declared, GError **error) {
  if (!g_regex_match_simple("^[a-z][a-z0-9_]*\\.[a-z][a-z0-9_]*$", declared->name,
                            G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
    return ws_fail(error, WS_ERROR_INPUT, "its key '%.60s' must look like group.key, in lower case",
                   declared->name);
  for (size_t i = 0; i < registry->schema.count; i++)
    if (g_str_equal(registry->schema.keys[i].name, declared->name))
      return ws_fail(error, WS_ERROR_INPUT, "its key %s exists already; give it another name",
                     declared->name);
  bool is_count = declared->minimum >= 0 && declared->maximum <= UINT32_MAX;
  if (!(declared->value >= declared->minimum && declared->value <= declared->maximum) ||
      (!declared->fractional && !is_count))
    return ws_fail(
        error, WS_ERROR_INPUT,
        "its key %s needs a default within its range, which for whole numbers lies within 0 to 2^32 - 1",
        declared->name);
  if (registry->declared->len == WS_MAX_MECHANISM_KEYS)
    return ws_fail(error, WS_ERROR_INPUT, "all mechanisms together can have at most %d keys",
                   WS_MAX_MECHANISM_KEYS);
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
  return TRUE;
}

/* The functions that a kind cannot do without come first in its struct. */
static bool has_functions(const WsMechanism *mechanism) {
  static const unsigned required[WS_KIND_COUNT] = {[WS_KIND_SCHEDULER] = 1,
                                                   [WS_KIND_REPLACEMENT] = 2,
                                                   [WS_KIND_ADDRESS_MAP] = 1,
                                                   [WS_KIND_DRAM_SCHEDULER] = 1,
                                                   [WS_KIND_TOPOLOGY] = 1};
  void (*functions[2])(void) = {NULL};
  if (!mechanism->ops)
    return false;
  unsigned count = required[mechanism->kind];
  memcpy((void *)functions, mechanism->ops, count * sizeof *functions);
  return (count < 1 || functions[0]) && (count < 2 || functions[1]);
}

static gboolean add_mechanism(WsRegistry *registry, const WsMechanism *mechanism, GError **error) {
  enum { MAX_STATE_BYTES = 1 << 24 };
  if (mechanism->version != WS_MECHANISM_VERSION)
    return ws_fail(
        error, WS_ERROR_INPUT,
        "it was built for version %u of the interface, and this warpsim has version %d; build it again",
        mechanism->version, WS_MECHANISM_VERSION);
  if (!mechanism->name || mechanism->kind >= WS_KIND_COUNT || !has_functions(mechanism))
    return ws_fail(error, WS_ERROR_INPUT,
                   "a mechanism needs a name, a kind, and the functions that its kind requires");
  if (mechanism->state_bytes > (mechanism->kind == WS_KIND_ADDRESS_MAP ? 0 : MAX_STATE_BYTES))
    return ws_fail(error, WS_ERROR_INPUT,
                   "%.60s has too much state: the limit is 16 MiB, and none for an address map",
                   mechanism->name);
  for (unsigned i = 0; mechanism->keys && mechanism->keys[i].name; i++) {
    if (i == WS_MAX_KEYS_OF_MECHANISM)
      return ws_fail(error, WS_ERROR_INPUT, "%.60s has more than %u keys; does its list end with {0}?",
                     mechanism->name, i);
    if (!add_key(registry, &mechanism->keys[i], error))
      return FALSE;
  }
  g_ptr_array_add(registry->mechanisms, (gpointer)mechanism);
  return TRUE;
}

/* The loader would crash on such a file. An ELF file's table of sections comes last. */
static bool is_cut_short(const char *contents, size_t size) {
  enum { SECTIONS_AT = 0x28 };
  uint64_t sections = 0;
  if (size >= SECTIONS_AT + sizeof sections && memcmp(contents, "\177ELF\2\1", strlen("\177ELF\2\1")) == 0)
    memcpy(&sections, contents + SECTIONS_AT, sizeof sections);
  return sections > size;
}

static gboolean add_plugin(WsRegistry *registry, const char *path, GChecksum *digest, GError **error) {
  g_autoptr(GMappedFile) file =
      g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL) : NULL;
  if (!file)
    return ws_fail(error, WS_ERROR_IO, "cannot read it; name the shared object that `cc -shared -fPIC` made");
  if (is_cut_short(g_mapped_file_get_contents(file), g_mapped_file_get_length(file)))
    return ws_fail(error, WS_ERROR_INPUT, "it is cut short; build or copy it again");
  g_checksum_update(digest, (const guchar *)g_mapped_file_get_contents(file),
                    (gssize)g_mapped_file_get_length(file));
  g_autofree char *full_path = g_canonicalize_filename(path, NULL);
  void *handle = dlopen(full_path, RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return ws_fail(error, WS_ERROR_INPUT, "%s; a plug-in is made by `cc -shared -fPIC`", dlerror());
  bool is_loaded = g_ptr_array_find(registry->plugins, handle, NULL);
  g_ptr_array_add(registry->plugins, handle);
  const WsMechanism *const *(*list)(size_t * count) = dlsym(handle, "warpsim_mechanisms");
  size_t count = 0;
  const WsMechanism *const *mechanisms = list ? list(&count) : NULL;
  for (size_t i = 0; i < count && !is_loaded; i++)
    if (!add_mechanism(registry, mechanisms[i], error))
      return FALSE;
  return count || ws_fail(error, WS_ERROR_INPUT, "it has no WS_MECHANISM; see docs/mechanisms.md");
}

static void unload(gpointer handle) {
  dlclose(handle);
}

WsRegistry *ws_registry_new(char *const *plugins, GError **error) {
#define ADDRESS(id) &ws_mechanism_##id,
  static const WsMechanism *const built_in[] = {WS_BUILT_IN_MECHANISMS(ADDRESS)};
  g_autoptr(WsRegistry) registry = g_new(WsRegistry, 1);
  *registry = (WsRegistry){.mechanisms = g_ptr_array_new(),
                           .schema = {fixed_keys, G_N_ELEMENTS(fixed_keys)},
                           .keys = g_array_new(FALSE, FALSE, sizeof(WsConfigKey)),
                           .declared = g_ptr_array_new(),
                           .plugins = g_ptr_array_new_with_free_func(unload)};
  g_array_append_vals(registry->keys, fixed_keys, G_N_ELEMENTS(fixed_keys));
  g_autoptr(GError) fault = NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
    if (!add_mechanism(registry, built_in[i], &fault))
      g_error("%s: %s", built_in[i]->name, fault->message);
  g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
  for (char *const *path = plugins; path && *path; path++) {
    if (!add_plugin(registry, *path, digest, error)) {
      g_prefix_error(error, "plug-in %s: ", *path);
      return NULL;
    }
  }
  registry->digest = registry->plugins->len ? g_strdup(g_checksum_get_string(digest)) : NULL;
  return g_steal_pointer(&registry);
}

void ws_registry_free(WsRegistry *registry) {
  if (!registry)
    return;
  g_ptr_array_unref(registry->mechanisms);
  g_array_unref(registry->keys);
  g_ptr_array_unref(registry->declared);
  g_ptr_array_unref(registry->plugins);
  g_free(registry->digest);
  g_free(registry);
}

static gpointer make_built_in_registry(gpointer unused G_GNUC_UNUSED) {
  return ws_registry_new(NULL, NULL);
}

const WsRegistry *ws_built_in_registry(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, make_built_in_registry, NULL);
}

const WsMechanismKey *ws_registry_declaration(const WsRegistry *registry, const WsConfigKey *key) {
  size_t index = (key->offset - offsetof(WsGpu, mechanism_keys)) / sizeof(WsMechanismValue);
  return index < registry->declared->len ? registry->declared->pdata[index] : NULL;
}
