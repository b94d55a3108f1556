#include "base/json_check.h"

#include "base/csv.h"

static bool take(const char **text, char wanted) {
  *text += strspn(*text, " \t\r\n");
  bool found = **text == wanted;
  *text += found;
  return found;
}

/* From just after the opening quote. */
static bool skip_string(const char **text) {
  for (; (unsigned char)**text >= ' ' && **text != '"'; ++*text) {
    if (**text != '\\')
      continue;
    char escape = *++*text;
    if (!escape || !strchr("\"\\/bfnrtu", escape))
      return false;
    for (int digit = 0; escape == 'u' && digit < 4; digit++)
      if (!g_ascii_isxdigit(*++*text))
        return false;
  }
  return **text == '"' && take(text, '"');
}

static bool skip_word(const char **text) {
  char word[64] = "";
  size_t length = strspn(*text, "0123456789+-.eEtrufalsn");
  memcpy(word, *text, MIN(length, sizeof word - 1));
  *text += length;
  return length < sizeof word &&
         (ws_csv_is_number(word) || g_strv_contains((const char *[]){"true", "false", "null", NULL}, word));
}

static bool skip_value(const char **text, unsigned depth) {
  if (take(text, '"'))
    return skip_string(text);
  bool object = take(text, '{');
  if (!object && !take(text, '['))
    return skip_word(text);
  if (take(text, object ? '}' : ']'))
    return true;
  do {
    if (depth == WS_JSON_MAX_DEPTH ||
        (object && !(take(text, '"') && skip_string(text) && take(text, ':'))) ||
        !skip_value(text, depth + 1))
      return false;
  } while (take(text, ','));
  return take(text, object ? '}' : ']');
}

bool ws_json_skip_value(const char **text) {
  if (!skip_value(text, 1))
    return false;
  *text += strspn(*text, " \t\r\n");
  return true;
}
