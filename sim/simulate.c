/* The front end: takes commands from the workload, launches kernels as their streams allow, and hands out
 * their results in order. */
#include "sim/simulate.h"

#include "base/error.h"
#include "generators/gemm/estimate.h"
#include "sim/caveats.h"
#include "sim/dispatch/dispatcher.h"
#include "sim/dispatch/streams.h"
#include "sim/launch.h"
#include "sim/sampling/warming.h"

/* Kernels read ahead in search of one from another stream. */
enum { LOOKAHEAD = 8, MOST_PENDING = 1024, WINDOWS_BETWEEN_PROGRESS = 32 };

/* A generated kernel that would take so many efforts is too long for cold instruction caches to matter. */
enum { EFFORTS_OF_A_LONG_KERNEL = 40, L2_SIZES_OF_A_LARGE_KERNEL = 8 };

typedef struct {
  const WsRunOptions *options;
  WsWorkload *workload;
  WsResult *result;
  WsMachine *machine;
  WsDistributor *distributor;
  WsRepeats *repeats;
  GQueue kernels;      /* WsRunningKernel, in launch order, until their results are handed out */
  GQueue placing;      /* those that have CTAs left to place, the most urgent first */
  GPtrArray *detailed; /* the results that still have their detail */
  WsStreams streams;
  WsRunningKernel **owners;
  WsUnwarmed unwarmed;
  unsigned warm_ups; /* among the workload's kernels, so far */
  WsCommand held;    /* read, but it has to wait until the GPU is idle */
  bool holding;
  uint64_t serial;
  uint64_t clock;        /* the time of the last end of a kernel */
  uint64_t trigger_time; /* when a kernel last let its programmatic dependents start */
  uint64_t next_launch;  /* launches do not overlap each other */
  int64_t offset; /* from the machine's time to the result's, which leaves out warm-up runs and adds what was
                     skipped */
} FrontEnd;

static const WsLaunch *launch_of(const WsRunningKernel *running) {
  return &running->program->kernel->launch;
}

/* Whether the kernel overlaps no other. */
static bool is_exclusive(const FrontEnd *front, const WsLaunch *launch) {
  return front->options->cache != WS_CACHE_KEEP || ws_launch_is_exclusive(launch);
}

static gboolean publish(FrontEnd *front, WsKernelResult *kernel, GError **error) {
  if (kernel->launch.copied_bytes) {
    ws_result_count_copy_kernel(front->result, kernel);
    ws_kernel_result_free(kernel);
    return TRUE;
  }
  ws_result_count_kernel(front->result, kernel);
  const WsRunOptions *options = front->options;
  gboolean ok = !options->on_kernel || options->on_kernel(kernel, options->data, error);
  if (options->waits && !options->discard_kernels)
    ws_keep_longest_details(front->detailed, kernel);
  if (options->discard_kernels)
    ws_kernel_result_free(kernel);
  else
    g_ptr_array_add(front->result->kernels, kernel);
  return ok;
}

/* Why skipped CTAs would change what the others do, or NULL. */
static const char *bar_to_sampling(const WsMachine *machine) {
  const WsDispatcherOps *dispatcher = machine->choices.roles[WS_ROLE_DISPATCHER].mechanism->ops;
  return dispatcher->choose   ? "the CTA dispatcher chooses the order of the CTAs"
         : machine->map.pages ? "pages are placed by the CTA that touches them first"
                              : NULL;
}

static gboolean enqueue(FrontEnd *front, WsKernel *kernel, GError **error) {
  WsRunningKernel *running = ws_running_kernel_new(&front->result->gpu, kernel, error);
  if (!running)
    return FALSE;
  if (kernel->recorded_ranges && bar_to_sampling(front->machine))
    ws_warn(front->result->warnings,
            "the trace holds only a sample of some kernels, which may mislead as %s; trace without --sample",
            bar_to_sampling(front->machine));
  running->warm_up = running->planned = front->warm_ups < front->options->warm_up_kernels;
  front->warm_ups += running->warm_up;
  g_queue_push_tail(&front->kernels, running);
  ws_streams_add_kernel(&front->streams, running, launch_of(running));
  if (!kernel->launch.copied_bytes)
    ws_note_kernel_caveats(front->result, running->program);
  return TRUE;
}

static bool has_to_wait(FrontEnd *front, const WsCommand *command) {
  const WsRunningKernel *last = g_queue_peek_tail(&front->kernels);
  if (!last)
    return false;
  if (command->kind != WS_COMMAND_KERNEL)
    return command->kind == WS_COMMAND_SYNC || (command->kind == WS_COMMAND_COPY && !command->copy) ||
           front->streams.pending.length > MOST_PENDING;
  return is_exclusive(front, &command->kernel->launch) || is_exclusive(front, launch_of(last));
}

static bool wants_commands(FrontEnd *front) {
  unsigned waiting = 0;
  for (const GList *item = front->kernels.tail; item; item = item->prev) {
    const WsRunningKernel *running = item->data;
    waiting += !running->started;
    if (is_exclusive(front, launch_of(running)))
      return false;
  }
  return waiting < LOOKAHEAD && front->kernels.length < front->result->gpu.launch.max_kernels + LOOKAHEAD;
}

static void leave_unwarmed(FrontEnd *front, WsKernel *kernel, double lines, bool runs_next) {
  if (kernel && front->options->cache != WS_CACHE_COLD)
    ws_unwarmed_add(&front->unwarmed, &front->result->gpu, kernel, lines, runs_next);
}

static void make_copies(FrontEnd *front) {
  for (WsCommand copy; ws_streams_take_copy(&front->streams, &copy);) {
    ws_unwarmed_finish(&front->unwarmed, front->machine);
    ws_warm_l2_by_copy(front->machine, &copy);
    ws_repeats_note_copy(front->repeats, copy.bytes);
  }
}

static gboolean read_commands(FrontEnd *front, GError **error) {
  for (make_copies(front); wants_commands(front); make_copies(front)) {
    if (!front->holding && !front->workload->next(front->workload, &front->held, error))
      return FALSE;
    WsCommand command = front->held;
    front->holding = command.kind == WS_COMMAND_END || has_to_wait(front, &command);
    if (front->holding)
      return TRUE;
    ws_result_count_copy(front->result, &command);
    if (command.kind == WS_COMMAND_KERNEL) {
      g_autoptr(WsKernel) kernel = command.kernel;
      if (!enqueue(front, kernel, error))
        return FALSE;
    } else if (command.kind == WS_COMMAND_HOST_MEMORY) {
      front->result->uses.host_memory = true;
      ws_machine_map_host(front->machine, command.address, command.bytes);
    } else if (command.kind == WS_COMMAND_WAIT ||
               (command.kind == WS_COMMAND_COPY && front->options->cache != WS_CACHE_COLD)) {
      ws_streams_add(&front->streams, &command);
    }
  }
  return TRUE;
}

static void place_ctas(FrontEnd *front, uint64_t time) {
  while (front->placing.head &&
         ws_running_kernel_dispatch(front->placing.head->data, front->machine, front->distributor, time)) {
    g_queue_pop_head(&front->placing);
    if (front->placing.head)
      ws_distributor_begin(front->distributor);
  }
}

static void release_dependents(FrontEnd *front) {
  for (GList *item = front->kernels.head; item; item = item->next) {
    WsRunningKernel *running = item->data;
    if (running->program->prerequisites_end == WS_NEVER && !running->ended &&
        ws_streams_is_first(&front->streams, running))
      ws_machine_release_dependent(front->machine, running->program, front->clock);
  }
}

static void end_kernel(FrontEnd *front, WsRunningKernel *running, uint64_t time) {
  ws_running_kernel_end(running, front->machine, time);
  running->result->early_cycles =
      CLAMP(running->program->prerequisites_end, running->start, time) - running->start;
  const WsCounters *counters = &running->result->counters;
  if (running->sampler)
    leave_unwarmed(front, ws_sampler_unwarmed(running->sampler),
                   (double)counters->l2_allocations * (double)running->program->kernel->cta_count /
                       (double)MAX(counters->ctas, 1),
                   running->warm_up);
  if (!running->warm_up)
    ws_repeats_remember(front->repeats, &running->key, running->program->kernel, running->result);
  ws_streams_end(&front->streams, running);
  front->owners[running->program->owner] = NULL;
  front->clock = ws_later(front->clock, time);
  release_dependents(front);
  running->result->start_cycle += running->start + (uint64_t)front->offset;
  front->offset +=
      (running->warm_up ? 0 : (int64_t)running->result->cycles) - (int64_t)(time - running->start);
}

static bool may_launch(const FrontEnd *front, const GList *item) {
  /* The launch that a repeat stands for has to have ended. */
  if (((const WsRunningKernel *)item->data)->program->kernel->repeat_of && item->prev)
    return false;
  for (const GList *before = item->prev; before; before = before->prev) {
    const WsRunningKernel *other = before->data;
    if (!other->ended && other->warm_up)
      return false;
  }
  return ws_streams_may_start(&front->streams, item->data);
}

/* Nothing is read while a kernel runs, so only those in the queue could join it. */
static bool runs_alone(const FrontEnd *front, const GList *item) {
  bool alone = item == front->kernels.head;
  for (const GList *after = item->next; alone && after; after = after->next)
    alone = launch_of(after->data)->stream == launch_of(item->data)->stream;
  return alone;
}

/* The kernel has been made ready for this GPU before, so that cannot fail. */
static void warm_up_before(FrontEnd *front, GList *item, WsKernel *kernel) {
  WsRunningKernel *warm_up = ws_running_kernel_new(&front->result->gpu, kernel, NULL);
  warm_up->warm_up = warm_up->planned = true;
  g_queue_insert_before(&front->kernels, item, warm_up);
}

/* Once a kernel's turn has come: ends it with an earlier result, or puts a warm-up run before it. Returns
 * whether it did either. */
static bool reuse_or_warm_up(FrontEnd *front, GList *item) {
  WsRunningKernel *running = item->data;
  WsKernel *kernel = running->program->kernel;
  running->planned = true;
  running->result = ws_repeats_reuse(front->repeats, kernel, runs_alone(front, item), &running->key);
  if (running->result) {
    running->started = running->ended = running->reused = true;
    ws_streams_end(&front->streams, running);
    front->offset -= (int64_t)MIN(running->result->early_cycles, front->clock + (uint64_t)front->offset);
    running->result->start_cycle = front->clock + (uint64_t)front->offset;
    front->offset += (int64_t)running->result->cycles;
    if (front->options->cache == WS_CACHE_KEEP)
      leave_unwarmed(front, kernel, (double)running->result->counters.l2_allocations, false);
    return true;
  }
  if (kernel->repeat_of)
    ws_warn(front->result->warnings, "some launches were recorded as repeats of others that were not "
                                     "simulated here, and count only as empty kernels; choose those too");
  if (front->options->cache == WS_CACHE_WARM)
    warm_up_before(front, item, kernel);
  return front->options->cache == WS_CACHE_WARM;
}

static void start_kernel(FrontEnd *front, WsRunningKernel *running, unsigned owner) {
  const WsGpu *gpu = &front->result->gpu;
  bool cold = front->options->cache == WS_CACHE_COLD;
  uint64_t cost =
      (uint64_t)((cold ? gpu->launch.cold_ns : gpu->launch.back_to_back_ns) * gpu->sm.clock_mhz / 1000);
  WsKernel *kernel = running->program->kernel;
  if (running->warm_up && front->options->sample && ws_gemm_plan_of(kernel) &&
      ws_efforts_for_whole(gpu, kernel, ws_sampling_effort(front->options)) > EFFORTS_OF_A_LONG_KERNEL) {
    running->started = running->ended = true;
    ws_streams_end(&front->streams, running);
    /* What L2 could keep of much larger matrices would save no time that shows. */
    if (ws_gemm_footprint_bytes(ws_gemm_plan_of(kernel)) < L2_SIZES_OF_A_LARGE_KERNEL * (double)gpu->l2.size)
      leave_unwarmed(front, kernel, (double)gpu->l2.size, true);
    return;
  }
  ws_unwarmed_finish(&front->unwarmed, front->machine);
  if (cold)
    ws_machine_flush_l2(front->machine);
  bool early = !ws_streams_is_first(&front->streams, running);
  running->program->prerequisites_end = early ? WS_NEVER : 0;
  uint64_t time = ws_later(ws_later(front->clock, front->next_launch), early ? front->trigger_time : 0);
  front->next_launch = time + cost;
  front->owners[owner] = running;
  ws_running_kernel_start(running, front->machine, front->options, owner, ++front->serial, time, cost,
                          front->result->warnings);
  if (!running->program->kernel->cta_count) {
    end_kernel(front, running, time + cost);
    return;
  }
  /* A more urgent kernel gets the next free SM, and stops no CTA that is running. */
  GList *behind = front->placing.head;
  while (behind && launch_of(behind->data)->priority <= launch_of(running)->priority)
    behind = behind->next;
  if (behind == front->placing.head)
    ws_distributor_begin(front->distributor);
  g_queue_insert_before(&front->placing, behind, running);
  place_ctas(front, time);
}

static void launch_kernels(FrontEnd *front) {
  unsigned owners = front->result->gpu.launch.max_kernels;
  unsigned owner = 0;
  for (GList *item = front->kernels.head; item; item = item->next) {
    WsRunningKernel *running = item->data;
    while (owner < owners && front->owners[owner])
      owner++;
    if (running->started || owner == owners || !may_launch(front, item))
      continue;
    if (running->planned || !reuse_or_warm_up(front, item)) {
      start_kernel(front, running, owner);
      continue;
    }
    if (!running->reused)
      start_kernel(front, item->prev->data, owner);
    return;
  }
}

static gboolean publish_ended(FrontEnd *front, GError **error) {
  while (front->kernels.head && ((WsRunningKernel *)front->kernels.head->data)->ended) {
    WsRunningKernel *running = g_queue_pop_head(&front->kernels);
    gboolean ok = running->warm_up || publish(front, g_steal_pointer(&running->result), error);
    ws_running_kernel_free(running);
    if (!ok)
      return FALSE;
  }
  return TRUE;
}

/* Returns whether the kernel's programmatic dependents may now start. */
static bool count_trigger(FrontEnd *front, WsRunningKernel *running, uint64_t time) {
  if (++running->triggered_ctas != running->program->kernel->cta_count)
    return false;
  front->trigger_time = time;
  ws_streams_trigger(&front->streams, running);
  return true;
}

/* Returns the same. */
static bool answer_claim(FrontEnd *front, WsRunningKernel *running, const WsEvent *notice) {
  uint32_t cancelled = ws_running_kernel_claim(running, notice);
  if (cancelled && running->next_cta == running->program->kernel->cta_count) {
    /* The kernel behind it may now be placed. */
    if (g_queue_peek_head(&front->placing) == running)
      place_ctas(front, notice->time);
    else
      g_queue_remove(&front->placing, running);
  }
  bool triggered = false;
  while (cancelled--)
    triggered |= count_trigger(front, running, notice->time);
  return triggered;
}

/* Returns whether another kernel may be able to start. */
static bool take_notices(FrontEnd *front, GArray *notices) {
  bool changed = false;
  for (unsigned i = 0; i < notices->len; i++) {
    const WsEvent *notice = &g_array_index(notices, WsEvent, i);
    WsRunningKernel *running = front->owners[notice->owner];
    if (notice->kind == WS_MESSAGE_CTA_TRIGGERED) {
      changed |= count_trigger(front, running, notice->time);
    } else if (notice->kind == WS_MESSAGE_CLAIM) {
      changed |= answer_claim(front, running, notice);
    } else if (notice->kind == WS_MESSAGE_CTA_FREED) {
      changed |= notice->value && count_trigger(front, running, notice->time);
      running->drained = notice->time + running->drain;
      ws_distributor_release(front->distributor, running->program, notice->node);
      place_ctas(front, notice->time + front->result->gpu.launch.cta_latency);
    } else if (ws_running_kernel_retire(running, notice)) {
      end_kernel(front, running, ws_later(notice->time, running->drained));
      changed = true;
    }
  }
  g_array_set_size(notices, 0);
  return changed;
}

static gboolean report_progress(FrontEnd *front, GError **error) {
  if (!front->options->on_progress)
    return TRUE;
  WsProgress progress = {.kernels_done = front->result->kernel_count,
                         .kernel_count = front->workload->kernel_count,
                         .cycles = front->machine->now + (uint64_t)front->offset,
                         .warp_instructions = front->result->total.counters.warp_instructions};
  const WsRunningKernel *running = g_queue_peek_head(&front->kernels);
  if (running && running->started) {
    const WsKernel *kernel = running->program->kernel;
    WsCounters counters;
    ws_machine_read_counters(front->machine, running->program, &counters);
    double done = kernel->warp_instructions
                      ? (double)counters.warp_instructions / (double)kernel->warp_instructions
                      : (double)counters.ctas / (double)MAX(kernel->cta_count, 1);
    bool twice = front->options->cache == WS_CACHE_WARM;
    progress.kernel_fraction = twice ? (done + !running->warm_up) / 2 : done;
    progress.warp_instructions += counters.warp_instructions;
  }
  return front->options->on_progress(&progress, front->options->data, error);
}

static gboolean report_deadlock(FrontEnd *front, GError **error) {
  const WsLaunch *launch = launch_of(g_queue_peek_head(&front->kernels));
  g_autoptr(GString) waits = g_string_new(NULL);
  ws_machine_describe_waits(front->machine, waits);
  return ws_fail(
      error, WS_ERROR_DEADLOCK,
      "%s%skernel %.200s is in deadlock: no warp can go on. The trace is incomplete, or it needs more "
      "CTAs resident at once than this GPU holds.%s",
      launch->origin ? launch->origin : "", launch->origin ? ": " : "", launch->name, waits->str);
}

/* Runs until some kernel ends, or lets its dependents start. */
static gboolean advance(FrontEnd *front, GArray *notices, GError **error) {
  for (unsigned windows = 0;; windows++) {
    if (front->machine->next_time == WS_NEVER)
      return report_deadlock(front, error);
    if (windows % WINDOWS_BETWEEN_PROGRESS == 0 && !report_progress(front, error))
      return FALSE;
    if (!ws_machine_step(front->machine, notices, error))
      return FALSE;
    bool changed = take_notices(front, notices);
    for (GList *item = front->kernels.head; item; item = item->next) {
      WsRunningKernel *running = item->data;
      if (running->started && !running->ended)
        ws_running_kernel_watch(running, front->machine);
    }
    if (changed)
      return TRUE;
  }
}

static gboolean run(FrontEnd *front, GError **error) {
  g_autoptr(GArray) notices = g_array_new(FALSE, FALSE, sizeof(WsEvent));
  for (;;) {
    if (!read_commands(front, error))
      return FALSE;
    if (!front->kernels.head)
      return TRUE;
    launch_kernels(front);
    bool head_ended = ((WsRunningKernel *)front->kernels.head->data)->ended;
    if ((!head_ended && !advance(front, notices, error)) || !publish_ended(front, error))
      return FALSE;
  }
}

WsResult *ws_simulate(const WsGpu *gpu, WsWorkload *workload, const WsRunOptions *options, GError **error) {
  if (!ws_gpu_check(gpu, error))
    return NULL;
  g_autoptr(WsResult) result = ws_result_new(gpu);
  g_autoptr(GPtrArray) detailed = g_ptr_array_new();
  FrontEnd front = {.options = options, .detailed = detailed, .workload = workload, .result = result};
  front.machine = ws_machine_new(&result->gpu, options->policies, options->threads, error);
  if (!front.machine)
    return NULL;
  front.distributor = ws_distributor_new(front.machine);
  WsRunOptions exact = *options;
  exact.sample = false;
  if (options->sample && bar_to_sampling(front.machine)) {
    ws_warn(result->warnings, "nothing was sampled, as %s", bar_to_sampling(front.machine));
    front.options = options = &exact;
  }
  front.owners = g_new0(WsRunningKernel *, gpu->launch.max_kernels);
  front.repeats = ws_repeats_new(options->sample, options->cache == WS_CACHE_KEEP, gpu->l2.size);
  gboolean ok = run(&front, error);

  if (front.holding && front.held.kind == WS_COMMAND_KERNEL)
    ws_kernel_unref(front.held.kernel);
  ws_unwarmed_clear(&front.unwarmed);
  ws_repeats_free(front.repeats);
  ws_distributor_free(front.distributor);
  ws_machine_free(front.machine);
  g_queue_clear(&front.placing);
  ws_streams_clear(&front.streams);
  g_queue_clear_full(&front.kernels, (GDestroyNotify)ws_running_kernel_free);
  g_free((void *)front.owners);
  if (!ok)
    return NULL;
  ws_note_run_caveats(result, workload);
  return g_steal_pointer(&result);
}
