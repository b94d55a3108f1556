#include "tracer/emulator/grid.h"

#include "traces/sample.h"

enum {
  WINDOW = 64, /* batches that may run at once. Batch b records into fork b % WINDOW */
  BATCH_WARPS = 512,
  MIN_BATCHES = 1024,
  /* Warp instructions that pay for starting a thread, and for one wait of a thread for another. */
  THREAD_COST = 1 << 15,
  WAIT_COST = 1 << 14,
};

/* An item is a cluster that is executed. Items count in dispatch order. */
struct WsEmuGrid {
  WsEmuRun *total;
  WsCtaRange chosen[WS_MAX_CTA_RANGES];
  uint32_t chosen_count; /* 0 for all CTAs */
  uint64_t chosen_before[WS_MAX_CTA_RANGES +
                         1]; /* for each range and for the end: how many CTAs were chosen before it */
  uint64_t first_item, end_item, batch_items, first_batch, end_batch;
  uint32_t threads;

  GMutex lock; /* for the rest, and `total` */
  GCond batch_ended;
  GPtrArray *helpers; /* GThread */
  WsEmuRun blank;     /* what each thread starts with */
  uint64_t next_batch, first_running, failed_batch;
  uint64_t ended; /* a bit for each batch from `first_running` on */
  WsRecorder *forks[WINDOW];
};

/* The last range whose first CTA or, `by_count`, whose count of CTAs before it, is at most `value`. */
static uint32_t range_at(const WsEmuGrid *grid, uint64_t value, bool by_count) {
  uint32_t low = 0;
  for (uint32_t high = grid->chosen_count; high - low > 1;) {
    uint32_t middle = (low + high) / 2;
    if ((by_count ? grid->chosen_before[middle] : grid->chosen[middle].first) <= value)
      low = middle;
    else
      high = middle;
  }
  return low;
}

WsEmuCluster *ws_grid_start_cluster(WsEmuRun *run) {
  const WsEmuGrid *grid = run->grid;
  if (run->next_item == run->end_item)
    return NULL;
  uint64_t cta = run->next_item++ * run->cluster_size, claimed_ctas = run->claimed * run->cluster_size,
           recorded_as = cta - claimed_ctas;
  if (grid->chosen_count) {
    uint32_t i = range_at(grid, cta, run->skips_ctas);
    WsCtaRange range = grid->chosen[i];
    if (run->skips_ctas)
      cta += range.first - grid->chosen_before[i];
    recorded_as =
        cta - range.first < range.count ? grid->chosen_before[i] + cta - range.first : WS_UNRECORDED;
  }
  return ws_emu_cluster_start(run, cta / run->cluster_size, cta - claimed_ctas, recorded_as);
}

bool ws_grid_claim(WsEmuRun *run, uint64_t *id) {
  if (run->next_item == run->end_item)
    return false;
  *id = run->next_item++;
  run->claimed++;
  return true;
}

void ws_grid_wait(WsEmuRun *run) {
  WsEmuGrid *grid = run->grid;
  g_mutex_lock(&grid->lock);
  run->order_waits += grid->first_running < run->batch;
  while (grid->first_running < run->batch)
    g_cond_wait(&grid->batch_ended, &grid->lock);
  g_mutex_unlock(&grid->lock);
  run->is_first = true;
}

static void *help(void *grid);

/* With the lock, in the launch's own thread. */
static void start_helpers(WsEmuGrid *grid, uint64_t executed) {
  if (grid->helpers->len || executed < THREAD_COST)
    return;
  for (uint64_t i = MIN(grid->threads - 1, grid->end_batch - grid->next_batch); i; i--) {
    GThread *helper = g_thread_try_new("emulator", help, grid, NULL);
    if (helper)
      g_ptr_array_add(grid->helpers, helper);
  }
}

bool ws_grid_continues(WsEmuRun *run) {
  WsEmuGrid *grid = run->grid;
  g_mutex_lock(&grid->lock);
  start_helpers(grid, run->executed);
  bool continues = run->batch < grid->failed_batch;
  g_mutex_unlock(&grid->lock);
  return continues;
}

/* With the lock. */
static bool start_batch(WsEmuGrid *grid, WsEmuRun *run) {
  while (grid->next_batch == grid->first_running + WINDOW)
    g_cond_wait(&grid->batch_ended, &grid->lock);
  if (grid->next_batch >= MIN(grid->end_batch, grid->failed_batch))
    return false;
  run->batch = grid->next_batch++;
  run->is_first = run->batch == grid->first_running;
  run->next_item = grid->first_item + (run->batch - grid->first_batch) * grid->batch_items;
  run->end_item = MIN(run->next_item + grid->batch_items, grid->end_item);
  run->executed = run->last_progress = run->slept = 0;
  uint64_t limit = run->device->options.max_instructions;
  run->budget = limit - MIN(limit, grid->total->executed);
  WsRecorder **fork = &grid->forks[run->batch % WINDOW];
  if (!*fork && grid->total->recorder)
    *fork = run->batch ? ws_recorder_fork_code(grid->total->recorder) : grid->total->recorder;
  run->recorder = *fork;
  return true;
}

/* With the lock. Of several errors, that of the first batch is kept. */
static void end_batch(WsEmuGrid *grid, WsEmuRun *run) {
  WsEmuRun *total = grid->total;
  total->executed += run->executed;
  total->slept += run->slept;
  total->claimed += run->claimed;
  if (run->error && run->batch < grid->failed_batch) {
    grid->failed_batch = run->batch;
    g_clear_error(&total->error);
    total->error = g_steal_pointer(&run->error);
  }
  g_clear_error(&run->error);
  grid->ended |= UINT64_C(1) << (run->batch - grid->first_running);
  for (; grid->ended & 1; grid->ended >>= 1)
    grid->first_running++;
  g_cond_broadcast(&grid->batch_ended);
}

/* With the lock. */
static void merge_warnings(WsEmuRun *total, WsEmuRun *run) {
  total->approximations |= run->approximations;
  for (unsigned kind = 0; kind < WS_NOTICE_KINDS; kind++) {
    WsNotice *kept = &total->notices[kind], *other = &run->notices[kind];
    if (other->text && (!kept->text || other->batch < kept->batch)) {
      g_free(kept->text);
      *kept = (WsNotice){g_steal_pointer(&other->text), other->batch};
    }
    g_free(other->text);
  }
}

static void free_state(WsEmuRun *run) {
  g_ptr_array_extend(run->spare, run->running, NULL, NULL);
  for (unsigned i = 0; i < run->spare->len; i++)
    ws_emu_cluster_free(run, run->spare->pdata[i]);
  g_ptr_array_unref(run->running);
  g_ptr_array_unref(run->spare);
  g_clear_pointer(&run->releases, g_hash_table_unref);
  g_free(run->patience);
  g_free(run->shapes);
  g_clear_pointer(&run->reported, g_hash_table_unref);
  g_free(run->matrices);
  g_free(run->payload);
}

static void run_batches(WsEmuGrid *grid, bool is_helper) {
  WsEmuRun run = grid->blank;
  run.running = g_ptr_array_new();
  run.spare = g_ptr_array_new();
  run.patience = g_new(uint32_t, run.program->count);
  run.shapes = run.recorder ? g_new0(WsAccessShape, WS_ACCESS_SHAPES) : NULL;
  if (run.program->polls_global_memory)
    run.releases = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  g_mutex_lock(&grid->lock);
  /* A helper that mostly waits for its turn leaves. */
  for (uint64_t executed = 0;
       (!is_helper || run.order_waits < 4 + executed / WAIT_COST) && start_batch(grid, &run);
       executed += run.executed) {
    g_mutex_unlock(&grid->lock);
    memset(run.patience, 0, run.program->count * sizeof *run.patience);
    ws_emu_schedule(&run);
    g_mutex_lock(&grid->lock);
    end_batch(grid, &run);
    if (!is_helper)
      start_helpers(grid, grid->total->executed);
  }
  merge_warnings(grid->total, &run);
  g_mutex_unlock(&grid->lock);
  free_state(&run);
}

static void *help(void *grid) {
  run_batches(grid, true);
  return NULL;
}

static void run_items(WsEmuGrid *grid, uint64_t end) {
  const WsEmuRun *run = grid->total;
  uint64_t count = end - grid->end_item,
           most = MAX(BATCH_WARPS / (run->cluster_size * run->warps_per_cta), 1);
  if (!count)
    return;
  grid->first_item = grid->end_item;
  grid->end_item = end;
  grid->batch_items = ws_runs_side_by_side(run->program) ? count : CLAMP(count / MIN_BATCHES, 1, most);
  grid->first_batch = grid->end_batch;
  grid->end_batch += (count + grid->batch_items - 1) / grid->batch_items;
  run_batches(grid, false);
  for (unsigned i = 0; i < grid->helpers->len; i++)
    g_thread_join(grid->helpers->pdata[i]);
  g_ptr_array_set_size(grid->helpers, 0);
}

/* The first wave tells how long a CTA is, and so how many more the sample needs. */
static void run_sample(WsEmuGrid *grid, uint64_t wave) {
  WsEmuRun *run = grid->total;
  uint64_t ctas = run->cluster_count * run->cluster_size;
  run_items(grid, wave / run->cluster_size);
  if (run->error)
    return;
  uint32_t count = ws_sample_ctas(&run->device->gpu, &run->launch, ctas, (double)run->executed / (double)wave,
                                  grid->chosen);
  for (uint32_t i = 0; i < count; i++)
    grid->chosen_before[i + 1] = grid->chosen_before[i] + grid->chosen[i].count;
  grid->chosen_count = grid->chosen_before[count] < ctas ? count : 0;
  grid->blank.skips_ctas = grid->chosen_count && run->device->options.skip_values;
  run_items(grid, (grid->blank.skips_ctas ? grid->chosen_before[count] : ctas) / run->cluster_size);
  if (grid->chosen_count && run->recorder)
    ws_recorder_set_sample(run->recorder, grid->chosen, count, grid->blank.skips_ctas ? 0 : run->executed);
}

uint64_t ws_grid_run(WsEmuRun *run, bool sample) {
  uint32_t threads = run->device->options.threads ? run->device->options.threads : g_get_num_processors();
  WsEmuGrid grid = {.total = run,
                    .threads = run->checks || run->program->allocates ? 1 : MIN(threads, WINDOW),
                    .helpers = g_ptr_array_new(),
                    .blank = *run,
                    .failed_batch = UINT64_MAX};
  grid.blank.grid = &grid;
  g_mutex_init(&grid.lock);
  g_cond_init(&grid.batch_ended);
  uint64_t wave = sample ? ws_sample_wave(&run->device->gpu, &run->launch) : 0;
  if (wave && wave < run->cluster_count * run->cluster_size)
    run_sample(&grid, wave);
  else
    run_items(&grid, run->cluster_count);
  for (unsigned i = 1; i < WINDOW && grid.forks[i]; i++)
    ws_recorder_join(run->recorder, grid.forks[i], NULL);
  g_cond_clear(&grid.batch_ended);
  g_mutex_clear(&grid.lock);
  g_ptr_array_unref(grid.helpers);
  return grid.chosen_count ? grid.chosen_before[grid.chosen_count]
                           : (grid.end_item - run->claimed) * run->cluster_size;
}
