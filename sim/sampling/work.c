#include "sim/sampling/work.h"

#include "generators/gemm/estimate.h"
#include "sim/sampling/loops.h"
#include "sim/sampling/warming.h"
#include "traces/walk.h"

/* What simulating costs on an ordinary host. Constants, so that a result does not depend on the host. */
#define SECONDS_PER_INSTRUCTION 140e-9
#define SECONDS_PER_LINE 260e-9
#define MOST_SECONDS_PER_INSTRUCTION 2e-6
/* A line costs more through L1 than by TMA. Output goes in half lines, and pushes out as many. */
#define LINE_COST_THROUGH_L1 1.5
#define LINE_COST_OF_OUTPUT 4
/* A loop is shortened only if that leaves less than this share of it. */
#define WORTHWHILE_SHARE 0.7

enum {
  PROBED_CTAS = 3,
  MEASURED_SPANS = 4,
  MEASURED_CYCLES = 4000,
  RECORDED_SETTLING_ROUNDS = 4,
  MOST_ROUNDS_TO_DRAIN = 16
};
/* Whole loops are kept if so many waves of them fit. Otherwise loops of up to this multiple of the shortest
 * come before more waves. */
enum { FEWEST_WAVES = 3, WAVES_OF_WHOLE_LOOPS = 6, AMPLE_ROUNDS = 2 };
/* Among so many waves, the last is not worth a wave's time. */
enum { WAVES_TO_FORGO_THE_LAST = 32 };
/* Of a trace with more than so many waves, however cheap, one in SAMPLED_SHARE is simulated, and at least
 * USUAL_WAVES. */
enum { WAVES_ALWAYS_RUN = 15, SAMPLED_SHARE = 24, USUAL_WAVES = 10 };

static void count_lines(uint64_t line G_GNUC_UNUSED, unsigned sectors G_GNUC_UNUSED, void *size) {
  ((WsCtaSize *)size)->lines++;
}

static void count_record(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                         void *size) {
  ((WsCtaSize *)size)->instructions += record->count;
  ws_record_lines(kernel, record, count_lines, size);
}

WsCtaSize ws_cta_size(const WsKernel *kernel, uint64_t cta) {
  WsCtaSize size = {0};
  /* A damaged trace is reported when it is simulated. */
  ws_walk_cta(kernel, cta, count_record, &size, NULL);
  return size;
}

static void describe_recorded(WsSampledWork *work) {
  const WsKernel *kernel = work->kernel;
  uint64_t cluster = ws_dim3_volume(kernel->launch.cluster), clusters = kernel->cta_count / cluster;
  double instructions = 0, lines = 0, looped = 0, rounds = 0;
  bool all_shorten = true;
  for (unsigned i = 0; i < PROBED_CTAS; i++) {
    /* At no round fraction of the grid, as work often has the period of a row. */
    uint64_t cta = (uint64_t)((double)clusters * (i + 0.382 + 0.1 * i) / PROBED_CTAS) * cluster;
    WsCtaSize size = ws_cta_size(kernel, cta);
    WsLoopSize loop = kernel->awaited_count ? (WsLoopSize){0} : ws_loop_size(kernel, cta);
    instructions += (double)size.instructions / PROBED_CTAS;
    lines += (double)size.lines / PROBED_CTAS;
    looped += (double)loop.instructions / PROBED_CTAS;
    rounds += (double)loop.rounds / PROBED_CTAS;
    all_shorten &= loop.rounds > 0;
  }
  /* The pace of some CTAs' rounds cannot be told from the work of others that run in full. */
  rounds = all_shorten ? rounds : 0;
  double seconds = instructions * SECONDS_PER_INSTRUCTION + LINE_COST_THROUGH_L1 * lines * SECONDS_PER_LINE;
  double loop_share = rounds >= 1 ? looped / instructions : 0;
  if (kernel->warp_instructions && instructions > 0)
    seconds *= (double)kernel->warp_instructions / (double)kernel->cta_count / instructions;
  work->rounds = (uint32_t)rounds;
  work->round_seconds = seconds * loop_share / MAX(work->rounds, 1);
  work->unit_seconds = seconds * (1 - loop_share);
  work->settling_rounds = RECORDED_SETTLING_ROUNDS;
  work->span = 2;
  work->fewest_rounds = work->settling_rounds + 3 * MEASURED_SPANS;
}

static void describe_generated(const WsGpu *gpu, WsSampledWork *work) {
  const WsGemmPlan *plan = work->plan;
  double per_step = 0, per_tile = 0, step_lines = 0;
  ws_gemm_instruction_counts(work->kernel, &per_step, &per_tile);
  for (unsigned i = 0; i < plan->input_count; i++) {
    const WsGemmMatrix *matrix = &plan->inputs[i];
    double inside = MIN((double)matrix->rows / matrix->tile_rows, 1) *
                    (ws_gemm_is_persistent(plan) ? 1 : LINE_COST_THROUGH_L1);
    step_lines += inside * matrix->tile_bytes / MIN(ws_gemm_full_row_bytes(plan, i), WS_LINE_BYTES);
  }
  double output = (double)MIN(plan->cta.m, plan->m) * MIN(plan->cta.n, plan->n) * plan->output.bits / 8;
  work->round_seconds = per_step * SECONDS_PER_INSTRUCTION + step_lines * SECONDS_PER_LINE;
  work->unit_seconds =
      per_tile * SECONDS_PER_INSTRUCTION + LINE_COST_OF_OUTPUT * output / WS_LINE_BYTES * SECONDS_PER_LINE;
  work->persistent = ws_gemm_is_persistent(plan) || plan->shared_steps;
  work->units = plan->whole_items * plan->cluster_size;
  work->wave = (uint64_t)plan->wave_size * plan->cluster_size;
  work->rounds = plan->steps;
  /* The pipeline has to fill, and the tile before has to be written. */
  double drain_cycles = output * (double)MIN(work->units, work->wave) / ws_gpu_dram_bytes_per_second(gpu) *
                        gpu->sm.clock_mhz * 1e6;
  double round_cycles = ws_gemm_tensor_cycles(gpu, plan) * plan->ctas_per_sm;
  double to_drain = work->units > work->wave
                        ? (drain_cycles + ws_gemm_hidden_epilogue_cycles(gpu, plan)) / round_cycles
                        : 0;
  bool specialised = ws_gemm_is_persistent(plan);
  /* A producer starts a ring of stages ahead, while a multistage kernel loads nothing in its last steps. */
  work->settling_rounds =
      (specialised ? plan->design.stages : 1) + 1 + (uint32_t)MIN(to_drain, MOST_ROUNDS_TO_DRAIN);
  /* Consumers that share a scheduler take turns, so a producer's steps come in pairs. */
  work->span = specialised ? 2 : 1;
  double measured = CLAMP(MEASURED_CYCLES / round_cycles, MEASURED_SPANS * work->span, 4 * MEASURED_SPANS);
  work->fewest_rounds = work->settling_rounds + (uint32_t)measured + (specialised ? 1 : plan->design.stages);
  /* With short loops, the producer runs tiles ahead, and the main loop runs ahead of the epilogue. */
  if (specialised && plan->steps < work->fewest_rounds)
    work->settling_waves +=
        (uint32_t)ws_ceil_div(plan->design.stages, plan->steps) + plan->accumulator_stages / 2;
}

bool ws_work_describe(const WsGpu *gpu, WsKernel *kernel, double seconds, WsSampledWork *work) {
  *work = (WsSampledWork){kernel, ws_gemm_plan_of(kernel), .units = kernel->cta_count, .settling_waves = 1,
                          .wave = ws_sample_wave(gpu, &kernel->launch)};
  if (!work->wave || !work->units)
    return false;
  bool small = kernel->warp_instructions &&
               (double)kernel->warp_instructions * MOST_SECONDS_PER_INSTRUCTION < seconds &&
               work->units <= WAVES_ALWAYS_RUN * work->wave;
  /* CTAs that wait for each other must all run. */
  if (work->plan)
    describe_generated(gpu, work);
  else if (kernel->recorded_ranges || !(small || kernel->awaited_count))
    describe_recorded(work);
  return work->units && (work->unit_seconds > 0 || work->round_seconds > 0 || kernel->recorded_ranges);
}

bool ws_plan_sample(const WsSampledWork *work, double seconds, WsSamplePlan *plan) {
  double waves = (double)work->units / (double)work->wave, whole = ws_work_seconds(work);
  bool fixed = work->kernel->recorded_ranges;
  double affordable = whole > 0 ? waves * seconds / whole : waves;
  *plan = (WsSamplePlan){{{0, work->units}}, 1};
  if (affordable < (fixed ? waves : MIN(waves, WAVES_OF_WHOLE_LOOPS))) {
    double wave_seconds = seconds / (double)work->wave, least = fixed ? waves : MIN(waves, FEWEST_WAVES);
    double rounds = (wave_seconds / least - work->unit_seconds) / MAX(work->round_seconds, 1e-12);
    if (waves > least)
      rounds = MIN(rounds, MAX(AMPLE_ROUNDS * work->fewest_rounds,
                               (wave_seconds / MIN(waves, WAVES_OF_WHOLE_LOOPS) - work->unit_seconds) /
                                   MAX(work->round_seconds, 1e-12)));
    rounds = MAX(rounds, work->fewest_rounds);
    if (rounds < WORTHWHILE_SHARE * work->rounds) {
      plan->rounds = (uint32_t)rounds;
      affordable = wave_seconds / (work->unit_seconds + plan->rounds * work->round_seconds);
    }
  }
  if (!work->plan && waves > WAVES_ALWAYS_RUN)
    affordable = MIN(affordable, MAX(waves / SAMPLED_SHARE, USUAL_WAVES));
  if (!fixed && affordable < waves)
    plan->range_count =
        ws_sample_waves(work->units, work->wave, (uint64_t)MIN(affordable, WS_GEMM_MAX_SAMPLE_WAVES),
                        work->settling_waves, plan->ranges);
  if (!fixed && affordable < FEWEST_WAVES && waves >= WAVES_TO_FORGO_THE_LAST) {
    /* Where CTAs come and go, one more has to start for the wave before it to be measured. */
    plan->range_count = work->persistent ? 1 : 2;
    plan->ranges[1].count = ws_dim3_volume(work->kernel->launch.cluster);
  }
  return fixed || plan->rounds || plan->ranges[0].count < work->units;
}
