#include "base/config_schema.h"

#include "base/error.h"
#include "base/nearest.h"

#include <math.h>
#include <string.h>

static const char *const size_units[] = {"B", "KiB", "MiB", "GiB", "TiB"};

const WsConfigKey *ws_config_find(const WsConfigSchema *schema, const char *name, GError **error) {
  for (size_t i = 0; i < schema->count; i++)
    if (g_ascii_strcasecmp(schema->keys[i].name, name) == 0)
      return &schema->keys[i];
  WsNearest nearest = {.wanted = name};
  for (size_t i = 0; i < schema->count; i++)
    ws_nearest_offer(&nearest, schema->keys[i].name);
  g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "unknown key '%.80s'; the nearest is '%s'", name,
              nearest.best);
  return NULL;
}

/* Memory sizes are binary whichever way their unit is spelled: 32M, 32MB and 32MiB are the same. */
static double size_unit_bytes(const char *unit) {
  if (!*unit || g_ascii_strcasecmp(unit, "B") == 0)
    return 1;
  const char *rest = unit + 1;
  if (*rest && g_ascii_strcasecmp(rest, "B") != 0 && g_ascii_strcasecmp(rest, "iB") != 0)
    return NAN;
  for (int power = 1; power < (int)G_N_ELEMENTS(size_units); power++)
    if (g_ascii_toupper(*unit) == size_units[power][0])
      return ldexp(1, 10 * power);
  return NAN;
}

static gboolean parse_number(const WsConfigKey *key, const char *text, double *value) {
  char *end = NULL;
  *value = g_ascii_strtod(text, &end);
  if (end == text)
    return FALSE;
  while (g_ascii_isspace(*end))
    end++;
  if (key->type == WS_CONFIG_BYTES)
    *value *= size_unit_bytes(end);
  else if (*end)
    return FALSE;
  return *value >= key->minimum && *value <= key->maximum &&
         (key->type == WS_CONFIG_REAL || *value == floor(*value));
}

static gboolean parse_flag(const char *text, WsConfigFLAG *flag) {
  static const char *const spellings[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
  for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
    if (g_ascii_strcasecmp(text, spellings[i]) == 0) {
      *flag = i % 2;
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean parse_list(const WsConfigKey *key, const char *text, WsConfigLIST *field) {
  WsConfigLIST list = {0};
  g_auto(GStrv) items = g_strsplit_set(text, "[], ", -1);
  for (char **item = items; *item; item++) {
    double value = 0;
    if (!**item)
      continue;
    if (list.count == WS_CONFIG_LIST_ITEMS || !parse_number(key, *item, &value))
      return FALSE;
    list.items[list.count++] = (uint32_t)value;
  }
  if (list.count)
    *field = list;
  return list.count > 0;
}

static gboolean parse_field(const WsConfigKey *key, const char *text, void *field) {
  if (key->type == WS_CONFIG_FLAG)
    return parse_flag(text, field);
  if (key->type == WS_CONFIG_LIST)
    return parse_list(key, text, field);
  if (key->type == WS_CONFIG_TEXT) {
    if (strlen(text) >= WS_CONFIG_TEXT_BYTES || !g_utf8_validate(text, -1, NULL))
      return FALSE;
    memset(field, 0, WS_CONFIG_TEXT_BYTES);
    g_strlcpy(field, text, WS_CONFIG_TEXT_BYTES);
    return TRUE;
  }
  double value = 0;
  if (!parse_number(key, text, &value))
    return FALSE;
  if (key->type == WS_CONFIG_COUNT)
    *(WsConfigCOUNT *)field = (WsConfigCOUNT)value;
  else if (key->type == WS_CONFIG_BYTES)
    *(WsConfigBYTES *)field = (WsConfigBYTES)value;
  else
    *(WsConfigREAL *)field = value;
  return TRUE;
}

gboolean ws_config_set(const WsConfigKey *key, void *config, const char *text, GError **error) {
  g_autofree char *trimmed = g_strstrip(g_strdup(text));
  if (parse_field(key, trimmed, (char *)config + key->offset))
    return TRUE;
  g_autofree char *range = ws_config_describe_range(key);
  return ws_fail(error, WS_ERROR_INPUT, "%s is '%.80s', but must be %s", key->name, trimmed, range);
}

double ws_config_get_number(const WsConfigKey *key, const void *config) {
  const void *field = (const char *)config + key->offset;
  switch (key->type) {
  case WS_CONFIG_COUNT: return *(const WsConfigCOUNT *)field;
  case WS_CONFIG_BYTES: return (double)*(const WsConfigBYTES *)field;
  case WS_CONFIG_REAL: return *(const WsConfigREAL *)field;
  case WS_CONFIG_FLAG: return *(const WsConfigFLAG *)field;
  default: return NAN;
  }
}

/* "48KiB" where the size is a whole number of such units, else plain bytes. */
static char *format_size(uint64_t bytes) {
  size_t power = 0;
  for (; bytes && bytes % 1024 == 0 && power + 1 < G_N_ELEMENTS(size_units); power++)
    bytes /= 1024;
  return g_strdup_printf("%" G_GUINT64_FORMAT "%s", (guint64)bytes, power ? size_units[power] : "");
}

static char *format_number(double value) {
  char buffer[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup(g_ascii_formatd(buffer, sizeof buffer, "%.15g", value));
}

static char *format_list(const WsConfigLIST *list) {
  GString *text = g_string_new(NULL);
  for (uint32_t i = 0; i < list->count; i++)
    g_string_append_printf(text, "%s%u", i ? "," : "", list->items[i]);
  return g_string_free(text, FALSE);
}

char *ws_config_get(const WsConfigKey *key, const void *config) {
  const void *field = (const char *)config + key->offset;
  switch (key->type) {
  case WS_CONFIG_TEXT: return g_strdup(field);
  case WS_CONFIG_LIST: return format_list(field);
  case WS_CONFIG_FLAG: return g_strdup(*(const WsConfigFLAG *)field ? "true" : "false");
  case WS_CONFIG_BYTES: return format_size(*(const WsConfigBYTES *)field);
  default: return format_number(ws_config_get_number(key, config));
  }
}

char *ws_config_describe_range(const WsConfigKey *key) {
  gboolean size = key->type == WS_CONFIG_BYTES;
  g_autofree char *low = size ? format_size((uint64_t)key->minimum) : format_number(key->minimum);
  g_autofree char *high = size ? format_size((uint64_t)key->maximum) : format_number(key->maximum);
  switch (key->type) {
  case WS_CONFIG_FLAG: return g_strdup("true or false");
  case WS_CONFIG_TEXT: return g_strdup_printf("UTF-8 text of up to %d bytes", WS_CONFIG_TEXT_BYTES - 1);
  case WS_CONFIG_LIST:
    return g_strdup_printf("1 to %d whole numbers from %s to %s", WS_CONFIG_LIST_ITEMS, low, high);
  case WS_CONFIG_BYTES: return g_strdup_printf("a size from %s to %s", low, high);
  case WS_CONFIG_COUNT: return g_strdup_printf("a whole number from %s to %s", low, high);
  default: return g_strdup_printf("a number from %s to %s", low, high);
  }
}

gboolean ws_config_set_or_scale(const WsConfigKey *key, void *config, const char *text, GError **error) {
  char *end = NULL;
  double factor = g_ascii_strtod(text, &end);
  if (end == text || !g_str_equal(end, "x") || key->type == WS_CONFIG_TEXT || key->type == WS_CONFIG_FLAG)
    return ws_config_set(key, config, text, error);
  g_autoptr(GString) scaled = g_string_new(NULL);
  const WsConfigLIST *list =
      key->type == WS_CONFIG_LIST ? (const void *)((char *)config + key->offset) : NULL;
  for (uint32_t i = 0; i < (list ? list->count : 1); i++) {
    double value = factor * (list ? list->items[i] : ws_config_get_number(key, config));
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.14g", key->type == WS_CONFIG_REAL ? value : round(value));
    g_string_append_printf(scaled, "%s%s", i ? "," : "", number);
  }
  return ws_config_set(key, config, scaled->str, error);
}
