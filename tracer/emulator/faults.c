/* What a launch tells its user: the fault that stopped it, and what its trace approximates. */
#include "tracer/emulator/machine.h"

char *ws_describe_operation(const WsEmuRun *run, uint32_t index) {
  const WsEmuOp *op = &run->program->operations[index];
  const WsInstruction *instruction = &run->program->instructions[index];
  GString *text = g_string_new(NULL);
  g_string_printf(text, "0x%04x: %s", op->pc, op->text);
  if (instruction->source_file)
    g_string_append_printf(text, " (%s:%u%s%s)", instruction->source_file, instruction->source_line,
                           instruction->inlined_at ? ", inlined at " : "",
                           instruction->inlined_at ? instruction->inlined_at : "");
  return g_string_free(text, FALSE);
}

void ws_fault(WsEmuWarp *warp, WsErrorCode code, const char *format, ...) {
  WsEmuRun *run = warp->run;
  if (run->error)
    return;
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *place = ws_describe_operation(run, warp->next - 1);
  WsDim3 id = warp->cta->id;
  g_set_error(&run->error, WS_ERROR, code,
              "%s\n  at %s\n  in warp %u of CTA (%u,%u,%u) of launch %u, kernel %.300s", message, place,
              warp->number, id.x, id.y, id.z, run->launch.id, run->launch.name);
}

/* The text names no launch or CTA, so that a kernel that is launched again adds nothing. */
void ws_hazard(WsEmuWarp *warp, uint32_t other, const char *message) {
  WsEmuRun *run = warp->run;
  if (!run->reported)
    run->reported = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  uint64_t kind = (uint64_t)g_str_hash(message) << 32, keys[2] = {kind | (warp->next - 1), kind | other};
  if (!run->device->hazards || g_hash_table_contains(run->reported, &keys[0]) ||
      g_hash_table_contains(run->reported, &keys[1]))
    return;
  for (unsigned i = 0; i < (other == WS_NO_TARGET ? 1U : 2U); i++)
    g_hash_table_add(run->reported, g_memdup2(&keys[i], sizeof *keys));
  g_autofree char *place = ws_describe_operation(run, warp->next - 1);
  g_autofree char *second = other == WS_NO_TARGET ? NULL : ws_describe_operation(run, other);
  ws_warn(run->device->hazards, "%s\n  at %s%s%s\n  in kernel %.300s", message, place,
          second ? "\n  and " : "", second ? second : "", run->launch.name);
}

void ws_notice(WsEmuWarp *warp, WsNoticeKind kind, const char *message) {
  WsEmuRun *run = warp->run;
  if (run->notices[kind].text)
    return;
  g_autofree char *place = ws_describe_operation(run, warp->next - 1);
  run->notices[kind] =
      (WsNotice){g_strdup_printf("Kernel %.300s %s, at %s.", run->launch.name, message, place), run->batch};
}

void ws_unsupported(WsEmuWarp *warp, const char *what) {
  ws_fault(warp, WS_ERROR_UNSUPPORTED,
           "the tracer does not support %s. Trace this program on a GPU with NVBit instead (docs/tracing.md)",
           what);
}

void ws_report_warnings(const WsEmuRun *run) {
  static const char *const sentences[] = {
      [WS_SKIPPED_MATH] =
          "Tensor-core products were skipped while tracing (--skip-tensor-math): the program's results are "
          "wrong, and so is any branch or address that depends on them.",
      [WS_READ_CLOCK] = "A kernel reads a clock, which counted instructions while tracing: times that it "
                        "reports, and loops that wait for a time, are not the GPU's.",
      [WS_SHARED_SPIN] =
          "A wait that spins on another CTA's shared memory is recorded as one load, which does not wait.",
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
          "A programmatic event or launch completion event is recorded as the end of its kernel.",
      [WS_PERSISTING_LINES] = "An access policy window is not recorded: its lines do not persist in L2.",
      [WS_PREFERRED_CLUSTER] =
          "A launch with a preferred cluster is recorded with its fallback cluster alone.",
  };
  WS_EACH_BIT(approximation, run->recorder ? run->approximations : 0)
    ws_warn(ws_recorder_warnings(run->recorder), "%s", sentences[approximation]);
  for (const WsNotice *notice = run->notices; notice < run->notices + WS_NOTICE_KINDS; notice++) {
    if (notice->text && run->recorder)
      ws_warn(ws_recorder_warnings(run->recorder), "%s", notice->text);
    if (notice->text && run->device->warnings)
      ws_warn(run->device->warnings, "%s", notice->text);
  }
}
