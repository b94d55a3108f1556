#include "generators/gemm/generator.h"

#include "base/hash.h"
#include "generators/gemm/cutlass_name.h"
#include "generators/gemm/kernels.h"

#define CHUNK_WORDS 384
/* A masked instruction with its payload, and the header of the rest of its run. */
#define SITE_WORDS (WS_MAX_RECORD_HEADER_WORDS + WS_GEMM_MAX_PAYLOAD_WORDS + 1)
#define COMMON_CODE (-1)
#define REDUCTION_REGISTERS 64

typedef struct {
  WsKernel kernel;
  WsGemmPlan plan;
  WsGemmSample sample; /* no waves for the whole kernel */
  WsGemmCode code;
  uint64_t items, clusters;
  char *name;
} Generator;

typedef struct {
  WsGemmPlace place;
  const WsGemmRole *role; /* NULL for none */
  int section;
  uint32_t site, end;
  uint32_t words[CHUNK_WORDS];
} SiteCursor;

static const WsGemmRole *role_of(const WsGemmCode *code, uint32_t warp) {
  for (const WsGemmRole *role = code->roles; role < code->roles + code->role_count; role++)
    if (warp >= role->first_warp && warp < role->first_warp + role->warps)
      return role;
  return NULL;
}

static void *open_cta(const WsKernel *kernel, uint64_t cta, GError **error G_GNUC_UNUSED) {
  const Generator *generator = (const Generator *)kernel;
  const WsGemmCode *code = &generator->code;
  uint32_t warps = ws_launch_warps(&kernel->launch), size = (uint32_t)ws_dim3_volume(kernel->launch.cluster);
  uint64_t cluster = cta / size;
  SiteCursor *cursors = g_new(SiteCursor, warps);
  for (uint32_t warp = 0; warp < warps; warp++) {
    SiteCursor *cursor = &cursors[warp];
    cursor->place = (WsGemmPlace){.plan = &generator->plan,
                                  .warp = warp,
                                  .rank = (uint32_t)(cta % size),
                                  .cta = cta,
                                  .tile_count = (uint32_t)ws_ceil_div(
                                      generator->items - MIN(cluster, generator->items), generator->clusters),
                                  .steps = generator->sample.steps};
    cursor->role = role_of(code, warp);
    cursor->section = COMMON_CODE;
    cursor->site = 0;
    cursor->end = code->roles[0].starts[0];
  }
  return cursors;
}

/* Returns the section that the warp goes on with. */
static WsGemmSection begin_tile(const Generator *generator, WsGemmPlace *place, uint32_t number) {
  const WsGemmPlan *plan = &generator->plan;
  place->tile_number = MIN(number, place->tile_count);
  place->step = 0;
  if (number >= place->tile_count)
    return WS_SECTION_FINISH;
  uint64_t item = place->cta / plan->cluster_size + number * generator->clusters, offset = 0;
  if (generator->sample.wave_count) {
    WsGemmSlice slice = generator->sample.slice;
    uint32_t index = (uint32_t)(item / slice.width);
    item = ws_gemm_slice_item(plan, slice, generator->sample.waves[index], item % slice.width);
    offset = ws_gemm_copy_offset(plan, index);
  }
  place->tile = ws_gemm_tile(plan, item, place->rank);
  place->tile.offset = offset;
  return WS_SECTION_TILE_BEGIN;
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

static gboolean next_chunk(const WsKernel *kernel, void *cta, uint32_t warp, WsChunk *chunk,
                           GError **error G_GNUC_UNUSED) {
  const Generator *generator = (const Generator *)kernel;
  SiteCursor *cursor = (SiteCursor *)cta + warp;
  uint32_t *out = cursor->words;
  while (out + SITE_WORDS <= cursor->words + CHUNK_WORDS) {
    if (cursor->site == cursor->end) {
      if (!next_section(generator, cursor))
        break;
      continue;
    }
    const WsGemmSite *site = &g_array_index(generator->code.sites, WsGemmSite, cursor->site++);
    if (!site->condition || site->condition(&cursor->place))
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
  g_free(generator->name);
  g_free(generator);
}

static Generator *new_generator(const WsGemmPlan *plan, char *name) {
  static const WsKernelOps ops = {open_cta, next_chunk, close_cta, free_generator};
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

WsKernel *ws_gemm_kernel(const WsGemmPlan *plan, const WsGemmSample *sample) {
  Generator *generator = new_generator(plan, ws_gemm_kernel_name(plan));
  generator->items = plan->items;
  if (sample) {
    generator->sample = *sample;
    generator->items = (uint64_t)(sample->wave_count - 1) * sample->slice.width +
                       ws_gemm_slice_items(plan, sample->slice, sample->waves[sample->wave_count - 1]);
  }
  uint32_t resident = sample ? sample->slice.width : plan->wave_size;
  generator->clusters = ws_gemm_is_persistent(plan) ? MIN(generator->items, resident) : generator->items;
  if (plan->design.family == WS_FAMILY_TCGEN05)
    ws_write_tcgen05_kernel(&generator->code);
  else if (ws_gemm_is_persistent(plan))
    ws_write_specialised_kernel(&generator->code);
  else
    ws_write_multistage_kernel(&generator->code);
  return finish(generator, 1, plan->needs, plan->cluster);
}

WsKernel *ws_gemm_reduction_kernel(const WsGemmPlan *plan, uint64_t most_ctas) {
  Generator *generator = new_generator(plan, g_strdup("cutlass_reduce_split_k"));
  /* It has no tiles: all its work is in its set-up section. */
  uint64_t ctas = ws_write_reduction_kernel(&generator->code);
  generator->clusters = MIN(ctas, most_ctas);
  return finish(generator, 2, (WsCtaNeeds){WS_GEMM_REDUCTION_THREADS, REDUCTION_REGISTERS},
                (WsGemmShape){1, 1, 1});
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
