#include "sweep/values.h"

#include "base/error.h"

#include <math.h>

/* Lets a range reach its end in spite of rounding. */
#define SLACK 1e-9

static char *format_number(double value) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup(g_ascii_formatd(text, sizeof text, "%.14g", value));
}

/* A plain number, or a size with its unit. */
static gboolean parse_bound(const char *text, double *value) {
  static const WsConfigKey real = {"", WS_CONFIG_REAL, 0, -1e15, 1e15, ""},
                           size = {"", WS_CONFIG_BYTES, 0, 0, 1e15, ""};
  WsConfigBYTES bytes = 0;
  if (ws_config_set(&real, value, text, NULL))
    return TRUE;
  gboolean valid = ws_config_set(&size, &bytes, text, NULL);
  *value = (double)bytes;
  return valid;
}

static gboolean add_value(GPtrArray *values, char *value, GError **error) {
  g_ptr_array_add(values, value);
  return values->len <= WS_MAX_VALUES ||
         ws_fail(error, WS_ERROR_INPUT, "a key takes at most %d values; is a range's step missing?",
                 WS_MAX_VALUES);
}

static gboolean add_range(GPtrArray *values, const char *range, GError **error) {
  g_auto(GStrv) parts = g_strsplit(range, ":", 3);
  const char *stride = parts[2] ? g_strstrip(parts[2]) : "1";
  gboolean geometric = *stride && strchr("xX*", *stride);
  double first = 0, last = 0, step = 0;
  if (!parse_bound(parts[0], &first) || !parse_bound(parts[1], &last) ||
      !parse_bound(stride + geometric, &step) || last < first || step <= geometric ||
      (geometric && first <= 0))
    return ws_fail(error, WS_ERROR_INPUT,
                   "'%.60s' is not a rising range such as 2:5, 0:100:25 or 1MiB:64MiB:x2", range);
  for (unsigned i = 0;; i++) {
    double value = geometric ? first * pow(step, i) : first + step * i;
    if (value > last + SLACK * MIN(fabs(last), step))
      return TRUE;
    if (!add_value(values, format_number(value), error))
      return FALSE;
  }
}

static gboolean add_item(GPtrArray *values, char *item, GError **error) {
  if (!*g_strstrip(item))
    return ws_fail(error, WS_ERROR_INPUT, "a value is missing; write them as in l2.size=32MiB,64MiB");
  if (*item == '0' && g_ascii_isdigit(item[1]))
    return ws_fail(
        error, WS_ERROR_INPUT,
        "'%.40s' starts with 0; commas separate values, so write numbers without thousands separators", item);
  return g_ascii_isdigit(*item) && strchr(item, ':') ? add_range(values, item, error)
                                                     : add_value(values, g_strdup(item), error);
}

GStrv ws_expand_values(const char *text, GError **error) {
  g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
  gboolean in_list = FALSE;
  for (const char *start = text, *end = text;; end++) {
    in_list = *end == '[' || (in_list && *end != ']');
    if (*end && (*end != ',' || in_list))
      continue;
    g_autofree char *item = g_strndup(start, (gsize)(end - start));
    if (!add_item(values, item, error))
      return NULL;
    if (!*end)
      break;
    start = end + 1;
  }
  g_ptr_array_add(values, NULL);
  return (GStrv)g_ptr_array_steal(values, NULL);
}
