#include "sim/caveats.h"

#include "hardware/registry.h"
#include "sim/sampling/sampler.h"

#include <math.h>

/* Kernels of a long trace each report their own counts; past this many, more tell the reader nothing. */
enum { MOST_WARNINGS = 200 };

static void note_uses(WsUses *uses, const WsProgram *program) {
  uses->scoreboard |= !program->has_control_bits;
  uses->wide_clusters |= program->cluster_size > 2;
  for (uint32_t i = 0; i < program->kernel->instruction_count; i++) {
    const WsInstruction *instruction = &program->kernel->instructions[i];
    uses->control_bits |= !!(instruction->flags & WS_FLAG_CONTROL);
    if (instruction->op == WS_OP_MMA) {
      uses->mma[instruction->shape.type][!!(instruction->flags & WS_FLAG_HALF_ACCUMULATOR)] = true;
      uses->sparse_mma |= !!(instruction->flags & WS_FLAG_SPARSE);
    }
  }
}

void ws_note_kernel_caveats(WsResult *result, const WsProgram *program) {
  const WsKernel *kernel = program->kernel;
  if (ws_warnings_count(result->warnings) < MOST_WARNINGS)
    ws_warnings_merge(result->warnings, kernel->warnings);
  else if (ws_warnings_count(kernel->warnings))
    ws_warn(result->warnings, "further kernels have warnings that are not shown; `warpsim info` lists them");
  note_uses(&result->uses, program);
  if (!program->has_control_bits && kernel->instruction_count &&
      kernel->instructions[0].flags & WS_FLAG_LISTED)
    ws_warn(result->warnings,
            "the trace has no control bits, so instructions issue from a register scoreboard; "
            "--cubin adds the compiler's own");
  if (kernel->launch.arch && kernel->launch.arch / 10 != result->gpu.gpu.arch / 10)
    ws_warn(result->warnings,
            "code for sm_%u runs on an sm_%u GPU, whose compiler would have produced other code",
            kernel->launch.arch, result->gpu.gpu.arch);
}

const char *ws_learning_mechanism(const WsGpu *gpu) {
  static const WsRole roles[] = {WS_ROLE_SCHEDULER, WS_ROLE_L1_PREFETCHER, WS_ROLE_L2_PREFETCHER};
  WsChoices choices;
  bool known = ws_choose_mechanisms(gpu, NULL, &choices, NULL);
  for (size_t i = 0; known && i < G_N_ELEMENTS(roles); i++)
    if (choices.roles[roles[i]].mechanism->state_bytes)
      return choices.roles[roles[i]].mechanism->name;
  return NULL;
}

void ws_note_run_caveats(WsResult *result, const WsWorkload *workload) {
  ws_warnings_merge(result->warnings, workload->warnings);
  double error = ws_sampling_error(&result->total);
  if (result->sampled)
    ws_warn(result->warnings, "sampled: parts of large kernels were skipped or the results of repeated "
                              "kernels reused; --exact simulates everything");
  const char *learner = result->sampled ? ws_learning_mechanism(&result->gpu) : NULL;
  if (learner)
    ws_warn(
        result->warnings,
        "%s learns nothing from the work that a sample skips, so the error may be far above the one stated",
        learner);
  if (result->total.slowed_us)
    ws_warn(result->warnings, "kernels that use the tensor cores lower the clock (power.tensor_clock_mhz, "
                              "power.burst_factor): their times allow for that, their cycles are those at "
                              "sm.clock_mhz; --clock pins it");
  if (error > WS_WANTED_ERROR)
    ws_warn(result->warnings, "the sample is too small for this work: an exact run may differ by %.0f%%",
            ceil(100 * error));
}
