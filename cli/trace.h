/* What `trace` shares with `run -- PROGRAM`. */
#pragma once

#include "cli/progress.h"
#include "tracer/tracer.h"

/* Takes what follows "--" off the arguments, and returns it; NULL if there is nothing. */
char **ws_split_program(int *argc, char **argv);

gboolean ws_trace_program(const WsTraceRequest *request, char **command, const char *output, GError **error);

/* The flags that say what is done with a program's launches. Start from zero. */
typedef struct {
  gboolean stop, skip_values, skip_tensor_math, check;
  char *profile_from_start;
  gint64 max_instructions;
  WsWarnings *hazards;
} WsProgramFlags;

void ws_program_flags_clear(WsProgramFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsProgramFlags, ws_program_flags_clear)

void ws_program_flags_add(WsProgramFlags *flags, GOptionContext *context);
/* For when no program is named: fails if one of the flags needs one. */
gboolean ws_program_flags_refuse(const WsProgramFlags *flags, GError **error);
/* `request` has its GPU and chosen launches already. Progress is shown on `bar`. */
gboolean ws_program_flags_apply(const WsProgramFlags *flags, WsTraceRequest *request, WsProgressBar *bar,
                                GError **error);
/* Prints what --check found. Fails if there is any, or if the command is not `done` and has set `error`. */
gboolean ws_program_flags_report(const WsProgramFlags *flags, gboolean done, GError **error);
