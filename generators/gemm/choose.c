#include "generators/gemm/choose.h"

#include "base/error.h"
#include "generators/gemm/estimate.h"

#define SIMT_DEPTH 8
#define MIN_STEPS_PER_SPLIT 4
#define MAX_SPLIT 256
#define CLEARLY_QUICKER 0.97

typedef struct {
  WsGemmPlan plan;
  double cycles;
  unsigned order;
} Candidate;

typedef struct {
  const WsGpu *gpu;
  const WsGemmRequest *request;
  WsGemmDesign settled; /* the request's design with its family */
  GArray *candidates;
  bool defaults; /* what the request leaves open is not searched */
  GError *first_error;
} Search;

/* Each list ends with 0, and its first entry gives the error when nothing fits. */
static const uint32_t plain_sides[] = {128, 256, 64, 32, 16, 0};
static const uint32_t warp_level_sides[] = {128, 256, 192, 160, 96, 64, 32, 16, 0};
static const uint32_t asynchronous_sides[] = {128, 256, 224, 208, 192, 176, 160, 144, 112,
                                              96,  80,  64,  48,  32,  24,  16,  8,   0};

static bool names_tile(const WsGemmDesign *design) {
  return design->tile.m && design->tile.n;
}

/* More would fit, but the rest of a real kernel needs registers too. */
static uint32_t most_accumulators(const WsGemmPlan *plan) {
  static const uint32_t most[] = {
      [WS_FAMILY_MMA_SYNC] = 128, [WS_FAMILY_WGMMA] = 176, [WS_FAMILY_TCGEN05] = UINT32_MAX};
  return most[plan->design.family] /
         (plan->problem.half_accumulator && plan->design.family != WS_FAMILY_TCGEN05 ? 2 : 1);
}

static bool try_design(Search *search, const WsGemmDesign *design, WsGemmPlan *plan) {
  const WsGemmRequest *request = search->request;
  if (!ws_gemm_plan(search->gpu, &request->problem, design, plan,
                    search->first_error ? NULL : &search->first_error))
    return false;
  if (!request->design.tile.m && !request->design.tile.n && !request->design.warp.m &&
      plan->accumulators > most_accumulators(plan))
    return false;
  /* A named tile stands for a CUTLASS kernel, which keeps CUTLASS's defaults. */
  if (!search->defaults && !request->design.raster && !request->design.swizzle)
    ws_gemm_choose_raster(search->gpu, plan);
  Candidate candidate = {*plan, ws_gemm_estimate(search->gpu, plan, request->operand_sets <= 1).cycles,
                         search->candidates->len};
  g_array_append_val(search->candidates, candidate);
  return true;
}

static void try_splits(Search *search, WsGemmDesign design) {
  WsGemmPlan whole, plan;
  if (!try_design(search, &design, &whole) || design.split_k || design.stream_k || search->defaults)
    return;
  for (design.split_k = 2; design.split_k <= MAX_SPLIT; design.split_k += MAX(design.split_k / 3, 1))
    if (whole.items * design.split_k <= whole.wave_size &&
        whole.steps >= MIN_STEPS_PER_SPLIT * design.split_k &&
        whole.problem.k / design.split_k >= search->request->least_tile.k)
      try_design(search, &design, &plan);
}

static void try_clusters(Search *search, WsGemmDesign design) {
  static const WsGemmShape clusters[] = {{2, 1}, {1, 2}};
  try_splits(search, design);
  if (design.cluster.m || search->defaults || !search->gpu->tma.multicast || design.cta_group == 2 ||
      design.schedule == WS_SCHEDULE_MULTISTAGE)
    return;
  for (size_t i = 0; i < G_N_ELEMENTS(clusters); i++) {
    design.cluster = clusters[i];
    try_splits(search, design);
  }
}

static void try_schedules(Search *search, WsGemmDesign design) {
  bool open = !search->defaults;
  if (design.family == WS_FAMILY_TCGEN05 && !design.cta_group && open) {
    for (design.cta_group = 1; design.cta_group <= 2; design.cta_group++)
      try_clusters(search, design);
    return;
  }
  bool may_alternate = !search->request->design.schedule && design.schedule == WS_SCHEDULE_COOPERATIVE &&
                       design.family != WS_FAMILY_TCGEN05;
  /* CUTLASS's cooperative wgmma kernels have at least 128 rows. */
  bool must_alternate = may_alternate && !open && design.family == WS_FAMILY_WGMMA && design.tile.m == 64;
  if (!must_alternate)
    try_clusters(search, design);
  design.schedule = WS_SCHEDULE_PINGPONG;
  if (must_alternate || (may_alternate && open))
    try_clusters(search, design);
}

/* Rows of 128 bytes, or of 64 where shared memory is scarce. */
static void try_depths(Search *search, WsGemmDesign design) {
  if (design.tile.k) {
    try_schedules(search, design);
    return;
  }
  const WsGemmProblem *problem = &search->request->problem;
  uint32_t deep = problem->simt ? SIMT_DEPTH : 4 * ws_gemm_instruction_depth(problem);
  design.tile.k = deep;
  try_schedules(search, design);
  design.tile.k = deep / 2;
  if ((design.family == WS_FAMILY_MMA_SYNC && !problem->simt) || problem->sparse)
    try_schedules(search, design);
}

/* Libraries grade a tile in one direction only, and for wgmma only beside one or two instructions' rows. */
static bool is_usual(WsFamily family, uint32_t m, uint32_t n) {
  if (family != WS_FAMILY_WGMMA || (m % 64 == 0 && n % 64 == 0))
    return m % 64 == 0 || n % 64 == 0;
  return m == 64 || m == 128 || n == 64 || n == 128;
}

static void try_tiles(Search *search) {
  WsGemmDesign design = search->settled;
  WsType type = search->request->problem.type;
  /* Libraries have finely graded tiles only in their TMA kernels, for the types that matter most. */
  bool graded = (ws_type_bits(type) == 16 || type == WS_TYPE_FP8) && !search->request->problem.sparse &&
                !search->request->problem.gather.channels && design.schedule != WS_SCHEDULE_MULTISTAGE;
  const uint32_t *sides = !graded                               ? plain_sides
                          : design.family == WS_FAMILY_MMA_SYNC ? warp_level_sides
                                                                : asynchronous_sides;
  WsGemmShape least = search->request->least_tile;
  const uint32_t given_m[] = {design.tile.m, 0}, given_n[] = {design.tile.n, 0};
  for (const uint32_t *m = *given_m ? given_m : sides; *m; m++) {
    for (const uint32_t *n = *given_n ? given_n : sides; *n; n++) {
      design.tile.m = *m;
      design.tile.n = *n;
      bool large = *m >= least.m && *n >= least.n;
      if (*given_m || *given_n || (large && is_usual(design.family, *m, *n)))
        try_depths(search, design);
    }
  }
}

static int compare_candidates(gconstpointer a, gconstpointer b) {
  const Candidate *first = a, *second = b;
  if (first->cycles != second->cycles)
    return first->cycles < second->cycles ? -1 : 1;
  return first->order < second->order ? -1 : 1;
}

static bool has_like(const GArray *plans, const WsGemmDesign *design) {
  for (unsigned i = 0; i < plans->len; i++) {
    const WsGemmDesign *other = &g_array_index(plans, WsGemmPlan, i).design;
    if (other->tile.m == design->tile.m && other->tile.n == design->tile.n &&
        other->schedule == design->schedule && other->cta_group == design->cta_group)
      return true;
  }
  return false;
}

static GArray *search_menu(const WsGpu *gpu, const WsGemmRequest *request, bool defaults, unsigned count,
                           GError **error) {
  g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
  Search search = {gpu, request, request->design, candidates, defaults};
  if (!ws_gemm_settle_family(gpu, &request->problem, &search.settled, error))
    return NULL;
  try_tiles(&search);
  if (!candidates->len) {
    if (!search.first_error)
      search.first_error = g_error_new(WS_ERROR, WS_ERROR_INPUT,
                                       "no usual tile goes with these choices; name one with --tile");
    g_propagate_error(error, search.first_error);
    return NULL;
  }
  g_clear_error(&search.first_error);
  g_array_sort(candidates, compare_candidates);
  GArray *plans = g_array_new(FALSE, FALSE, sizeof(WsGemmPlan));
  for (unsigned i = 0; i < candidates->len && plans->len < count; i++) {
    const WsGemmPlan *plan = &g_array_index(candidates, Candidate, i).plan;
    if (!has_like(plans, &plan->design))
      g_array_append_val(plans, *plan);
  }
  return plans;
}

/* Keeps as much of the request as it can: first its tile, then only its family. */
static char *choice_that_fits(const WsGpu *gpu, const WsGemmRequest *request) {
  WsGemmDesign asked = request->design;
  if (!ws_gemm_settle_family(gpu, &request->problem, &asked, NULL))
    return NULL;
  const WsGemmDesign looser[] = {{asked.family, asked.schedule, asked.tile}, {asked.family}};
  for (size_t i = 0; i < G_N_ELEMENTS(looser); i++) {
    WsGemmRequest other = {request->problem, looser[i]};
    g_autoptr(GArray) plans = search_menu(gpu, &other, names_tile(&other.design), 1, NULL);
    if (plans)
      return ws_gemm_design_flags(&g_array_index(plans, WsGemmPlan, 0));
  }
  return NULL;
}

GArray *ws_gemm_candidates(const WsGpu *gpu, const WsGemmRequest *request, unsigned count, GError **error) {
  WsGemmRequest settled = *request;
  settled.problem = ws_gemm_settle_problem(gpu, request->problem);
  request = &settled;
  if (!ws_gemm_check_problem(gpu, &request->problem, error))
    return NULL;
  g_autoptr(GError) fault = NULL;
  GArray *plans = search_menu(gpu, request, names_tile(&request->design), count, &fault);
  if (plans)
    return plans;
  g_autofree char *flags = choice_that_fits(gpu, request);
  g_set_error(error, WS_ERROR, fault->code, "%s%s%s", fault->message, flags ? ". This fits: " : "",
              flags ? flags : "");
  return NULL;
}

char *ws_gemm_better_than_defaults(const WsGpu *gpu, const WsGemmRequest *request, const WsGemmPlan *plan) {
  WsGemmRequest settled = *request;
  settled.problem = plan->problem;
  g_autoptr(GArray) plans = names_tile(&request->design) ? search_menu(gpu, &settled, false, 1, NULL) : NULL;
  const WsGemmPlan *best = plans ? &g_array_index(plans, WsGemmPlan, 0) : NULL;
  bool warm = request->operand_sets <= 1;
  if (!best ||
      ws_gemm_estimate(gpu, best, warm).cycles > CLEARLY_QUICKER * ws_gemm_estimate(gpu, plan, warm).cycles)
    return NULL;
  return ws_gemm_design_flags(best);
}

char *ws_gemm_design_flags(const WsGemmPlan *plan) {
  const WsGemmDesign *design = &plan->design;
  GString *text = g_string_new(NULL);
  if (plan->problem.simt)
    g_string_append(text, "--simt");
  else
    g_string_append_printf(text, "--family %s", ws_family_names[design->family]);
  g_string_append_printf(text, " --tile %ux%ux%u --stages %u", design->tile.m, design->tile.n, design->tile.k,
                         design->stages);
  if (design->family == WS_FAMILY_MMA_SYNC)
    g_string_append_printf(text, " --warp-tile %ux%u", design->warp.m, design->warp.n);
  if (design->family == WS_FAMILY_TCGEN05)
    g_string_append_printf(text, " --cta-group %u", design->cta_group);
  else if (ws_gemm_is_persistent(plan) || plan->arch >= 120)
    g_string_append_printf(text, " --schedule %s", ws_gemm_schedule_names[design->schedule]);
  if (plan->cluster_size > 1)
    g_string_append_printf(text, " --cluster %ux%u", design->cluster.m, design->cluster.n);
  if (design->stream_k)
    g_string_append(text, " --stream-k");
  if (design->split_k > 1)
    g_string_append_printf(text, " --split-k %u", design->split_k);
  if (plan->clusters_m > 1 && plan->clusters_n > 1)
    g_string_append_printf(text, " --raster %s --swizzle %u", ws_gemm_raster_names[design->raster],
                           design->swizzle);
  return g_string_free(text, FALSE);
}
