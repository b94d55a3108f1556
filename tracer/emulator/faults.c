/* What a launch tells its user: the fault that stopped it, and what its trace approximates. */
#include "tracer/emulator/machine.h"

void ws_fault(WsEmuWarp *warp, WsErrorCode code, const char *format, ...) {
  WsEmuRun *run = warp->run;
  if (run->error)
    return;
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  const WsEmuOp *op = &run->program->operations[warp->next - 1];
  const WsInstruction *instruction = &run->program->instructions[warp->next - 1];
  g_autofree char *source = instruction->source_file ? g_strdup_printf(" (%s:%u)", instruction->source_file,
                                                                       instruction->source_line)
                                                     : g_strdup("");
  WsDim3 id = warp->cta->id;
  g_set_error(&run->error, WS_ERROR, code,
              "%s\n  at 0x%04x: %s%s\n  in warp %u of CTA (%u,%u,%u) of launch %u, kernel %.300s", message,
              op->pc, op->text, source, warp->number, id.x, id.y, id.z, run->launch.id, run->launch.name);
}

void ws_unsupported(WsEmuWarp *warp, const char *what) {
  ws_fault(warp, WS_ERROR_UNSUPPORTED,
           "the tracer does not support %s. Trace this program on a GPU with NVBit instead (docs/tracing.md)",
           what);
}

void ws_approximate(WsEmuRun *run, WsApproximation approximation) {
  static const char *const sentences[] = {
      [WS_SKIPPED_MATH] =
          "Tensor-core products were skipped while tracing (--skip-tensor-math): the program's results are "
          "wrong, and so is any branch or address that depends on them.",
      [WS_CLAIMED_TILES] = "Tiles claimed with cluster launch control were dealt round-robin to the clusters "
                           "resident on the GPU traced for, not in the order that timing would give.",
      [WS_READ_CLOCK] = "A kernel reads a clock, which counted instructions while tracing: times that it "
                        "reports, and loops that wait for a time, are not the GPU's.",
      [WS_SHARED_SPIN] = "A wait that spins on shared memory is recorded as one load, which does not wait.",
      [WS_KEPT_POLLS] = "A polling loop that counts its passes is recorded with some of them.",
      [WS_CALLED_DRIVER] =
          "Calls to the driver's routines (printf, malloc, free) take no time in this trace.",
      [WS_CLEARED_SHARED] = "Clearing shared memory with st.bulk takes no time in this trace.",
      [WS_READ_SM] =
          "A kernel reads its SM's number, which was dealt round-robin while tracing: the simulator may "
          "place the CTA elsewhere.",
      [WS_MIXED_SPACES] =
          "An access whose lanes are in different memory spaces is recorded in the slowest alone.",
      [WS_PREFETCHED] = "Prefetch instructions fetch nothing in this trace.",
      [WS_EARLY_LAUNCH] =
          "A programmatic dependent launch is recorded as a plain one, which does not overlap the "
          "kernel before it.",
      [WS_PERSISTING_LINES] = "An access policy window is not recorded: its lines do not persist in L2.",
      [WS_PREFERRED_CLUSTER] =
          "A launch with a preferred cluster is recorded with its fallback cluster alone.",
  };
  if (run->recorder && !(run->warned >> approximation & 1))
    ws_warn(ws_recorder_warnings(run->recorder), "%s", sentences[approximation]);
  run->warned |= 1U << approximation;
}
