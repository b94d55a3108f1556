/* A hand-written kernel, parsed: its launch and a list of statements that every warp goes through. */
#pragma once

#include "traces/kernel.h"
#include "traces/written/expression.h"

#define WS_MAX_SCRIPT_BYTES (1U << 20)
#define WS_MAX_SCRIPT_LINES (1U << 16) /* after unrolling */
#define WS_MAX_SCRIPT_DEPTH 16
#define WS_MAX_OPERANDS 6
#define WS_GLOBAL_BYTES (1LL << 48)
#define WS_MAX_SCRIPT_STEPS (1U << 25) /* statements and turns of loops, over all warps */

/* The counter of a loop that lies within n others is variable WS_VARIABLE_LOOP + n. */
enum { WS_VARIABLE_LANE, WS_VARIABLE_WARP, WS_VARIABLE_CTA, WS_VARIABLE_THREAD, WS_VARIABLE_LOOP };

typedef enum { WS_STATEMENT_INSTRUCTION, WS_STATEMENT_LOOP, WS_STATEMENT_IF } WsStatementKind;

typedef struct WsAsyncForm WsAsyncForm;

typedef struct {
  WsStatementKind kind;
  uint32_t line;
  /* A loop's count, a condition, or an instruction's addresses or operands as they are written. */
  WsExpression *expressions[WS_MAX_OPERANDS];
  const WsAsyncForm *form; /* of an instruction of async.h; else NULL */
  uint32_t otherwise, end; /* the first statement of the `else` part, and the first after the whole block */
  uint32_t variable;       /* a loop's counter */
  WsInstruction instruction;
  WsBarrier barrier;
} WsStatement;

typedef struct {
  const char *path;
  WsLaunch launch;
  GArray *statements;
  GStringChunk *strings;
  WsWarnings *warnings;
} WsScript;

/* `settings` are NAME=VALUE, and replace the values of the file's parameters. */
WsScript *ws_script_parse(const char *path, const char *text, char **settings, GError **error);
void ws_script_free(WsScript *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsScript, ws_script_free)

/* Decodes `text` and parses its addresses. The instruction's own text is kept in `strings`. */
gboolean ws_script_read_instruction(WsStatement *statement, const char *text, GStringChunk *strings,
                                    WsNameResolver *resolve, void *data, GError **error);

/* Runs the statements for every warp. Fails after `max_steps`. */
WsKernel *ws_script_record(const WsScript *script, uint64_t max_steps, GError **error);
