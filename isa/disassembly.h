/* A cubin's code as nvdisasm prints it: each function's lines with pc, encoding, labels and source lines. */
#pragma once

#include "isa/cubin.h"

typedef struct {
  uint32_t pc;
  uint32_t source_line;    /* 0 if unknown */
  const char *source_file; /* NULL if unknown */
  uint64_t encoding[2];    /* the second has the control bits: see ws_control_from_encoding() */
  const char *inlined_at;  /* see WsInstruction */
  const char *text;        /* without address and semicolon */
} WsCodeLine;

/* One .text section: a function, with the subroutines that were placed inside it. */
typedef struct {
  const char *name;   /* mangled */
  GArray *lines;      /* WsCodeLine, by ascending pc */
  GHashTable *labels; /* from a label or a subroutine's name to its pc */
} WsCodeFunction;

typedef struct {
  GPtrArray *functions; /* WsCodeFunction */
  GStringChunk *strings;
} WsDisassembly;

/* Runs nvdisasm on the whole cubin or, with `only`, on that one function. Its output is cached under
 * $XDG_CACHE_HOME/warpsim/sass, by the contents of the cubin. */
WsDisassembly *ws_disassemble(const WsCubin *cubin, const char *only, GError **error);
/* Reads the output of `nvdisasm -c -hex -gi`, and overwrites it. */
WsDisassembly *ws_disassembly_parse(char *listing);
void ws_disassembly_free(WsDisassembly *disassembly);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsDisassembly, ws_disassembly_free)

/* NULL if there is none. */
const WsCodeFunction *ws_disassembly_function(const WsDisassembly *disassembly, const char *name);
