/* The traced program's process, and the folder through which it talks to us (device/protocol.h). */
#pragma once

#include "tracer/tracer.h"

typedef struct {
  char *folder;
  WsTraceSession *session;
  int messages, credits;
  GPid program; /* 0 once it has ended */
  int status;   /* then, from waitpid() */
  GPid janitor; /* ends the program and removes the folder if we die */
  int janitor_input;
} WsTracedProcess;

/* Clear `process` even after a failure. */
gboolean ws_traced_process_start(WsTracedProcess *process, const WsTraceRequest *request, char **command,
                                 GError **error);
bool ws_traced_process_has_ended(WsTracedProcess *process);
void ws_traced_process_kill(WsTracedProcess *process);
/* Has the janitor end the process that uses the GPU too, as the program may be a script that started it. */
void ws_traced_process_adopt(const WsTracedProcess *process);
void ws_traced_process_clear(WsTracedProcess *process);
