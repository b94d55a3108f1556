#include "traces/text/code_table.h"

#include "base/error.h"
#include "isa/decode.h"
#include "isa/sass_line.h"

#define RECENT_SLOTS 8192
#define MAX_SPELLING 512
#define OLDEST_ARCH 70
#define NEWEST_ARCH 121

struct WsCodeTable {
  WsRecorder *recorder;
  uint32_t limit;
  GPtrArray *entries;
  GHashTable *by_key;
  GStringChunk *strings;
  WsCodeEntry *recent[RECENT_SLOTS]; /* by pc */
};

WsCodeTable *ws_code_table_new(WsRecorder *recorder, uint32_t limit) {
  WsCodeTable *table = g_new0(WsCodeTable, 1);
  table->recorder = recorder;
  table->limit = limit;
  table->entries = g_ptr_array_new_with_free_func(g_free);
  table->by_key = g_hash_table_new(g_str_hash, g_str_equal);
  table->strings = g_string_chunk_new(4096);
  return table;
}

void ws_code_table_free(WsCodeTable *table) {
  g_ptr_array_unref(table->entries);
  g_hash_table_unref(table->by_key);
  g_string_chunk_free(table->strings);
  g_free(table);
}

static uint16_t read_register(WsFields *fields, unsigned arch) {
  bool uniform = *fields->at == 'U';
  fields->at += uniform;
  bool predicate = *fields->at == 'P';
  fields->bad |= !predicate && *fields->at != 'R';
  if (fields->bad)
    return 0;
  fields->at++;
  uint64_t last = predicate ? WS_SASS_TRUE : WS_SASS_ZERO, number = last;
  if (*fields->at == 'Z' || *fields->at == 'T')
    ws_field_skip(fields);
  else
    number = ws_field_number(fields);
  fields->bad |= number > last;
  if (predicate)
    return (uniform ? WS_REGISTER_UP0 : WS_REGISTER_P0) + number;
  /* Until Blackwell there are 63 uniform registers, and the next is the zero one. */
  return uniform ? WS_REGISTER_UR0 + (number == 63 && arch < 100 ? last : number) : number;
}

static uint8_t read_registers(WsFields *fields, unsigned arch, uint16_t *registers) {
  uint64_t count = ws_field_number(fields);
  fields->bad |= count > WS_MAX_LISTED;
  for (uint64_t i = 0; i < count && !fields->bad; i++)
    registers[i] = read_register(fields, arch);
  return fields->bad ? 0 : (uint8_t)count;
}

static unsigned count_numbers(WsFields fields) {
  unsigned count = 0;
  for (; ws_field_is_number(&fields); count++)
    ws_field_skip(&fields);
  return count;
}

/* `opcode` has room for MAX_SPELLING bytes. */
static void read_listed(WsFields *fields, unsigned arch, WsListed *listed, char *opcode) {
  listed->result_count = read_registers(fields, arch, listed->registers);
  const char *start = fields->at;
  size_t length = ws_field_skip(fields);
  g_strlcpy(opcode, start, MIN(length + 1, MAX_SPELLING));
  fields->bad |=
      !g_ascii_isalpha(*opcode) || opcode[strspn(opcode, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._")];
  listed->source_count = read_registers(fields, arch, listed->registers + listed->result_count);
  /* Accel-Sim 2.0 puts a commit field before a wgmma's width and two immediates. */
  listed->commit =
      (int8_t)(strstr(opcode, "GMMA") && count_numbers(*fields) >= 4 ? ws_field_number(fields) != 0 : -1);
}

static bool has_fields(WsOp op) {
  return op == WS_OP_SLEEP || op == WS_OP_LOAD || op == WS_OP_STORE || op == WS_OP_ATOMIC ||
         op == WS_OP_ASYNC_COPY || op == WS_OP_ASYNC_ARRIVE || op == WS_OP_BARRIER ||
         (op >= WS_OP_MBARRIER_INIT && op <= WS_OP_TMA_PREFETCH);
}

static WsCodeEntry *add_entry(WsCodeTable *table, const char *key, const WsListed *listed, GError **error) {
  if (table->entries->len == table->limit) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "over the limit of %u static instructions", table->limit);
    return NULL;
  }
  WsInstruction instruction = {.pc = listed->pc};
  if (!ws_decode_sass(listed->opcode, &instruction, error))
    return NULL;
  char *kept_key = g_string_chunk_insert(table->strings, key);
  WsCodeEntry *entry = g_new(WsCodeEntry, 1);
  *entry = (WsCodeEntry){.key = kept_key,
                         .spelling = strchr(kept_key, ' ') + 1,
                         .index = ws_recorder_add_instruction(table->recorder, &instruction),
                         .op = instruction.op,
                         .space = instruction.space,
                         .has_fields = has_fields(instruction.op),
                         .listed = *listed};
  entry->length = (uint32_t)strlen(entry->spelling);
  entry->listed.opcode = g_string_chunk_insert(table->strings, listed->opcode);
  g_ptr_array_add(table->entries, entry);
  g_hash_table_insert(table->by_key, kept_key, entry);
  return entry;
}

static G_GNUC_NO_INLINE WsCodeEntry *find_slowly(WsCodeTable *table, uint32_t pc, WsFields *fields,
                                                 GError **error) {
  char opcode[MAX_SPELLING], key[MAX_SPELLING + 16];
  WsListed listed = {.opcode = opcode, .pc = pc};
  const char *start = fields->at;
  read_listed(fields, ws_recorder_launch(table->recorder)->arch, &listed, opcode);
  if (fields->bad || !*fields->at || fields->at - start >= MAX_SPELLING) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
                "expected a count and destinations, an opcode, a count and sources, then a width");
    return NULL;
  }
  g_snprintf(key, sizeof key, "%x %.*s", pc, (int)(fields->at - start), start);
  WsCodeEntry *entry = g_hash_table_lookup(table->by_key, key);
  return entry ? entry : add_entry(table, key, &listed, error);
}

WsCodeEntry *ws_code_table_find(WsCodeTable *table, uint32_t pc, WsFields *fields, GError **error) {
  /* Before Volta, instructions are 8 bytes apart. */
  WsCodeEntry **slot = &table->recent[(pc / 16 + (pc & 8) * (RECENT_SLOTS / 16)) % RECENT_SLOTS];
  if (*slot && (*slot)->listed.pc == pc && ws_fields_start_with(fields, (*slot)->spelling, (*slot)->length))
    ws_fields_advance(fields, fields->at + (*slot)->length - 1);
  else
    *slot = find_slowly(table, pc, fields, error);
  return *slot;
}

uint32_t ws_code_table_size(const WsCodeTable *table) {
  return table->entries->len;
}

GArray *ws_code_table_merge(WsCodeTable *table, const WsCodeTable *other, GError **error) {
  g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
  for (guint i = 0; i < other->entries->len; i++) {
    const WsCodeEntry *seen = other->entries->pdata[i];
    WsCodeEntry *entry = g_hash_table_lookup(table->by_key, seen->key);
    if (!entry) {
      entry = add_entry(table, seen->key, &seen->listed, error);
      if (!entry)
        return NULL;
      entry->source_line = seen->source_line;
    }
    entry->executions += seen->executions;
    entry->listed.ever_off |= seen->listed.ever_off;
    g_array_append_val(indices, entry->index);
  }
  return g_steal_pointer(&indices);
}

static int compare_entries(const void *a, const void *b) {
  uint32_t first = (*(WsCodeEntry *const *)a)->listed.pc, second = (*(WsCodeEntry *const *)b)->listed.pc;
  return (first > second) - (first < second);
}

static int compare_pc(const void *pc, const void *line) {
  uint32_t first = *(const uint32_t *)pc, second = ((const WsCodeLine *)line)->pc;
  return (first > second) - (first < second);
}

static gboolean decode_compiled(const WsCodeEntry *entry, const WsCodeFunction *compiled,
                                WsInstruction *instruction, GError **error) {
  const WsListed *listed = &entry->listed;
  const WsCodeLine *line =
      bsearch(&listed->pc, compiled->lines->data, compiled->lines->len, sizeof *line, compare_pc);
  WsSassLine sass;
  if (!line || !ws_sass_parse(line->text, &sass, NULL) ||
      sass.opcode.length != strcspn(listed->opcode, ".") ||
      strncmp(sass.opcode.start, listed->opcode, sass.opcode.length) != 0 ||
      !ws_decode_sass(line->text, instruction, NULL) || instruction->op != entry->op)
    return ws_fail(
        error, WS_ERROR_INPUT,
        "at pc 0x%x the trace has %s and the cubin has %s; give --cubin the very build that was traced",
        listed->pc, listed->opcode, line ? line->text : "nothing");
  instruction->flags |= WS_FLAG_CONTROL;
  instruction->control = ws_control_from_encoding(line->encoding[1]);
  instruction->source_file = line->source_file;
  instruction->inlined_at = line->inlined_at;
  instruction->source_line = line->source_line ? line->source_line : entry->source_line;
  return TRUE;
}

static void warn_of_arch(WsWarnings *warnings, unsigned arch) {
  if (arch < OLDEST_ARCH || arch > NEWEST_ARCH)
    ws_warn(warnings,
            "The trace is of sm_%u code, outside sm_%d to sm_%d: its opcodes are timed as their nearest "
            "equivalents.",
            arch, OLDEST_ARCH, NEWEST_ARCH);
}

static gboolean warn_of_unknown(void *name, void *executions, void *recorder) {
  ws_warn(ws_recorder_warnings(recorder),
          "Unknown opcode %s (%" G_GSIZE_FORMAT " warp instructions) is timed as its nearest known class.",
          (const char *)name, GPOINTER_TO_SIZE(executions));
  return FALSE;
}

static int compare_names(const void *a, const void *b, void *data G_GNUC_UNUSED) {
  return strcmp(a, b);
}

static void count_unknown(GTree *unknown, const WsCodeEntry *entry) {
  char *name = g_strndup(entry->listed.opcode, strcspn(entry->listed.opcode, "."));
  g_tree_insert(unknown, name,
                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(unknown, name)) + entry->executions));
}

gboolean ws_code_table_finish(WsCodeTable *table, const WsCodeFunction *compiled, GError **error) {
  unsigned arch = ws_recorder_launch(table->recorder)->arch;
  GPtrArray *entries = table->entries;
  g_ptr_array_sort(entries, compare_entries);
  g_autofree const WsListed **code = g_new(const WsListed *, entries->len + 1);
  for (guint i = 0; i < entries->len; i++)
    code[i] = &((const WsCodeEntry *)entries->pdata[i])->listed;
  g_auto(GStrv) texts = ws_listed_spell(arch, code, entries->len);
  g_autoptr(GTree) unknown = g_tree_new_full(compare_names, NULL, g_free, NULL);
  for (guint i = 0; i < entries->len; i++) {
    const WsCodeEntry *entry = entries->pdata[i];
    WsInstruction instruction = {.pc = entry->listed.pc, .source_line = entry->source_line};
    if (compiled ? !decode_compiled(entry, compiled, &instruction, error)
                 : !ws_decode_sass(texts[i], &instruction, error))
      return FALSE;
    instruction.flags |= compiled ? 0 : WS_FLAG_LISTED;
    if (instruction.flags & WS_FLAG_UNKNOWN)
      count_unknown(unknown, entry);
    ws_recorder_set_instruction(table->recorder, entry->index, &instruction);
  }
  warn_of_arch(ws_recorder_warnings(table->recorder), arch);
  g_tree_foreach(unknown, warn_of_unknown, table->recorder);
  return TRUE;
}
