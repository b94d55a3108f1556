#include "sim/wave_sampler.h"

/* In waves: what fills the GPU and settles its queues, what is measured, and what empties it. */
enum { LEAD_WAVES = 2, STRETCHES = 4, TAIL_WAVES = 1, SAMPLED_SHARE = 24 };

/* Sets fill unevenly, so L2 takes somewhat more than its size before it evicts at a steady rate. */
#define L2_FILLS 1.25

void ws_wave_sampler_init(WsWaveSampler *sampler, const WsGpu *gpu, const WsProgram *program) {
  uint64_t wave = (uint64_t)program->occupancy.ctas * gpu->sm.count;
  /* CTAs that wait for each other must all run. */
  if (!program->kernel->awaited_count)
    sampler->wave = MAX(wave - wave % program->cluster_size, program->cluster_size);
}

/* The start lasts until L2 is full, unless at this rate the kernel will never fill it. */
static bool has_settled(const WsGpu *gpu, const WsProgram *program, const WsCounters *counters) {
  double filled = (double)counters->l2_allocations * WS_LINE_BYTES / (double)gpu->l2.size;
  return filled >= L2_FILLS || filled * (double)program->kernel->cta_count < (double)counters->ctas;
}

static void plan(WsWaveSampler *sampler, const WsProgram *program, uint64_t next_cta) {
  uint64_t left = program->kernel->cta_count - next_cta;
  uint64_t period = (left - MIN(left, TAIL_WAVES * sampler->wave)) / STRETCHES;
  period -= period % (2ULL * program->cluster_size);
  uint64_t stretch = MAX(period / SAMPLED_SHARE / sampler->wave, 1) * sampler->wave;
  stretch += stretch % (2ULL * program->cluster_size);
  if (period < 2 * stretch) {
    sampler->wave = 0;
    return;
  }
  sampler->steady_from = next_cta;
  sampler->stretch = stretch;
  sampler->gap = period - stretch;
  sampler->stretches = STRETCHES;
}

static uint64_t steady_end(const WsWaveSampler *sampler) {
  return sampler->steady_from + sampler->stretches * (sampler->stretch + sampler->gap);
}

/* Each stretch lies in the middle of the part of the grid that it stands for, so a trend averages out. */
uint64_t ws_wave_sampler_skip(const WsWaveSampler *sampler, uint64_t next_cta) {
  if (next_cta < sampler->steady_from || next_cta >= steady_end(sampler))
    return 0;
  uint64_t place = (next_cta - sampler->steady_from) % (sampler->stretch + sampler->gap);
  return place == 0 || place == sampler->gap / 2 + sampler->stretch ? sampler->gap / 2 : 0;
}

void ws_wave_sampler_watch(WsWaveSampler *sampler, const WsMachine *machine, const WsProgram *program,
                           uint64_t next_cta) {
  bool planned = sampler->stretches;
  if (!sampler->wave || sampler->last.cycle ||
      next_cta < (planned ? steady_end(sampler) : (LEAD_WAVES + 1) * sampler->wave))
    return;
  WsWaveSnapshot *snapshot = planned ? &sampler->last : &sampler->first;
  snapshot->cycle = machine->now;
  ws_machine_read_counters(machine, program, &snapshot->counters);
  if (!planned && has_settled(machine->gpu, program, &snapshot->counters))
    plan(sampler, program, next_cta);
}

void ws_wave_sampler_extend(const WsWaveSampler *sampler, const WsProgram *program, WsKernelResult *result) {
  if (!sampler->stretches)
    return;
  WsCounters steady = sampler->last.cycle ? sampler->last.counters : result->counters;
  uint64_t cycles = sampler->last.cycle ? sampler->last.cycle - sampler->first.cycle : result->active_cycles;
  if (sampler->last.cycle)
    ws_counters_add_scaled(&steady, &sampler->first.counters, -1);
  double weight = (double)(sampler->stretches * sampler->gap) / (double)MAX(steady.ctas, 1);
  uint64_t extra = (uint64_t)(weight * (double)cycles);
  steady.sm_active_cycles = 0; /* counted only when an SM falls idle, as `active_slots` is */
  double stretch = 1 + (double)extra / (double)MAX(result->active_cycles, 1);
  result->counters.sm_active_cycles = (uint64_t)((double)result->counters.sm_active_cycles * stretch);
  ws_counters_add_scaled(&result->counters, &steady, weight);
  result->counters.ctas = program->kernel->cta_count;
  if (program->kernel->warp_instructions)
    result->counters.warp_instructions = program->kernel->warp_instructions;
  result->counters.active_slots = result->counters.warp_cycles = 0;
  for (unsigned stall = 0; stall < WS_STALL_COUNT; stall++) {
    result->counters.active_slots += result->counters.slot_stalls[stall];
    result->counters.warp_cycles += result->counters.warp_stalls[stall];
  }
  result->cycles += extra;
  result->active_cycles += extra;
  result->sampled = true;
}
