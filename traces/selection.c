#include "traces/selection.h"

#include "base/demangle.h"
#include "base/error.h"

typedef struct {
  guint64 first, last;
} Range;

struct WsSelection {
  GRegex *name;   /* NULL for any */
  bool excludes;  /* what matches */
  GArray *ranges; /* Range; empty for all */
  uint64_t skip, matched;
};

static bool parse_range(char *text, Range *range) {
  char *dash = strchr(text, '-');
  if (dash)
    *dash = '\0';
  const char *last = dash ? g_strstrip(dash + 1) : text;
  *range = (Range){1, G_MAXUINT64};
  return ((dash && !*g_strstrip(text)) ||
          g_ascii_string_to_unsigned(g_strstrip(text), 10, 1, G_MAXUINT64, &range->first, NULL)) &&
         (!*last || g_ascii_string_to_unsigned(last, 10, range->first, G_MAXUINT64, &range->last, NULL));
}

WsSelection *ws_selection_new(const WsOpenOptions *options, GError **error) {
  g_autoptr(WsSelection) selection = g_new0(WsSelection, 1);
  selection->ranges = g_array_new(FALSE, FALSE, sizeof(Range));
  selection->skip = options->skip;
  g_auto(GStrv) parts = g_strsplit(options->numbers ? options->numbers : "", ",", -1);
  for (char **part = parts; *part; part++) {
    Range range;
    if (!parse_range(*part, &range)) {
      g_set_error(error, WS_ERROR, WS_ERROR_USAGE, "'%s' is no list of launches such as 3, 2-5,9 or 10-",
                  options->numbers);
      return NULL;
    }
    g_array_append_val(selection->ranges, range);
  }
  g_autoptr(GError) fault = NULL;
  selection->excludes = options->name && *options->name == '!';
  selection->name =
      options->name ? g_regex_new(options->name + selection->excludes, G_REGEX_RAW, 0, &fault) : NULL;
  if (fault) {
    g_set_error(error, WS_ERROR, WS_ERROR_USAGE, "the kernel name is no regular expression: %s",
                fault->message);
    return NULL;
  }
  return g_steal_pointer(&selection);
}

void ws_selection_free(WsSelection *selection) {
  if (!selection)
    return;
  g_clear_pointer(&selection->name, g_regex_unref);
  g_array_unref(selection->ranges);
  g_free(selection);
}

bool ws_selection_wants_number(const WsSelection *selection, uint64_t number) {
  for (guint i = 0; i < selection->ranges->len; i++) {
    Range range = g_array_index(selection->ranges, Range, i);
    if (number >= range.first && number <= range.last)
      return true;
  }
  return !selection->ranges->len;
}

bool ws_selection_wants_later(const WsSelection *selection, uint64_t number) {
  for (guint i = 0; i < selection->ranges->len; i++)
    if (g_array_index(selection->ranges, Range, i).last > number)
      return true;
  return !selection->ranges->len;
}

uint64_t ws_selection_matched(const WsSelection *selection) {
  return selection->matched;
}

static bool name_matches(const GRegex *pattern, const char *name) {
  g_autofree char *short_name = ws_short_name(name);
  return g_regex_match(pattern, name, 0, NULL) || g_regex_match(pattern, short_name, 0, NULL);
}

bool ws_selection_take(WsSelection *selection, const char *name) {
  return (!selection->name || name_matches(selection->name, name) != selection->excludes) &&
         ++selection->matched > selection->skip;
}

uint64_t ws_selection_expected(const WsSelection *selection, uint64_t wanted_numbers) {
  return selection->name ? 0 : wanted_numbers - MIN(wanted_numbers, selection->skip);
}

gboolean ws_selection_check(const WsSelection *selection, const char *path, uint64_t launches,
                            GError **error) {
  return selection->matched || (!selection->name && !selection->ranges->len) ||
         ws_fail(error, WS_ERROR_INPUT,
                 "%s: none of its %" G_GUINT64_FORMAT " launches was chosen; `warpsim info` lists them", path,
                 launches);
}
