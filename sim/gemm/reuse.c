#include "sim/gemm/reuse.h"

#include "base/hash.h"
#include "mem/cache/cache.h"
#include "mem/l2/policy.h"

#define MODEL_LINES 4096
/* A launch is followed for at least so many waves, and then until it has made so many accesses or panels. */
#define FEWEST_WAVES 9
#define MAX_ACCESSES 400000
#define MAX_PANELS 60000
/* A wave's CTAs go along k together, so its panels are read in this many interleaved parts. */
#define PARTS 16
/* Once this many times L2's size has gone through it, nothing from before is left. */
#define PANEL_FILLS 4
#define LOOP_FILLS 3
#define DIRTY (WS_ALL_SECTORS << 4)
/* Where the lines of the output, of a dirty L2 and of each operand set start. */
#define OUTPUT_LINES (1ULL << 32)
#define FILLER_LINES (2ULL << 32)
#define SET_LINES (1ULL << 34)

typedef struct {
  uint64_t first, count;
} Lines;

typedef struct {
  uint64_t key;
  double share;
} PanelMisses;

typedef struct {
  const WsGpu *gpu;
  const WsGemmPlan *plan;
  WsCache cache;
  WsCounters unreported;
  double line_bytes;        /* of L2 that a line of the model stands for */
  GHashTable *panels;       /* address -> Lines */
  GHashTable *panel_misses; /* PanelMisses, of the last launch */
  double next_line;
  WsL2Policy policy;
  uint32_t insertions;
  uint64_t set_start; /* of this operand set's lines */
  uint64_t accesses, panel_visits, misses, write_backs;
} Model;

WsTransferBox ws_gemm_panel_box(const WsGemmPlan *plan, const WsGemmPanel *panel, uint32_t steps) {
  if (panel->input == plan->input_count)
    return ws_gemm_output_box(plan, &plan->source, &panel->tile, 0, plan->cta.m, 0, plan->cta.n);
  return ws_gemm_input_box(plan, panel->input, &panel->tile, panel->rank, 0, steps);
}

GArray *ws_gemm_wave_panels(const WsGemmPlan *plan, WsGemmSlice slice, uint64_t wave) {
  GArray *panels = g_array_new(FALSE, FALSE, sizeof(WsGemmPanel));
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  for (uint32_t i = 0; i < ws_gemm_slice_items(plan, slice, wave); i++) {
    uint64_t item = ws_gemm_slice_item(plan, slice, wave, i);
    for (uint32_t rank = 0; rank < plan->cluster_size; rank++) {
      WsGemmPanel panel = {ws_gemm_tile(plan, item, rank), rank};
      for (; panel.input < plan->input_count + plan->reads_source; panel.input++) {
        WsTransferBox box = ws_gemm_panel_box(plan, &panel, 1);
        uint64_t address = ws_address_get(box.base);
        if (box.rows && g_hash_table_add(seen, g_memdup2(&address, sizeof address)))
          g_array_append_val(panels, panel);
      }
    }
  }
  return panels;
}

/* With two partitions, a line is in both if SMs of both use it; one SM alone is far from half of its lines.
 */
static double copies_of(const Model *model, uint32_t users) {
  return model->gpu->l2.partitions == 1 ? 1 : users > 2 ? 2 : 1.5;
}

static Lines lines_of(Model *model, const WsGemmPanel *panel, const WsTransferBox *box) {
  const WsGemmPlan *plan = model->plan;
  uint64_t address = ws_address_get(box->base);
  const Lines *known = g_hash_table_lookup(model->panels, &address);
  if (known)
    return *known;
  uint32_t users = panel->input == plan->input_count    ? 1
                   : plan->inputs[panel->input].along_n ? plan->clusters_m
                                                        : plan->clusters_n;
  Lines lines = {(uint64_t)model->next_line};
  model->next_line += (double)box->rows * box->row_bytes * copies_of(model, users) / model->line_bytes;
  lines.count = (uint64_t)model->next_line - lines.first;
  g_hash_table_insert(model->panels, g_memdup2(&address, sizeof address), g_memdup2(&lines, sizeof lines));
  return lines;
}

/* Returns whether it hit. */
static bool touch(Model *model, uint64_t index, bool write) {
  index += model->set_start;
  model->accesses++;
  WsSet *set = ws_cache_set(&model->cache, index);
  WsLine *line =
      ws_cache_find(&model->cache, set, (WsCacheRequest){index * WS_LINE_BYTES, &model->unreported});
  bool hit = line != NULL;
  model->misses += !hit;
  if (!hit && model->policy.bypass == (write ? WS_BYPASS_WRITES : WS_BYPASS_READS))
    return false;
  if (!hit) {
    uint64_t evicted = 0;
    bool distant = ws_l2_inserts_distant(model->policy, &model->insertions);
    line = ws_cache_insert(&model->cache, set, (WsCacheRequest){index * WS_LINE_BYTES, &model->unreported},
                           distant, &evicted);
    model->write_backs += ws_tag_dirty(evicted) != 0;
  }
  line->tag |= WS_ALL_SECTORS | (write ? DIRTY : 0);
  return hit;
}

static void write_tiles(Model *model, uint64_t wave) {
  const WsGemmPlan *plan = model->plan;
  double bytes = (double)ws_gemm_output_total(plan);
  double lines_per_item = bytes * model->gpu->l2.partitions / model->line_bytes / (double)plan->items;
  uint64_t end = (uint64_t)((double)MIN((wave + 1) * plan->wave_size, plan->items) * lines_per_item);
  /* As in mem/, a write goes to every partition, and is dirty in one. */
  for (uint64_t line = (uint64_t)((double)(wave * plan->wave_size) * lines_per_item); line < end; line++)
    touch(model, OUTPUT_LINES + line, line % model->gpu->l2.partitions == 0);
}

static uint64_t panel_key(const WsGemmPlan *plan, uint64_t wave, const WsGemmPanel *panel) {
  return ws_hash_word(ws_hash_word(1, wave), ws_address_get(ws_gemm_panel_box(plan, panel, 1).base));
}

double ws_gemm_panel_miss_share(const WsGemmReuse *reuse, const WsGemmPlan *plan, uint64_t wave,
                                const WsGemmPanel *panel) {
  const PanelMisses *misses =
      g_hash_table_lookup(reuse->panel_misses, &(uint64_t){panel_key(plan, wave, panel)});
  return misses ? misses->share : 0;
}

/* Sets how many of each panel's lines miss. */
static void read_panels(Model *model, const Lines *lines, unsigned count, uint64_t *misses) {
  for (uint64_t part = 0; part < PARTS; part++)
    for (unsigned i = 0; i < count; i++)
      for (uint64_t line = lines[i].count * part / PARTS; line < lines[i].count * (part + 1) / PARTS; line++)
        misses[i] += !touch(model, lines[i].first + line, false);
}

static WsWaveReuse run_wave(Model *model, uint64_t wave) {
  g_autoptr(GArray) panels = ws_gemm_wave_panels(model->plan, (WsGemmSlice){model->plan->wave_size}, wave);
  g_autofree Lines *lines = g_new0(Lines, panels->len);
  WsWaveReuse reuse = {wave};
  for (unsigned i = 0; i < panels->len; i++) {
    const WsGemmPanel *panel = &g_array_index(panels, WsGemmPanel, i);
    WsTransferBox box = ws_gemm_panel_box(model->plan, panel, model->plan->steps);
    lines[i] = lines_of(model, panel, &box);
    lines[i].count = MIN(lines[i].count, (uint64_t)PANEL_FILLS * MODEL_LINES);
    reuse.bytes += (double)box.rows * box.row_bytes;
  }
  g_autofree uint64_t *misses = g_new0(uint64_t, panels->len);
  read_panels(model, lines, panels->len, misses);
  uint64_t touched = 0, missed = 0;
  for (unsigned i = 0; i < panels->len; i++) {
    touched += lines[i].count;
    missed += misses[i];
    if (!misses[i])
      continue;
    PanelMisses found = {panel_key(model->plan, wave, &g_array_index(panels, WsGemmPanel, i)),
                         (double)misses[i] / (double)lines[i].count};
    g_hash_table_add(model->panel_misses, g_memdup2(&found, sizeof found));
  }
  write_tiles(model, wave);
  model->panel_visits += (uint64_t)model->plan->wave_size * model->plan->cluster_size;
  /* Panels smaller than a line of the model stay in L2 through a loop, and miss in a lone launch. */
  double untouched_share = model->set_start ? 0 : 1;
  reuse.missed = touched ? reuse.bytes * (double)missed / (double)touched : reuse.bytes * untouched_share;
  return reuse;
}

/* Returns whether it got to the last wave. */
static bool run_launch(Model *model, GArray *waves) {
  model->accesses = model->panel_visits = model->misses = model->write_backs = 0;
  g_array_set_size(waves, 0);
  g_hash_table_remove_all(model->panel_misses);
  while (waves->len < ws_gemm_waves(model->plan)) {
    if (waves->len >= FEWEST_WAVES && (model->accesses > MAX_ACCESSES || model->panel_visits > MAX_PANELS))
      return false;
    WsWaveReuse reuse = run_wave(model, waves->len);
    g_array_append_val(waves, reuse);
  }
  return true;
}

/* `operand_sets` is 0 for a lone launch. */
static void run_loop(Model *model, uint32_t operand_sets, GArray *waves) {
  model->set_start = operand_sets ? SET_LINES : 0;
  /* A launch too large to follow to its end leaves nothing of use to the next. */
  if (!run_launch(model, waves) || !operand_sets)
    return;
  for (uint64_t set = 1, lines = 0; set < operand_sets && lines < (uint64_t)LOOP_FILLS * MODEL_LINES; set++) {
    model->set_start = (set + 1) * SET_LINES;
    run_launch(model, waves);
    lines += model->accesses ? model->misses : 1;
  }
  model->set_start = SET_LINES;
  run_launch(model, waves);
}

gboolean ws_gemm_reuse(const WsGemmJob *job, WsGemmReuse *reuse, GError **error) {
  const WsGpu *gpu = job->gpu;
  WsChoices choices;
  if (!ws_choose_mechanisms(gpu, job->options->policies, &choices, error))
    return FALSE;
  uint32_t lines = MODEL_LINES / gpu->l2.ways * gpu->l2.ways;
  g_autoptr(GHashTable) panels = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
  reuse->panel_misses = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  Model model = {.gpu = gpu,
                 .plan = job->plan,
                 .line_bytes = (double)gpu->l2.size / lines,
                 .panels = panels,
                 .panel_misses = reuse->panel_misses,
                 .policy = ws_l2_policy(gpu)};
  WsArena *arena = ws_arena_new();
  ws_cache_init(&model.cache, arena, (uint64_t)lines * WS_LINE_BYTES, gpu->l2.ways,
                &choices.roles[WS_ROLE_L2_REPLACEMENT]);
  reuse->waves = g_array_new(FALSE, FALSE, sizeof(WsWaveReuse));
  for (uint32_t line = 0; job->dirty_l2 && line < lines; line++)
    touch(&model, FILLER_LINES + line, true);
  run_loop(&model, job->options->cache == WS_CACHE_WARM ? job->operand_sets : 0, reuse->waves);
  reuse->dirty_share = model.misses ? (double)model.write_backs / (double)model.misses : 0;
  ws_arena_free(arena);
  return TRUE;
}

void ws_gemm_reuse_clear(WsGemmReuse *reuse) {
  g_clear_pointer(&reuse->waves, g_array_unref);
  g_clear_pointer(&reuse->panel_misses, g_hash_table_unref);
}
