#include "generators/gemm/generator.h"

#include "base/hash.h"
#include "generators/gemm/cutlass_name.h"
#include "generators/gemm/kernels.h"

#define CHUNK_WORDS 384
/* A masked instruction with its payload, and the header of the rest of its run. */
#define SITE_WORDS (WS_MAX_RECORD_HEADER_WORDS + WS_GEMM_MAX_PAYLOAD_WORDS + 1)
#define COMMON_CODE (-1)

typedef struct {
  WsKernel kernel;
  WsGemmPlan plan;
  WsGemmSample sample; /* no waves and no progress for the whole kernel */
  WsGemmCode code;
  uint64_t clusters;
  bool has_tiles;
  void *data;
  char *name;
} Generator;

typedef struct {
  WsGemmPlace place;
  const WsGemmRole *role; /* NULL for none */
  int section;
  uint32_t site, end;
  bool at_step; /* a step begins, and has yet to be counted */
  uint32_t words[CHUNK_WORDS];
} SiteCursor;

static const WsGemmRole *role_of(const WsGemmCode *code, uint32_t warp) {
  for (const WsGemmRole *role = code->roles; role < code->roles + code->role_count; role++)
    if (warp >= role->first_warp && warp < role->first_warp + role->warps)
      return role;
  return NULL;
}

static uint32_t whole_tiles(const Generator *generator, uint64_t cluster) {
  const WsGemmSample *sample = &generator->sample;
  uint64_t items = generator->plan.whole_items;
  if (!sample->wave_count)
    return (uint32_t)ws_ceil_div(items - MIN(cluster, items), generator->clusters);
  return sample->wave_count -
         (cluster + sample->waves[sample->wave_count - 1] * generator->clusters >= items);
}

static void *open_cta(const WsKernel *kernel, uint64_t cta, GError **error G_GNUC_UNUSED) {
  const Generator *generator = (const Generator *)kernel;
  const WsGemmCode *code = &generator->code;
  uint32_t warps = ws_launch_warps(&kernel->launch), size = (uint32_t)ws_dim3_volume(kernel->launch.cluster);
  uint64_t cluster = cta / size;
  uint32_t tiles = generator->has_tiles
                       ? whole_tiles(generator, cluster) + ws_stream_k_segments(&generator->plan, cluster)
                       : 0;
  SiteCursor *cursors = g_new(SiteCursor, warps);
  for (uint32_t warp = 0; warp < warps; warp++) {
    SiteCursor *cursor = &cursors[warp];
    cursor->place = (WsGemmPlace){.plan = &generator->plan,
                                  .warp = warp,
                                  .rank = (uint32_t)(cta % size),
                                  .cta = cta,
                                  .tile_count = tiles,
                                  .data = generator->data};
    cursor->role = role_of(code, warp);
    cursor->section = COMMON_CODE;
    cursor->site = 0;
    cursor->at_step = false;
    cursor->end = code->roles[0].starts[0];
  }
  return cursors;
}

/* Returns the section that the warp goes on with. */
static WsGemmSection begin_tile(const Generator *generator, WsGemmPlace *place, uint32_t number) {
  const WsGemmPlan *plan = &generator->plan;
  place->tile_number = MIN(number, place->tile_count);
  place->step = 0;
  if (!place->tile_count)
    return WS_SECTION_FINISH;
  const WsGemmSample *sample = &generator->sample;
  uint64_t cluster = place->cta / plan->cluster_size;
  uint32_t whole = whole_tiles(generator, cluster);
  place->steps_before = (uint64_t)MIN(place->tile_number, whole) * sample->steps;
  if (number < whole) {
    place->tile = ws_gemm_tile(
        plan, cluster + (sample->wave_count ? sample->waves[number] : number) * generator->clusters,
        place->rank);
    place->tile.first_step = plan->steps - sample->steps;
    place->steps = sample->steps;
  } else if (plan->shared_steps) {
    ws_stream_k_segment(plan, cluster, place->tile_number - whole, place);
  }
  return number < place->tile_count ? WS_SECTION_TILE_BEGIN : WS_SECTION_FINISH;
}

static bool next_section(const Generator *generator, SiteCursor *cursor) {
  const WsGemmRole *role = cursor->role;
  WsGemmPlace *place = &cursor->place;
  if (!role || cursor->section == WS_SECTION_FINISH)
    return false;
  bool has_steps = role->starts[WS_SECTION_STEP] < role->starts[WS_SECTION_TILE_END];
  if (cursor->section == WS_SECTION_SETUP)
    cursor->section =
        begin_tile(generator, place, (place->warp - role->first_warp) * role->consumers / role->warps);
  else if (cursor->section == WS_SECTION_TILE_END)
    cursor->section = begin_tile(generator, place, place->tile_number + role->consumers);
  else if (cursor->section == WS_SECTION_STEP && has_steps && place->step + 1 < place->steps)
    place->step++;
  else
    cursor->section++;
  cursor->site = role->starts[cursor->section];
  cursor->end = role->starts[cursor->section + 1];
  cursor->at_step = cursor->section == WS_SECTION_STEP && generator->sample.progress &&
                    place->warp == generator->code.load_warp &&
                    place->tile_number < whole_tiles(generator, place->cta / generator->plan.cluster_size);
  return true;
}

static uint32_t *write_site(const WsGemmPlace *place, const WsGemmSite *site, uint32_t *out) {
  uint32_t payload[WS_GEMM_MAX_PAYLOAD_WORDS];
  WsGemmIssue issue = {WS_ALL_LANES, 0, payload};
  if (site->action.fill)
    site->action.fill(place, &site->action, &issue);
  /* A mask is for the first instruction alone. */
  uint32_t count = issue.mask == WS_ALL_LANES ? site->count : 1;
  out = ws_record_write(out,
                        &(WsRecord){site->index, count, issue.mask, issue.mask ? issue.words : 0, payload});
  return count == site->count
             ? out
             : ws_record_write(out, &(WsRecord){site->index + 1, site->count - 1, WS_ALL_LANES});
}

/* A multistage kernel's last steps have nothing left to load, and may go faster. */
static void count_step(const Generator *generator, const WsGemmPlace *place) {
  uint32_t idle = ws_gemm_is_persistent(place->plan) ? 0 : place->plan->design.stages - 1;
  ws_loop_progress_add(generator->sample.progress, place->step, place->steps - MIN(idle, place->steps - 1));
}

static gboolean next_chunk(const WsKernel *kernel, void *cta, uint32_t warp, WsChunk *chunk,
                           GError **error G_GNUC_UNUSED) {
  const Generator *generator = (const Generator *)kernel;
  SiteCursor *cursor = (SiteCursor *)cta + warp;
  uint32_t *out = cursor->words;
  while (out + SITE_WORDS <= cursor->words + CHUNK_WORDS) {
    /* A step is counted when the warp gets to it, so it starts a chunk. */
    if (cursor->at_step && out > cursor->words)
      break;
    if (cursor->at_step)
      count_step(generator, &cursor->place);
    cursor->at_step = false;
    if (cursor->site == cursor->end) {
      if (!next_section(generator, cursor))
        break;
      continue;
    }
    const WsGemmSite *site = &g_array_index(generator->code.sites, WsGemmSite, cursor->site++);
    if ((!site->condition || site->condition(&cursor->place)) && cursor->place.peers >= site->least_peers)
      out = write_site(&cursor->place, site, out);
  }
  *chunk = (WsChunk){cursor->words, (size_t)(out - cursor->words)};
  return TRUE;
}

static void close_cta(const WsKernel *kernel G_GNUC_UNUSED, void *cta) {
  g_free(cta);
}

static void free_generator(WsKernel *kernel) {
  Generator *generator = (Generator *)kernel;
  ws_code_clear(&generator->code);
  g_free((void *)kernel->launch.range);
  g_free((void *)kernel->awaited);
  g_free(generator->data);
  g_free(generator->name);
  g_free(generator);
}

static const WsKernelOps ops = {open_cta, next_chunk, close_cta, free_generator};

static Generator *new_generator(const WsGemmPlan *plan, char *name) {
  Generator *generator = g_new(Generator, 1);
  *generator = (Generator){.kernel.ops = &ops, .plan = *plan, .sample.steps = plan->steps, .name = name};
  g_atomic_ref_count_init(&generator->kernel.references);
  ws_code_init(&generator->code, &generator->plan);
  return generator;
}

static WsKernel *finish(Generator *generator, uint32_t id, WsCtaNeeds needs, WsGemmShape cluster) {
  WsKernel *kernel = &generator->kernel;
  const WsGemmCode *code = &generator->code;
  kernel->launch = (WsLaunch){.name = generator->name,
                              .id = id,
                              .arch = generator->plan.arch,
                              .grid = {(uint32_t)generator->clusters * cluster.m, cluster.n, 1},
                              .block = {needs.threads, 1, 1},
                              .cluster = {cluster.m, cluster.n, 1},
                              .registers = needs.registers,
                              .shared_bytes = needs.shared_bytes};
  kernel->cta_count = ws_dim3_volume(kernel->launch.grid);
  kernel->instructions = (const WsInstruction *)(void *)code->instructions->data;
  kernel->instruction_count = code->instructions->len;
  kernel->patterns = (const WsLanePattern *)(void *)code->patterns->data;
  kernel->pattern_count = code->patterns->len;
  kernel->code_hash = ws_hash_bytes(id, generator->name, strlen(generator->name));
  return kernel;
}

static void await_peers(Generator *generator) {
  WsKernel *kernel = &generator->kernel;
  uint64_t *flags = g_new(uint64_t, kernel->cta_count);
  for (uint64_t cta = 0; cta < kernel->cta_count; cta++)
    flags[cta] = ws_stream_k_flag(&generator->plan, cta);
  kernel->awaited = flags;
  kernel->awaited_count = (uint32_t)kernel->cta_count;
}

WsKernel *ws_gemm_kernel(const WsGemmPlan *plan, const WsGemmSample *sample) {
  Generator *generator = new_generator(plan, ws_gemm_kernel_name(plan));
  generator->has_tiles = true;
  if (sample)
    generator->sample = *sample;
  generator->clusters = ws_gemm_is_persistent(plan) ? MIN(plan->items, plan->wave_size) : plan->items;
  if (plan->shared_steps)
    generator->clusters =
        plan->whole_items ? plan->wave_size : ws_ceil_div(plan->items * plan->steps, plan->shared_steps);
  if (plan->design.family == WS_FAMILY_TCGEN05)
    ws_write_tcgen05_kernel(&generator->code);
  else if (ws_gemm_is_persistent(plan))
    ws_write_specialised_kernel(&generator->code);
  else
    ws_write_multistage_kernel(&generator->code);
  WsKernel *kernel = finish(generator, 1, plan->needs, plan->cluster);
  if (plan->shared_steps)
    await_peers(generator);
  const uint64_t addresses[] = {plan->inputs[0].base, plan->inputs[1].base, plan->reduced.base};
  kernel->shape_hash = ws_hash_word(ws_gemm_shape_hash(&plan->problem), kernel->code_hash) | 1;
  kernel->content_hash = ws_hash_bytes(kernel->shape_hash, addresses, sizeof addresses) | 1;
  return kernel;
}

WsKernel *ws_plain_kernel(const WsGemmPlan *plan, const char *name,
                          void (*write)(WsGemmCode *code, const void *data), void *data) {
  Generator *generator = new_generator(plan, g_strdup(name));
  generator->clusters = plan->items;
  generator->data = data;
  write(&generator->code, data);
  WsKernel *kernel = finish(generator, 2, plan->needs, (WsGemmShape){1, 1, 1});
  /* No warp branches. */
  kernel->warp_instructions =
      kernel->cta_count * ws_launch_warps(&kernel->launch) * kernel->instruction_count;
  return kernel;
}

const WsGemmPlan *ws_gemm_plan_of(const WsKernel *kernel) {
  const Generator *generator = (const Generator *)kernel;
  return kernel->ops == &ops && generator->has_tiles ? &generator->plan : NULL;
}

static uint32_t section_start(const WsGemmCode *code, const WsGemmRole *role, WsGemmSection section) {
  uint32_t site = role->starts[section];
  return site < code->sites->len ? g_array_index(code->sites, WsGemmSite, site).index
                                 : code->instructions->len;
}

void ws_gemm_main_loop(const WsKernel *kernel, uint32_t *first, uint32_t *end) {
  const WsGemmCode *code = &((const Generator *)kernel)->code;
  *first = section_start(code, &code->roles[code->main_role], WS_SECTION_STEP);
  *end = section_start(code, &code->roles[code->main_role], WS_SECTION_TILE_END);
}

void ws_gemm_instruction_counts(const WsKernel *kernel, double *per_step, double *per_tile) {
  const WsGemmCode *code = &((const Generator *)kernel)->code;
  *per_step = *per_tile = 0;
  for (const WsGemmRole *role = code->roles; role < code->roles + code->role_count; role++) {
    double warps = (double)role->warps / role->consumers;
    uint32_t step =
        section_start(code, role, WS_SECTION_TILE_END) - section_start(code, role, WS_SECTION_STEP);
    uint32_t all = section_start(code, role, WS_SECTION_COUNT) - section_start(code, role, WS_SECTION_SETUP);
    *per_step += warps * step;
    *per_tile += warps * (all - step);
  }
}
