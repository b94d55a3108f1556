/* One line of SASS in a hand-written kernel. */
#include "base/error.h"
#include "isa/decode.h"
#include "isa/sass_line.h"
#include "traces/check.h"
#include "traces/written/async.h"

/* The length of a leading "R2", "R2.64" or "RZ". */
static size_t register_length(const char *text) {
  if (g_ascii_toupper(*text) != 'R')
    return 0;
  size_t length = 1 + (g_ascii_toupper(text[1]) == 'Z' ? 1 : strspn(text + 1, G_CSET_DIGITS));
  length += g_str_has_prefix(text + length, ".64") ? 3 : 0;
  return length > 1 && !g_ascii_isalnum(text[length]) && text[length] != '_' ? length : 0;
}

/* Moves the expressions out of the brackets, and leaves plain SASS in `sass`, with them as a comment. */
static gboolean take_addresses(WsStatement *statement, const char *text, GString *sass,
                               WsNameResolver *resolve, void *data, GError **error) {
  unsigned count = 0;
  g_autoptr(GString) comment = g_string_new(NULL);
  for (const char *at = text; *at; at++) {
    if (*at != '[' || at == text || !strchr(" \t,", at[-1])) {
      g_string_append_c(sass, *at);
      continue;
    }
    const char *end = strchr(at, ']');
    if (!end || count == 2)
      return ws_fail(error, WS_ERROR_INPUT, "%s", end ? "too many addresses" : "this [ has no ]");
    at += 1 + strspn(at + 1, " \t");
    g_string_append_printf(comment, "%s%.*s", count ? ", " : " // ", (int)(end - at), at);
    int length = (int)register_length(at);
    g_string_append_printf(sass, "[%.*s]", length ? length : 2, length ? at : "RZ");
    g_autofree char *address =
        g_strdup_printf("%s%.*s", length ? "0 " : "", (int)(end - at) - length, at + length);
    statement->expressions[count] = ws_expression_parse(address, resolve, data, error);
    if (!statement->expressions[count++])
      return FALSE;
    at = end;
  }
  g_string_append(sass, comment->str);
  return TRUE;
}

/* The SASS of these does not say what they work on. */
static bool is_beyond_the_form(const WsInstruction *instruction) {
  WsOp op = instruction->op;
  return op == WS_OP_ASYNC_ARRIVE || (op >= WS_OP_CLUSTER_ARRIVE && op <= WS_OP_SET_REGISTERS) ||
         (op >= WS_OP_TC_MMA && op <= WS_OP_TMEM_ALLOC) || instruction->space == WS_SPACE_CLUSTER;
}

static gboolean read_barrier(const WsSassLine *line, WsBarrier *barrier, GError **error) {
  int64_t numbers[2] = {0};
  for (unsigned i = 0; i < MIN(line->operand_count, 2); i++)
    numbers[i] = line->operands[i].value;
  if ((uint64_t)numbers[0] >= WS_NAMED_BARRIERS || (uint64_t)numbers[1] > WS_MAX_BLOCK_THREADS ||
      numbers[1] % WS_LANES)
    return ws_fail(error, WS_ERROR_INPUT,
                   "BAR takes a barrier from 0 to %d and perhaps the threads of some whole warps",
                   WS_NAMED_BARRIERS - 1);
  *barrier = (WsBarrier){(uint32_t)numbers[0], (uint32_t)numbers[1]};
  return TRUE;
}

static gboolean check_operands(const WsStatement *statement, const WsSassLine *line, GError **error) {
  WsOp op = statement->instruction.op;
  unsigned given = !!statement->expressions[0] + !!statement->expressions[1];
  unsigned wanted = op == WS_OP_ASYNC_COPY ? 2 : op == WS_OP_LOAD || op == WS_OP_STORE || op == WS_OP_ATOMIC;
  static const char *const forms[] = {"no address", "one address, such as [4 * thread]",
                                      "a shared and a global address, such as [16 * lane], [16 * thread]"};
  if (given != wanted)
    return ws_fail(error, WS_ERROR_INPUT, "%.*s takes %s", (int)line->opcode.length, line->opcode.start,
                   forms[wanted]);
  /* Taken for a name, a parameter would quietly count as 0. */
  for (unsigned i = 0; i < line->operand_count; i++) {
    WsSassText name = line->operands[i].name;
    if (line->operands[i].kind == WS_SASS_NAME && name.length && g_ascii_islower(*name.start) &&
        op != WS_OP_WGMMA && op != WS_OP_WGMMA_WAIT && op != WS_OP_SPECIAL &&
        g_ascii_strncasecmp(name.start, "SB", 2))
      return ws_fail(error, WS_ERROR_INPUT, "'%.*s' is not a register; a parameter's value is written {%.*s}",
                     (int)name.length, name.start, (int)name.length, name.start);
  }
  return TRUE;
}

gboolean ws_script_read_instruction(WsStatement *statement, const char *text, GStringChunk *strings,
                                    WsNameResolver *resolve, void *data, GError **error) {
  g_autoptr(GString) sass = g_string_new(NULL);
  WsInstruction *instruction = &statement->instruction;
  WsSassLine line;
  if (strchr(text, ';'))
    return ws_fail(error, WS_ERROR_INPUT, "write one instruction on each line");
  if (!(ws_is_async_line(text) ? ws_async_read : take_addresses)(statement, text, sass, resolve, data,
                                                                 error) ||
      !ws_sass_parse(sass->str, &line, error) || !ws_decode_sass(sass->str, instruction, error))
    return FALSE;
  instruction->text = g_string_chunk_insert_const(strings, sass->str);
  if (statement->form)
    return TRUE;
  if (instruction->flags & WS_FLAG_UNKNOWN)
    return ws_fail(
        error, WS_ERROR_INPUT,
        "'%.*s' is no opcode, nor repeat, for, unroll, if, else or end; a parameter is NAME = VALUE",
        (int)MIN(line.opcode.length, 40), line.opcode.start);
  if (is_beyond_the_form(instruction))
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "%.*s cannot be written by hand; there are mbarrier.*, tma.* and tcgen05.* (see "
                   "kernels.md), and no clusters",
                   (int)line.opcode.length, line.opcode.start);
  return check_operands(statement, &line, error) &&
         (instruction->op != WS_OP_BARRIER || read_barrier(&line, &statement->barrier, error));
}
