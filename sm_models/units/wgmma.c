/* wgmma: an instruction starts once all four warps of a warpgroup have issued it, and ends on its own. */
#include "sm_models/core/tensor_array.h"
#include "sm_models/core/warp.h"
#include "sm_models/units/units.h"

/* Above the longest wgmma.queue, so that nothing unfinished is ever overwritten. */
enum { HISTORY = 128, GROUP_HISTORY = 8 };

/* Instructions are numbered from 1 in each warpgroup. */
struct WsWarpgroup {
  uint32_t started;
  uint64_t end_times[HISTORY];
  struct {
    uint32_t issued, groups;
    uint32_t group_ends[GROUP_HISTORY]; /* the last instruction of each recent group */
    const WsStep *steps[HISTORY];
  } warps[WS_WARPGROUP_WARPS];
};

static WsWarpgroup *warpgroup_of(const WsWarp *warp) {
  WsCta *cta = warp->cta;
  if (!cta->warpgroups)
    cta->warpgroups = g_new0(WsWarpgroup, (cta->warp_count + WS_WARPGROUP_WARPS - 1) / WS_WARPGROUP_WARPS);
  return &cta->warpgroups[warp->number / WS_WARPGROUP_WARPS];
}

static WsWarp *member(const WsWarp *warp, unsigned i) {
  uint32_t number = warp->number - warp->number % WS_WARPGROUP_WARPS + i;
  return number < warp->cta->warp_count ? warp->cta->warps[number] : NULL;
}

static uint64_t end_time(const WsWarpgroup *group, uint32_t instruction) {
  return instruction && group->started - instruction < HISTORY ? group->end_times[instruction % HISTORY] : 0;
}

static WsTensorWork work_of(const WsSm *sm, const WsInstruction *instruction) {
  WsMmaShape shape = instruction->shape;
  bool sparse = instruction->flags & WS_FLAG_SPARSE;
  WsTensorWork work = ws_tensor_math(sm->gpu, WS_FAMILY_WGMMA, shape.m, shape.n, shape.k, shape.type, sparse);
  uint32_t row_bytes = shape.k * ws_type_bits(shape.type) / 8;
  work.a_bytes = instruction->flags & WS_FLAG_A_NOT_SHARED ? 0 : shape.m * (row_bytes >> sparse);
  work.b_bytes = shape.n * row_bytes;
  return work;
}

/* The step that comes next in the warpgroup, if every warp that is still running has issued it. */
static const WsStep *next_step(const WsWarpgroup *group, const WsWarp *warp) {
  const WsStep *step = NULL;
  for (unsigned i = 0; i < WS_WARPGROUP_WARPS && member(warp, i); i++) {
    if (group->warps[i].issued > group->started)
      step = group->warps[i].steps[(group->started + 1) % HISTORY];
    else if (member(warp, i)->block < WS_BLOCK_DRAIN)
      return NULL;
  }
  return step;
}

/* A blocked warp's `awaited` is the extra latency << 32 | the instruction. */
static void start_ready(WsSm *sm, WsWarp *warp) {
  WsWarpgroup *group = warpgroup_of(warp);
  for (const WsStep *step; (step = next_step(group, warp));) {
    WsTensorWork work = work_of(sm, &warp->program->kernel->instructions[ws_step_index(warp->program, step)]);
    uint64_t end = ws_tensor_run(sm, warp, &work);
    uint32_t number = ++group->started;
    group->end_times[number % HISTORY] = end;
    for (unsigned i = 0; i < WS_WARPGROUP_WARPS; i++) {
      WsWarp *other = member(warp, i);
      if (group->warps[i].issued < number)
        continue;
      ws_settle_results(sm, other, group->warps[i].steps[number % HISTORY], end + sm->gpu->wgmma.latency,
                        WS_STALL_gmma);
      if (other->block == WS_BLOCK_WARPGROUP && (uint32_t)other->awaited == number)
        ws_warp_resume(sm, other, end + (other->awaited >> 32), WS_STALL_gmma);
      ws_warp_operation_done(sm, other, end);
    }
  }
}

static void await_instruction(WsSm *sm, WsWarp *warp, uint32_t instruction, uint32_t latency) {
  const WsWarpgroup *group = warpgroup_of(warp);
  if (instruction > group->started) {
    warp->block = WS_BLOCK_WARPGROUP;
    warp->awaited = (uint64_t)latency << 32 | instruction;
  } else if (instruction) {
    ws_warp_hold(sm, warp, end_time(group, instruction) + latency, WS_STALL_gmma);
  }
}

static void close_group(WsWarpgroup *group, unsigned i) {
  group->warps[i].group_ends[++group->warps[i].groups % GROUP_HISTORY] = group->warps[i].issued;
}

static void issue(WsSm *sm, WsWarp *warp) {
  WsWarpgroup *group = warpgroup_of(warp);
  unsigned i = warp->number % WS_WARPGROUP_WARPS;
  uint32_t number = ++group->warps[i].issued;
  group->warps[i].steps[number % HISTORY] = warp->step;
  if (ws_instruction_of(warp)->flags & WS_FLAG_COMMIT)
    close_group(group, i);
  ws_defer_results(warp);
  ws_sources_read(warp, sm->now);
  warp->outstanding++;
  start_ready(sm, warp);
  if (number >= sm->gpu->wgmma.queue)
    await_instruction(sm, warp, number + 1 - sm->gpu->wgmma.queue, 0);
}

static void wait_for_groups(WsSm *sm, WsWarp *warp) {
  WsWarpgroup *group = warpgroup_of(warp);
  unsigned i = warp->number % WS_WARPGROUP_WARPS;
  const WsInstruction *instruction = ws_instruction_of(warp);
  /* Older tracers do not say which instruction closes a group: take it to be the last before the wait. */
  if (instruction->flags & WS_FLAG_LISTED &&
      group->warps[i].group_ends[group->warps[i].groups % GROUP_HISTORY] != group->warps[i].issued)
    close_group(group, i);
  uint32_t pending = (uint32_t)CLAMP(instruction->immediate, 0, GROUP_HISTORY - 1);
  if (group->warps[i].groups > pending)
    await_instruction(sm, warp,
                      group->warps[i].group_ends[(group->warps[i].groups - pending) % GROUP_HISTORY],
                      sm->gpu->wgmma.latency);
}

static void warp_exited(WsSm *sm, WsWarp *warp) {
  if (warp->cta->warpgroups)
    start_ready(sm, warp);
}

static bool describe_wait(const WsWarp *warp, GString *text) {
  if (warp->block != WS_BLOCK_WARPGROUP)
    return false;
  g_string_append(text, "the other warps of its warpgroup to issue their wgmma");
  return true;
}

const WsSmUnit ws_unit_wgmma = {
    .issue = {[WS_OP_WGMMA] = issue, [WS_OP_WGMMA_WAIT] = wait_for_groups},
    .warp_exited = warp_exited,
    .describe_wait = describe_wait,
};
