#include "sim/sampling/warming.h"

#include "mem/coalescer.h"
#include "sim/sampling/unrecorded.h"
#include "sm_models/requests.h"
#include "traces/walk.h"

#include <math.h>

/* Requests are gathered and then served group by group, so that one group's tags stay in the host's cache. */
enum { REQUESTS_IN_A_BATCH = 1 << 16 };

/* Of a generated GEMM, so many times L2's lines have to pass through it. */
enum { FILLS_WITH_LRU = 2, FILLS_OTHERWISE = 3 };
#define SECONDS_PER_LINE 50e-9
/* Sets fill unevenly, so it takes more than L2's size to replace all of it. */
#define L2_FILLS 1.25
/* The share of L2 that a kernel may fail to bring in before the next would notice. */
#define UNNOTICED 0.01
#define INSTRUCTIONS_THAT_HIDE_A_MISS 1e4

typedef struct {
  WsMachine *machine;
  WsCounters *counters;
  WsEvent request; /* all but the line and its sectors */
  unsigned gathered;
} Warmer;

static void serve_batch(Warmer *warmer) {
  for (unsigned group = 0; group < warmer->machine->map.groups; group++)
    ws_l2_run_untimed(warmer->machine->l2[group], warmer->counters);
  warmer->gathered = 0;
}

static void touch(uint64_t line, unsigned sectors, void *data) {
  Warmer *warmer = data;
  WsMachine *machine = warmer->machine;
  warmer->request.address = line;
  warmer->request.mask = sectors;
  if (warmer->request.kind != WS_MESSAGE_COPY)
    ws_machine_touch_page(machine, &warmer->request, warmer->counters);
  ws_post(ws_l2_untimed_requests(machine->l2[ws_place_of(&machine->map, line).group]), &warmer->request);
  if (++warmer->gathered == REQUESTS_IN_A_BATCH)
    serve_batch(warmer);
}

static void visit_range(uint64_t address, uint64_t bytes, WsLineVisitor *visit, void *data) {
  while (bytes) {
    unsigned offset = address % WS_LINE_BYTES;
    unsigned inside = MIN(bytes, WS_LINE_BYTES - offset);
    visit(address - offset, ws_sectors_of(offset, inside), data);
    address += inside;
    bytes -= inside;
  }
}

static void visit_lanes(const WsKernel *kernel, const WsRecord *record, WsLineVisitor *visit, void *data) {
  const WsAccess *access = (const WsAccess *)record->payload;
  if (ws_access_space(access) != WS_SPACE_GLOBAL)
    return;
  unsigned width = ws_lane_bytes(&kernel->instructions[record->index]);
  if (record->mask == WS_ALL_LANES && ws_access_form(access) == WS_FORM_STRIDE &&
      access->parameter <= width) {
    visit_range(ws_address_get(access->base), (WS_LANES - 1) * access->parameter + width, visit, data);
    return;
  }
  uint64_t addresses[WS_LANES];
  WsFootprint footprint;
  ws_access_expand(access, record->mask, kernel->patterns, addresses);
  ws_coalesce(addresses, record->mask, width, &footprint);
  for (unsigned i = 0; i < footprint.count; i++)
    visit(footprint.lines[i], footprint.sectors[i], data);
}

static void visit_box(const WsTransferBox *box, WsLineVisitor *visit, void *data) {
  for (uint32_t row = 0; box->row_bytes && row < box->rows; row++)
    visit_range(ws_address_get(box->base) + row * ws_address_get(box->pitch), box->row_bytes, visit, data);
}

static void visit_boxes(const WsRecord *record, WsLineVisitor *visit, void *data) {
  uint32_t count;
  const WsTransferBox *boxes = ws_transfer_boxes(record->payload, record->payload_words, &count);
  for (uint32_t i = 0; i < count && ws_boxes_are_plausible(boxes, count); i++)
    visit_box(&boxes[i], visit, data);
}

void ws_record_lines(const WsKernel *kernel, const WsRecord *record, WsLineVisitor *visit, void *data) {
  switch (record->payload ? kernel->instructions[record->index].op : WS_OP_NOP) {
  case WS_OP_LOAD:
  case WS_OP_STORE:
  case WS_OP_ATOMIC:
  case WS_OP_ASYNC_COPY: visit_lanes(kernel, record, visit, data); break;
  case WS_OP_TMA_LOAD:
  case WS_OP_TMA_STORE:
  case WS_OP_TMA_REDUCE:
  case WS_OP_TMA_PREFETCH: visit_boxes(record, visit, data); break;
  default: break;
  }
}

static void visit_record(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                         void *data) {
  Warmer *warmer = data;
  if (!record->payload)
    return;
  ws_describe_request(&warmer->request, &kernel->instructions[record->index]);
  ws_record_lines(kernel, record, touch, warmer);
}

void ws_warm_l2(WsMachine *machine, const WsKernel *kernel, uint64_t first, uint64_t count,
                WsCounters *counters) {
  Warmer warmer = {.machine = machine, .counters = counters};
  for (uint64_t cta = first; cta < first + count && !machine->error; cta++) {
    /* Once the first wave is over, a CTA goes to whichever SM happens to be free. */
    warmer.request.node = ws_mix_below(cta, machine->gpu->sm.count);
    ws_walk_cta(kernel, cta, visit_record, &warmer, &machine->error);
  }
  serve_batch(&warmer);
}

void ws_warm_l2_by_copy(WsMachine *machine, const WsCommand *copy) {
  WsCounters unreported = {0};
  Warmer warmer = {machine, &unreported, .request = {.kind = WS_MESSAGE_COPY, .value = copy->left_by}};
  uint64_t kept = MIN(copy->bytes, machine->gpu->l2.size);
  visit_range(copy->address + copy->bytes - kept, kept, touch, &warmer);
  serve_batch(&warmer);
}

void ws_warm_l2_by_cut(WsMachine *machine, const WsKernel *kernel, const WsLoopCut *cut, uint64_t cta,
                       WsCounters *counters) {
  Warmer warmer = {machine, counters, .request.node = ws_mix_below(cta, machine->gpu->sm.count)};
  ws_walk_cut_rounds(kernel, cut, cta, visit_record, &warmer);
  serve_batch(&warmer);
}

/* The rows of an input that some CTAs of a wave read over all their steps. */
typedef struct {
  WsGemmTile tile;
  uint32_t rank, input, readers;
  uint32_t gpc; /* of the first reader; the others are taken to be in the next ones */
} Panel;

typedef struct {
  const WsGemmPlan *plan;
  uint64_t first, count; /* CTAs */
  GArray *panels;
  double step_lines, output_lines;
} GemmWave;

static void gemm_wave_clear(GemmWave *wave) {
  g_array_unref(wave->panels);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GemmWave, gemm_wave_clear)

static GemmWave gemm_wave(const WsMachine *machine, const WsGemmPlan *plan, uint64_t first, uint64_t count) {
  GemmWave wave = {plan, first, count, g_array_new(FALSE, FALSE, sizeof(Panel))};
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  for (uint64_t cta = first; cta < first + count; cta++) {
    uint32_t rank = cta % plan->cluster_size;
    Panel panel = {ws_gemm_tile(plan, cta / plan->cluster_size, rank), rank, 0, 0,
                   ws_mix_below(cta, machine->gpc_count)};
    for (; panel.input < plan->input_count; panel.input++) {
      WsTransferBox box = ws_gemm_input_box(plan, panel.input, &panel.tile, rank, 0, 1);
      uint64_t address = ws_address_get(box.base);
      guint number = GPOINTER_TO_UINT(g_hash_table_lookup(seen, &address));
      if (!number) {
        number = g_array_append_val(wave.panels, panel)->len;
        g_hash_table_insert(seen, g_memdup2(&address, sizeof address), GUINT_TO_POINTER(number));
      }
      uint32_t *readers = &g_array_index(wave.panels, Panel, number - 1).readers;
      if (*readers < machine->gpu->l2.partitions) {
        ++*readers;
        wave.step_lines += (double)box.rows * box.row_bytes / WS_LINE_BYTES;
      }
    }
  }
  wave.output_lines = (double)count * plan->cta.m * plan->cta.n * plan->output.bits / 8 / WS_LINE_BYTES;
  return wave;
}

static void read_steps(Warmer *warmer, const GemmWave *wave, uint32_t step, uint32_t end) {
  const WsMachine *machine = warmer->machine;
  const WsGemmPlan *plan = wave->plan;
  /* Whole lines at a time, where a step has shorter rows. */
  uint32_t stride = plan->problem.gather.channels
                        ? 1
                        : MAX(WS_LINE_BYTES * 8 / ws_type_bits(plan->problem.type) / plan->cta.k, 1);
  ws_describe_request(&warmer->request, &(WsInstruction){.op = WS_OP_TMA_LOAD});
  for (step -= step % stride; step < end; step += stride) {
    for (guint i = 0; i < wave->panels->len; i++) {
      const Panel *panel = &g_array_index(wave->panels, Panel, i);
      WsTransferBox box =
          ws_gemm_input_box(plan, panel->input, &panel->tile, panel->rank, step, MIN(stride, end - step));
      for (uint32_t reader = 0; reader < panel->readers; reader++) {
        warmer->request.node = machine->gpcs[(panel->gpc + reader) % machine->gpc_count].first_sm;
        visit_box(&box, touch, warmer);
      }
    }
  }
}

static void write_tiles(Warmer *warmer, const GemmWave *wave) {
  const WsGemmPlan *plan = wave->plan;
  for (uint64_t cta = wave->first; cta < wave->first + wave->count; cta++) {
    WsGemmTile tile = ws_gemm_tile(plan, cta / plan->cluster_size, cta % plan->cluster_size);
    warmer->request.node = ws_mix_below(cta, warmer->machine->gpu->sm.count);
    for (int writes = !plan->reads_source; writes <= 1; writes++) {
      WsTransferBox box = ws_gemm_output_box(plan, writes ? &plan->output : &plan->source, &tile, 0,
                                             plan->cta.m, 0, plan->cta.n);
      ws_describe_request(&warmer->request,
                          &(WsInstruction){.op = writes ? WS_OP_TMA_STORE : WS_OP_TMA_LOAD});
      visit_box(&box, touch, warmer);
    }
  }
}

static double l2_lines(const WsGpu *gpu) {
  return (double)gpu->l2.size / WS_LINE_BYTES;
}

static double most_lines(const WsGpu *gpu) {
  bool lru = g_str_equal(gpu->l2.replacement, "lru") && g_str_equal(gpu->l2.insertion, "mru");
  return (lru ? FILLS_WITH_LRU : FILLS_OTHERWISE) * l2_lines(gpu);
}

void ws_warm_l2_by_lines(WsMachine *machine, const GArray *lines, uint64_t gap, WsCounters *counters) {
  Warmer warmer = {machine, counters};
  uint64_t count = lines->len ? MIN(gap, (uint64_t)(most_lines(machine->gpu) / lines->len)) : 0;
  for (uint64_t cta = gap - count + 1; cta <= gap; cta++) {
    warmer.request.node = ws_mix_below(cta, machine->gpu->sm.count);
    for (guint i = 0; i < lines->len; i++) {
      const WsMovingLine *moving = &g_array_index(lines, WsMovingLine, i);
      uint64_t address = moving->line + (uint64_t)llround(moving->step * (double)cta);
      ws_describe_request(&warmer.request, moving->instruction);
      touch(address - address % WS_LINE_BYTES, moving->sectors, &warmer);
    }
  }
  serve_batch(&warmer);
}

void ws_warm_l2_by_writes(WsMachine *machine, uint64_t sectors, WsCounters *counters) {
  Warmer warmer = {machine, counters, {.kind = WS_MESSAGE_WRITE}};
  for (uint64_t bytes = 0; bytes < sectors * WS_SECTOR_BYTES; bytes += WS_LINE_BYTES) {
    warmer.request.node = ws_mix_below(bytes, machine->gpu->sm.count);
    touch(WS_FILLER_REGION + machine->filler_bytes, WS_ALL_SECTORS, &warmer);
    machine->filler_bytes += WS_LINE_BYTES;
  }
  serve_batch(&warmer);
}

bool ws_warm_l2_by_tiles(WsMachine *machine, const WsGemmPlan *plan, uint64_t first, uint64_t count,
                         uint32_t steps_after, double seconds, WsCounters *counters) {
  uint64_t size = (uint64_t)plan->wave_size * plan->cluster_size, waves = ws_ceil_div(count, size);
  g_auto(GemmWave) usual = gemm_wave(machine, plan, first, MIN(size, count));
  double wave_lines = usual.step_lines * plan->steps + usual.output_lines, most = most_lines(machine->gpu);
  bool whole = (double)count / (double)usual.count * wave_lines <= MAX(most, seconds / SECONDS_PER_LINE);
  /* In waves; a last one that is not full adds little. */
  double passing =
      whole ? (double)waves : (most - usual.step_lines * steps_after) / wave_lines + (count % size > 0);
  Warmer warmer = {machine, counters};
  for (uint64_t number = waves - (uint64_t)CLAMP(ceil(passing), 0, (double)waves); number < waves; number++) {
    g_auto(GemmWave) wave = gemm_wave(machine, plan, first + number * size, MIN(size, count - number * size));
    read_steps(&warmer, &wave, (uint32_t)(MAX((double)(waves - number) - passing, 0) * plan->steps),
               plan->steps);
    write_tiles(&warmer, &wave);
  }
  serve_batch(&warmer);
  return whole;
}

void ws_warm_l2_by_steps(WsMachine *machine, const WsGemmPlan *plan, uint64_t first, uint64_t count,
                         uint32_t steps, WsCounters *counters) {
  g_auto(GemmWave) wave = gemm_wave(machine, plan, first, count);
  Warmer warmer = {machine, counters};
  double most = most_lines(machine->gpu) / MAX(wave.step_lines, 1);
  read_steps(&warmer, &wave, (uint32_t)MAX(steps - most, 0), steps);
  serve_batch(&warmer);
}

void ws_unwarmed_add(WsUnwarmed *unwarmed, const WsGpu *gpu, WsKernel *kernel, double lines, bool runs_next) {
  /* Where a line serves so many instructions, misses hardly show, and walking the kernel takes long. */
  bool missed = runs_next && (double)kernel->warp_instructions < lines * INSTRUCTIONS_THAT_HIDE_A_MISS;
  if (!kernel->cta_count || (lines < UNNOTICED * l2_lines(gpu) && !missed))
    return;
  ws_kernel_unref(unwarmed->kernels[WS_MOST_UNWARMED - 1]);
  for (unsigned i = WS_MOST_UNWARMED - 1; i > 0; i--) {
    unwarmed->kernels[i] = unwarmed->kernels[i - 1];
    unwarmed->lines[i] = unwarmed->lines[i - 1];
  }
  unwarmed->kernels[0] = ws_kernel_ref(kernel);
  unwarmed->lines[0] = lines;
}

void ws_unwarmed_finish(WsUnwarmed *unwarmed, WsMachine *machine) {
  double wanted = L2_FILLS * l2_lines(machine->gpu), room[WS_MOST_UNWARMED];
  unsigned count = 0;
  for (; count < WS_MOST_UNWARMED && unwarmed->kernels[count] && wanted > 0;
       wanted -= unwarmed->lines[count++])
    room[count] = wanted;
  while (count-- > 0) {
    const WsKernel *kernel = unwarmed->kernels[count];
    const WsGemmPlan *plan = ws_gemm_plan_of(kernel);
    uint64_t ctas = (uint64_t)((double)kernel->cta_count * MIN(room[count] / unwarmed->lines[count], 1));
    if (plan)
      ws_warm_l2_by_tiles(machine, plan, 0, plan->items * plan->cluster_size, 0, 0, &(WsCounters){0});
    else
      ws_warm_l2(machine, kernel, kernel->cta_count - ctas, ctas, &(WsCounters){0});
  }
  ws_unwarmed_clear(unwarmed);
}

void ws_unwarmed_clear(WsUnwarmed *unwarmed) {
  for (unsigned i = 0; i < WS_MOST_UNWARMED; i++)
    g_clear_pointer(&unwarmed->kernels[i], ws_kernel_unref);
}
