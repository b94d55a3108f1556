/* The subcommands, one file each. `argv[0]` is the subcommand's name. One that returns FALSE has set `error`,
 * whose code decides the exit status. */
#pragma once

#include "base/error.h"

typedef gboolean WsCommandMain(int argc, char **argv, GError **error);

WsCommandMain ws_accelsim_main; /* no subcommand: `argv` holds just the arguments of accel-sim.out */
WsCommandMain ws_convert_main;
WsCommandMain ws_gemm_main;
WsCommandMain ws_gpus_main;
WsCommandMain ws_import_main;
WsCommandMain ws_info_main;
WsCommandMain ws_report_main;
WsCommandMain ws_run_main;
WsCommandMain ws_trace_main;
WsCommandMain ws_sweep_main;

/* Parses the flags of `context`, leaving the other arguments in `argv`; any fault is a WS_ERROR_USAGE. */
gboolean ws_parse_flags(GOptionContext *context, int *argc, char ***argv, GError **error);
