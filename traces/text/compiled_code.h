/* The program behind a text trace, disassembled one kernel at a time. */
#pragma once

#include "isa/disassembly.h"
#include "traces/kernel.h"

typedef struct WsCompiledCode WsCompiledCode;

/* `path` is a cubin, or an executable or library that holds some. */
WsCompiledCode *ws_compiled_code_open(const char *path, GError **error);
void ws_compiled_code_free(WsCompiledCode *code);

/* Sets `function` to the launch's code, or to NULL if the program has none of its name and architecture. */
gboolean ws_compiled_code_find(WsCompiledCode *code, const WsLaunch *launch, const WsCodeFunction **function,
                               GError **error);
