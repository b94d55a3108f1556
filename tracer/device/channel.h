/* The traced program's end of protocol.h. */
#pragma once

#include "tracer/device/protocol.h"

typedef struct {
  char *folder;
  WsTraceSession *session;
  int messages, credits; /* open once this process has claimed the GPU */
  int process;
} WsChannel;

/* These end the program if they fail. */
void ws_channel_open(WsChannel *channel);
/* Only one process may use the GPU. */
void ws_channel_claim(WsChannel *channel);
void ws_channel_send(WsChannel *channel, const WsCommand *command);
void ws_channel_send_text(WsChannel *channel, WsTraceMessageKind kind, const char *text);

/* Ends the program, and leaves the message for warpsim. */
G_NORETURN void ws_stop_program(const char *format, ...) G_GNUC_PRINTF(1, 2);
