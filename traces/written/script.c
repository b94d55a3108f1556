#include "traces/written/script.h"

#include "base/error.h"
#include "base/nearest.h"
#include "traces/check.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define MAX_LINE_BYTES 1000
#define MAX_REGISTERS 255
#define LEAST_REGISTERS 16

typedef struct {
  WsScript *script;
  char **lines;
  uint32_t line_count;
  uint32_t line; /* the number of the one last read */
  uint32_t lines_read, depth, loops;
  GHashTable *names;    /* name → WsNamedValue */
  GHashTable *settings; /* name → text, until it is used */
  GHashTable *unused;   /* name → line, of the parameters that nothing has read */
  uint32_t registers_used;
} ScriptParser;

typedef enum { FAILED, AT_END_OF_FILE, AT_END, AT_ELSE } Ending;

/* The parameters that shape the launch. 0 registers means as many as the instructions name. */
static const struct {
  const char *name;
  int64_t usual, least, most;
} launch_parameters[] = {
    {"version", 1, 1, 1},
    {"ctas", 1, 1, WS_MAX_SCRIPT_STEPS},
    {"warps", 1, 1, WS_MAX_BLOCK_THREADS / WS_LANES},
    {"registers", 0, 0, MAX_REGISTERS},
    {"shared", 0, 0, 1 << 24},
};

static WsNameResolver resolve;

static gboolean evaluate_constant(ScriptParser *parser, const char *text, int64_t *value, GError **error) {
  g_autofree WsExpression *expression = ws_expression_parse(text, resolve, parser, error);
  WsLaneValues values;
  if (expression && !ws_expression_is_constant(expression))
    return ws_fail(error, WS_ERROR_INPUT,
                   "'%.60s' may use only numbers, parameters and the counters of `unroll`", text);
  if (!expression || !ws_expression_evaluate(expression, NULL, WS_ALL_LANES, &values, error))
    return FALSE;
  *value = values.lanes[0];
  return TRUE;
}

static gboolean declare(ScriptParser *parser, const char *name, WsNamedValue operand, GError **error) {
  if (!g_hash_table_insert(parser->names, g_strdup(name), g_memdup2(&operand, sizeof operand)))
    return ws_fail(error, WS_ERROR_INPUT, "'%s' is in use already; set a parameter once, before it is used",
                   name);
  return TRUE;
}

static gboolean define_parameter(ScriptParser *parser, const char *name, int64_t value, GError **error) {
  g_autofree char *key = NULL, *setting = NULL;
  if (g_hash_table_steal_extended(parser->settings, name, (void **)&key, (void **)&setting) &&
      !evaluate_constant(parser, setting, &value, error)) {
    g_prefix_error(error, "in the setting %s=%.40s: ", name, setting);
    return FALSE;
  }
  for (size_t i = 0; i < G_N_ELEMENTS(launch_parameters); i++)
    if (g_str_equal(name, launch_parameters[i].name) &&
        (value < launch_parameters[i].least || value > launch_parameters[i].most))
      return ws_fail(error, WS_ERROR_INPUT, "%s is %lld, but must be from %lld to %lld", name,
                     (long long)value, (long long)launch_parameters[i].least,
                     (long long)launch_parameters[i].most);
  return declare(parser, name, (WsNamedValue){false, value}, error);
}

static const char *nearest_name(const ScriptParser *parser, const char *name, bool parameters_only) {
  WsNearest nearest = {.wanted = name};
  GHashTableIter names;
  g_hash_table_iter_init(&names, parser->names);
  for (void *known, *operand; g_hash_table_iter_next(&names, &known, &operand);)
    if (!parameters_only || !((WsNamedValue *)operand)->variable)
      ws_nearest_offer(&nearest, known);
  return nearest.best;
}

static gboolean resolve(const char *name, WsNamedValue *operand, void *data, GError **error) {
  ScriptParser *parser = data;
  const WsNamedValue *known = g_hash_table_lookup(parser->names, name);
  if (known) {
    *operand = *known;
    g_hash_table_remove(parser->unused, name);
    return TRUE;
  }
  if (g_str_equal(name, "threads")) {
    *operand = (WsNamedValue){0};
    return evaluate_constant(parser, "ctas * warps * 32", &operand->value, error);
  }
  for (size_t i = 0; i < G_N_ELEMENTS(launch_parameters); i++)
    if (g_str_equal(name, launch_parameters[i].name))
      return define_parameter(parser, name, launch_parameters[i].usual, error) &&
             resolve(name, operand, data, error);
  return ws_fail(error, WS_ERROR_INPUT, "unknown name '%.40s'; the nearest is '%s'", name,
                 nearest_name(parser, name, false));
}

static WsStatement *statement_at(const ScriptParser *parser, uint32_t index) {
  return &g_array_index(parser->script->statements, WsStatement, index);
}

static uint32_t add_statement(ScriptParser *parser, WsStatementKind kind) {
  WsStatement statement = {kind, parser->line};
  g_array_append_val(parser->script->statements, statement);
  return parser->script->statements->len - 1;
}

static void note_registers(ScriptParser *parser, const WsRegisterRange *ranges, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (ranges[i].first < WS_REGISTER_UR0)
      parser->registers_used = MAX(parser->registers_used, (uint32_t)ranges[i].first + ranges[i].count);
}

static gboolean parse_instruction(ScriptParser *parser, const char *text, GError **error) {
  g_autoptr(GString) filled = g_string_new(NULL);
  for (const char *open; (open = strchr(text, '{'));) {
    const char *close = strchr(open, '}');
    if (!close)
      return ws_fail(error, WS_ERROR_INPUT, "this { has no }");
    g_autofree char *inner = g_strndup(open + 1, close - open - 1);
    int64_t value = 0;
    if (!evaluate_constant(parser, inner, &value, error))
      return FALSE;
    g_string_append_printf(filled, "%.*s%lld", (int)(open - text), text, (long long)value);
    text = close + 1;
  }
  g_string_append(filled, text);
  WsStatement *statement = statement_at(parser, add_statement(parser, WS_STATEMENT_INSTRUCTION));
  if (!ws_script_read_instruction(statement, filled->str, parser->script->strings, resolve, parser, error))
    return FALSE;
  note_registers(parser, statement->instruction.reads, statement->instruction.read_count);
  note_registers(parser, statement->instruction.writes, statement->instruction.write_count);
  return TRUE;
}

/* Returns the first word in lower case, and moves `*text` past it and the blanks behind it. */
static char *take_word(const char **text) {
  size_t length = strspn(*text, NAME_CHARACTERS);
  char *word = g_ascii_strdown(*text, (gssize)length);
  *text += length + strspn(*text + length, " \t");
  return word;
}

static Ending parse_lines(ScriptParser *parser, GError **error);

/* Up to the `end`, or the `else` if one may come, of the block that starts on line `first`. */
static Ending parse_block(ScriptParser *parser, uint32_t first, bool may_have_else, GError **error) {
  if (++parser->depth > WS_MAX_SCRIPT_DEPTH)
    return ws_fail(error, WS_ERROR_INPUT, "blocks nest at most %d deep", WS_MAX_SCRIPT_DEPTH);
  Ending ending = parse_lines(parser, error);
  parser->depth--;
  if (ending == AT_ELSE && !may_have_else)
    return ws_fail(error, WS_ERROR_INPUT, "this `else` has no `if`");
  if (ending != AT_END_OF_FILE)
    return ending;
  parser->line = first;
  return ws_fail(error, WS_ERROR_INPUT, "the block that starts here has no `end`");
}

static gboolean parse_if(ScriptParser *parser, const char *condition, GError **error) {
  uint32_t index = add_statement(parser, WS_STATEMENT_IF), first = parser->line;
  WsExpression *expression = ws_expression_parse(condition, resolve, parser, error);
  statement_at(parser, index)->expressions[0] = expression;
  Ending ending = expression ? parse_block(parser, first, true, error) : FAILED;
  statement_at(parser, index)->otherwise = parser->script->statements->len;
  if (ending == AT_ELSE)
    ending = parse_block(parser, first, false, error);
  statement_at(parser, index)->end = parser->script->statements->len;
  return ending != FAILED;
}

/* `counter` may be NULL. */
static gboolean parse_loop(ScriptParser *parser, const char *counter, const char *count, GError **error) {
  uint32_t index = add_statement(parser, WS_STATEMENT_LOOP), variable = WS_VARIABLE_LOOP + parser->loops++;
  WsExpression *expression = ws_expression_parse(count, resolve, parser, error);
  statement_at(parser, index)->expressions[0] = expression;
  statement_at(parser, index)->variable = variable;
  if (!expression || (counter && !declare(parser, counter, (WsNamedValue){true, variable}, error)) ||
      parse_block(parser, parser->line, false, error) == FAILED)
    return FALSE;
  statement_at(parser, index)->end = parser->script->statements->len;
  parser->loops--;
  if (counter)
    g_hash_table_remove(parser->names, counter);
  return TRUE;
}

static gboolean parse_unrolled(ScriptParser *parser, const char *counter, const char *count, GError **error) {
  int64_t copies = 0;
  if (!evaluate_constant(parser, count, &copies, error))
    return FALSE;
  uint32_t first = parser->line, statements = parser->script->statements->len;
  /* With no copies, the body is still read once, to find its end. */
  for (int64_t i = 0; i < MAX(copies, 1); i++) {
    parser->line = first;
    if (!declare(parser, counter, (WsNamedValue){false, i}, error) ||
        parse_block(parser, first, false, error) == FAILED)
      return FALSE;
    g_hash_table_remove(parser->names, counter);
  }
  if (copies < 1)
    g_array_set_size(parser->script->statements, statements);
  return TRUE;
}

static gboolean parse_statement(ScriptParser *parser, const char *line, GError **error) {
  const char *rest = line;
  g_autofree char *word = take_word(&rest);
  if (*rest == '=' && g_ascii_isalpha(*word)) {
    int64_t value = 0;
    if (parser->depth || g_str_equal(word, "threads"))
      return ws_fail(error, WS_ERROR_INPUT, "%s",
                     parser->depth ? "parameters are set outside all blocks"
                                   : "set `ctas` and `warps`; `threads` follows from them");
    g_hash_table_insert(parser->unused, g_strdup(word), GUINT_TO_POINTER(parser->line));
    return evaluate_constant(parser, rest + 1, &value, error) && define_parameter(parser, word, value, error);
  }
  if (g_str_equal(word, "if"))
    return parse_if(parser, rest, error);
  if (g_str_equal(word, "repeat"))
    return parse_loop(parser, NULL, rest, error);
  if (!g_str_equal(word, "for") && !g_str_equal(word, "unroll"))
    return parse_instruction(parser, line, error);
  g_autofree char *counter = take_word(&rest);
  if (!g_ascii_isalpha(*counter) || *rest != '<')
    return ws_fail(error, WS_ERROR_INPUT, "write this as `%s i < 8`", word);
  return (*word == 'f' ? parse_loop : parse_unrolled)(parser, counter, rest + 1, error);
}

static Ending parse_lines(ScriptParser *parser, GError **error) {
  while (parser->line < parser->line_count) {
    const char *line = parser->lines[parser->line++];
    if (++parser->lines_read > WS_MAX_SCRIPT_LINES)
      return ws_fail(error, WS_ERROR_INPUT, "a kernel has at most %u lines after unrolling; use `for`",
                     WS_MAX_SCRIPT_LINES);
    if (strlen(line) > MAX_LINE_BYTES)
      return ws_fail(error, WS_ERROR_INPUT, "a line has at most %d characters", MAX_LINE_BYTES);
    if (g_ascii_strcasecmp(line, "end") == 0)
      return AT_END;
    if (g_ascii_strcasecmp(line, "else") == 0)
      return AT_ELSE;
    if (*line && !parse_statement(parser, line, error))
      return FAILED;
  }
  return AT_END_OF_FILE;
}

static gboolean finish_launch(ScriptParser *parser, GError **error) {
  WsNamedValue ctas, warps, registers, shared;
  if (!resolve("ctas", &ctas, parser, error) || !resolve("warps", &warps, parser, error) ||
      !resolve("registers", &registers, parser, error) || !resolve("shared", &shared, parser, error))
    return FALSE;
  g_autofree const char **unused = (const char **)g_hash_table_get_keys_as_array(parser->settings, NULL);
  if (*unused)
    return ws_fail(error, WS_ERROR_INPUT, "there is no parameter '%.40s'; the nearest is '%s'", *unused,
                   nearest_name(parser, *unused, true));
  if (registers.value && registers.value < parser->registers_used)
    return ws_fail(error, WS_ERROR_INPUT, "registers is %d, but the instructions use %u",
                   (int)registers.value, parser->registers_used);
  WsLaunch *launch = &parser->script->launch;
  launch->grid.x = (uint32_t)ctas.value;
  launch->block.x = (uint32_t)warps.value * WS_LANES;
  launch->registers =
      registers.value ? (uint32_t)registers.value : MAX(parser->registers_used, LEAST_REGISTERS);
  launch->shared_bytes = (uint32_t)shared.value;
  return TRUE;
}

/* An unused name is most likely a misspelt parameter of the launch. */
static void warn_of_unused(const ScriptParser *parser) {
  g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(parser->unused), (GCompareFunc)strcmp);
  for (const GList *name = names; name; name = name->next)
    ws_warn(
        parser->script->warnings,
        "%s:%u: nothing uses the parameter '%.40s'; the launch is set by ctas, warps, registers and shared",
        parser->script->path, GPOINTER_TO_UINT(g_hash_table_lookup(parser->unused, name->data)),
        (const char *)name->data);
}

/* Without comments, outer blanks and a closing semicolon. */
static GStrv split_lines(const char *text) {
  GStrv lines = g_strsplit_set(text, "\n", -1);
  for (char **line = lines; *line; line++) {
    char *slashes = strstr(*line, "//");
    (*line)[MIN(strcspn(*line, "#"), slashes ? (size_t)(slashes - *line) : SIZE_MAX)] = '\0';
    if (g_str_has_suffix(g_strstrip(*line), ";"))
      *strrchr(*line, ';') = '\0';
    g_strchomp(*line);
  }
  return lines;
}

static gboolean read_settings(ScriptParser *parser, char **settings, GError **error) {
  for (; settings && *settings; settings++) {
    const char *rest = *settings;
    g_autofree char *name = take_word(&rest);
    if (*rest != '=')
      return ws_fail(error, WS_ERROR_USAGE, "'%.40s' is not NAME=VALUE, as in kernel.wsk:warps=8", *settings);
    g_hash_table_insert(parser->settings, g_steal_pointer(&name), g_strdup(rest + 1));
  }
  return TRUE;
}

static void clear_statement(void *statement) {
  for (unsigned i = 0; i < WS_MAX_OPERANDS; i++)
    g_free(((WsStatement *)statement)->expressions[i]);
}

static WsScript *script_new(const char *path) {
  WsScript *script = g_new0(WsScript, 1);
  script->statements = g_array_new(FALSE, FALSE, sizeof(WsStatement));
  g_array_set_clear_func(script->statements, clear_statement);
  script->warnings = ws_warnings_new();
  script->strings = g_string_chunk_new(1024);
  script->path = g_string_chunk_insert(script->strings, path);
  g_autofree char *name = g_filename_display_basename(path);
  name[strcspn(name, ".")] = '\0';
  script->launch = (WsLaunch){.name = g_string_chunk_insert(script->strings, name),
                              .origin = script->path,
                              .id = 1,
                              .grid = {1, 1, 1},
                              .block = {1, 1, 1},
                              .cluster = {1, 1, 1}};
  return script;
}

WsScript *ws_script_parse(const char *path, const char *text, char **settings, GError **error) {
  g_autoptr(WsScript) script = script_new(path);
  g_auto(GStrv) lines = split_lines(text);
  g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GHashTable) pending = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GHashTable) unused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  ScriptParser parser = {script,          lines, g_strv_length(lines), .names = names, .settings = pending,
                         .unused = unused};
  static const char *const variables[WS_VARIABLE_LOOP] = {"lane", "warp", "cta", "thread"};
  for (int i = 0; i < WS_VARIABLE_LOOP; i++)
    declare(&parser, variables[i], (WsNamedValue){true, i}, NULL);
  if (!read_settings(&parser, settings, error))
    return NULL;
  Ending ending = parse_lines(&parser, error);
  if (ending == AT_END || ending == AT_ELSE)
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "this `%s` has no block to close", lines[parser.line - 1]);
  if (ending != AT_END_OF_FILE) {
    g_prefix_error(error, "%s:%u: ", path, parser.line);
    return NULL;
  }
  if (!finish_launch(&parser, error)) {
    g_prefix_error(error, "%s: ", path);
    return NULL;
  }
  warn_of_unused(&parser);
  return g_steal_pointer(&script);
}

void ws_script_free(WsScript *script) {
  g_array_unref(script->statements);
  g_string_chunk_free(script->strings);
  ws_warnings_free(script->warnings);
  g_free(script);
}
