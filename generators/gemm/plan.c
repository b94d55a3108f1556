#include "generators/gemm/plan.h"

#include "base/error.h"
#include "generators/gemm/resources.h"

#include <math.h>

#define FIRST_ADDRESS 0x7f0000000000ULL
#define ALLOCATION_BYTES (2U << 20)
#define MAX_TILE_EXTENT 2048
#define MAX_ITEMS (1U << 27)
#define MAX_SPLITS 1024
#define TMA_ALIGNMENT 16
/* Stream-K gives a cluster at least so many steps, and a tile at most so many peers. */
#define FEWEST_SHARED_STEPS 4
#define MOST_PEERS 8

static WsGemmShape exchanged(WsGemmShape shape, bool exchange) {
  return exchange ? (WsGemmShape){shape.n, shape.m, shape.k} : shape;
}

/* CUTLASS 2 writes a column-major D as its transpose. The asynchronous families have fixed heights but any
 * width, so a tile that is odd in m runs on its side. */
static void orient(const WsGpu *gpu, WsGemmPlan *plan) {
  WsGemmDesign *design = &plan->design;
  bool sideways = design->family != WS_FAMILY_MMA_SYNC && !plan->problem.sparse && design->tile.m % 64 &&
                  design->tile.m % 8 == 0 && design->tile.n % 64 == 0;
  plan->transposed =
      sideways || (!ws_gemm_is_persistent(plan) && plan->problem.d_column_major && !plan->problem.sparse);
  plan->m = plan->transposed ? plan->problem.n : plan->problem.m;
  plan->n = plan->transposed ? plan->problem.m : plan->problem.n;
  plan->cta = exchanged(design->tile, sideways);
  if (!design->cta_group)
    design->cta_group = design->family == WS_FAMILY_TCGEN05 && plan->cta.m > gpu->tmem.lanes ? 2 : 1;
  plan->cta.m = (uint32_t)ws_ceil_div(plan->cta.m, design->cta_group);
  if (!design->cluster.m || !design->cluster.n)
    design->cluster = exchanged((WsGemmShape){design->cta_group, 1, 1}, sideways);
  plan->cluster = exchanged(design->cluster, sideways);
  plan->instruction = design->instruction;
}

static gboolean check_tile(const WsGemmPlan *plan, GError **error) {
  WsGemmShape tile = plan->design.tile;
  if (MIN(tile.m, tile.n) < 8 || MAX(MAX(tile.m, tile.n), tile.k) > MAX_TILE_EXTENT || tile.m % 8)
    return ws_fail(error, WS_ERROR_INPUT,
                   "a tile's sides are multiples of 8 up to %d, as far as shared memory and registers or "
                   "TMEM allow, not %ux%ux%u",
                   MAX_TILE_EXTENT, tile.m, tile.n, tile.k);
  if (!tile.k || tile.k % plan->instruction.k)
    return ws_fail(error, WS_ERROR_INPUT,
                   "the tile's depth must be a multiple of the instruction's (%u), not %u",
                   plan->instruction.k, tile.k);
  return TRUE;
}

static gboolean check_cluster(const WsGpu *gpu, WsGemmPlan *plan, GError **error) {
  uint64_t size = (uint64_t)plan->cluster.m * plan->cluster.n;
  if (size > gpu->gpc.max_cluster)
    return ws_fail(error, WS_ERROR_INPUT, "a cluster on %s has at most %u CTA%s (gpc.max_cluster), not %ux%u",
                   gpu->name, gpu->gpc.max_cluster, gpu->gpc.max_cluster > 1 ? "s" : "",
                   plan->design.cluster.m, plan->design.cluster.n);
  if (size > 1 && !ws_gemm_is_persistent(plan))
    return ws_fail(error, WS_ERROR_INPUT, "multistage kernels have no clusters");
  if (plan->cluster.m % plan->design.cta_group)
    return ws_fail(error, WS_ERROR_INPUT,
                   "a CTA pair lies along m, so the cluster must be 2x1 or a multiple of it");
  if (size > plan->design.cta_group && !gpu->tma.multicast)
    return ws_fail(error, WS_ERROR_UNSUPPORTED,
                   "the TMA of %s has no multicast (tma.multicast), which a GEMM's clusters are for",
                   gpu->name);
  plan->cluster_size = (uint32_t)size;
  return TRUE;
}

static gboolean settle_alignment(WsGemmPlan *plan, GError **error) {
  uint32_t bits = ws_type_bits(plan->problem.type), natural = ws_gemm_natural_alignment(&plan->problem);
  uint32_t *alignment = &plan->design.alignment;
  if (ws_gemm_is_persistent(plan) || !*alignment)
    *alignment = (ws_gemm_is_persistent(plan) ? TMA_ALIGNMENT : natural) * 8 / bits;
  if (*alignment & (*alignment - 1))
    return ws_fail(error, WS_ERROR_INPUT, "the alignment is a power of two of elements, not %u", *alignment);
  plan->access_bytes = (uint32_t)CLAMP((uint64_t)*alignment * bits / 8, 1, 16);
  plan->padded = plan->access_bytes > natural;
  /* cp.async came with sm_80, moves at least 4 bytes, and needs a third stage to be of use. */
  plan->through_registers =
      !ws_gemm_is_persistent(plan) &&
      (plan->arch < 80 || plan->design.stages == 2 || (plan->access_bytes < 4 && !plan->design.stages));
  if (!ws_gemm_is_persistent(plan) && plan->design.stages > 2 &&
      (plan->through_registers || plan->access_bytes < 4))
    return ws_fail(
        error, WS_ERROR_INPUT,
        "more than 2 stages need cp.async: sm_80 or later, and rows aligned to 4 bytes; use --stages 2");
  return TRUE;
}

static WsGemmMatrix allocate(const WsGemmPlan *plan, WsGemmMatrix matrix, uint32_t alignment, uint64_t slabs,
                             uint64_t *next_address) {
  matrix.tile_bytes = (uint32_t)ceil(matrix.tile_rows * plan->cta.k * matrix.bits / 8);
  if (matrix.layout == WS_LAYOUT_PACKED) {
    matrix.tile_bytes =
        (uint32_t)ws_ceil_div(matrix.tile_bytes, WS_GEMM_PACKED_ROW_BYTES) * WS_GEMM_PACKED_ROW_BYTES;
    matrix.pitch = ws_ceil_div(matrix.columns, plan->cta.k) * matrix.tile_bytes;
    matrix.slab_bytes = ws_ceil_div(matrix.rows, matrix.tile_rows) * matrix.pitch;
  } else {
    bool k_major = matrix.layout == WS_LAYOUT_K_MAJOR;
    uint64_t bytes = (uint64_t)ceil((k_major ? matrix.columns : matrix.rows) * matrix.bits / 8);
    matrix.pitch = ws_ceil_div(bytes, alignment) * alignment;
    matrix.slab_bytes = (k_major ? matrix.rows : matrix.columns) * matrix.pitch;
  }
  matrix.base = *next_address;
  matrix.slab_stride = matrix.slab_bytes;
  *next_address += ws_ceil_div(matrix.slab_bytes * slabs, ALLOCATION_BYTES) * ALLOCATION_BYTES;
  return matrix;
}

/* A stride may be negative, and then wraps round as addresses do. */
static uint64_t stride_bytes(uint64_t elements, double bits) {
  return (uint64_t)(int64_t)CLAMP((double)(int64_t)elements * bits / 8, -0x1p48, 0x1p48);
}

/* Moves the matrix to where the caller has it. */
static void relocate(WsGemmMatrix *matrix, WsGemmOperand operand) {
  if (!operand.address)
    return;
  matrix->base = operand.address;
  if (matrix->layout == WS_LAYOUT_PACKED)
    return;
  matrix->slab_stride = stride_bytes(operand.batch_stride, matrix->bits);
  if (operand.leading)
    matrix->pitch = stride_bytes(operand.leading, matrix->bits);
}

static void add_input(WsGemmPlan *plan, bool along_n, WsGemmLayout layout, double bits,
                      uint64_t *next_address) {
  WsGemmMatrix matrix = {.rows = along_n ? plan->n : plan->m,
                         .columns = plan->problem.k,
                         .tile_rows = along_n ? plan->cta.n / plan->design.cta_group : plan->cta.m,
                         .bits = bits,
                         .layout = layout,
                         .along_n = along_n};
  matrix = allocate(plan, matrix, plan->access_bytes, plan->problem.batch, next_address);
  const WsGemmProblem *problem = &plan->problem;
  const WsGemmGather *gather = &problem->gather;
  bool is_b = along_n != plan->transposed, packed = layout == WS_LAYOUT_PACKED;
  relocate(&matrix, packed ? (WsGemmOperand){problem->scales[is_b]} : is_b ? problem->b : problem->a);
  matrix.gathered = gather->channels && gather->of_b == is_b && !packed;
  if (matrix.gathered) {
    /* Its rows are the mean distance apart that the positions have in the image, made odd so that the taps
     * reach every pixel. */
    uint64_t pixels = gather->height * gather->width;
    matrix.slab_bytes = (uint64_t)((double)(gather->images * pixels * gather->channels) * bits / 8);
    matrix.pitch *= pixels / (gather->grid_height * gather->grid_width) | 1;
  }
  plan->inputs[plan->input_count++] = matrix;
  plan->stage_bytes += matrix.tile_bytes;
}

static void place_inputs(WsGemmPlan *plan, uint64_t *next_address) {
  const WsGemmProblem *problem = &plan->problem;
  double bits = ws_type_bits(problem->type);
  bool a_across = plan->transposed ? problem->b_row_major : problem->a_column_major;
  bool b_across = plan->transposed ? problem->a_column_major : problem->b_row_major;
  add_input(plan, false, a_across ? WS_LAYOUT_MN_MAJOR : WS_LAYOUT_K_MAJOR, problem->sparse ? bits / 2 : bits,
            next_address);
  add_input(plan, true, b_across ? WS_LAYOUT_MN_MAJOR : WS_LAYOUT_K_MAJOR, bits, next_address);
  /* A byte scales 16 nvfp4 or 32 mxfp8 values; four bits place two nonzeros. */
  double scale_bits = problem->type == WS_TYPE_FP4 ? 0.5 : problem->type == WS_TYPE_MXFP8 ? 0.25 : 0;
  double metadata_bits = !problem->sparse ? 0 : bits == 32 ? 2 : bits == 4 ? 0.5 : 1;
  if (scale_bits + metadata_bits > 0)
    add_input(plan, false, WS_LAYOUT_PACKED, scale_bits + metadata_bits, next_address);
  if (scale_bits > 0)
    add_input(plan, true, WS_LAYOUT_PACKED, scale_bits, next_address);
}

static void place_outputs(WsGemmPlan *plan, uint64_t *next_address) {
  const WsGemmProblem *problem = &plan->problem;
  bool persistent = ws_gemm_is_persistent(plan), split = plan->design.split_k > 1;
  uint32_t bytes = ws_gemm_output_bytes(problem->output), alignment = persistent ? TMA_ALIGNMENT : bytes;
  bool across = persistent && problem->d_column_major != plan->transposed;
  WsGemmMatrix matrix = {.rows = plan->m,
                         .columns = plan->n,
                         .tile_rows = plan->cta.m,
                         .bits = 8.0 * bytes,
                         .layout = across ? WS_LAYOUT_MN_MAJOR : WS_LAYOUT_K_MAJOR};
  plan->padded |= (across ? plan->m : plan->n) * bytes % alignment != 0;
  plan->reduced = allocate(plan, matrix, alignment, problem->batch, next_address);
  plan->source = allocate(plan, matrix, alignment, problem->batch, next_address);
  relocate(&plan->reduced, problem->d);
  relocate(&plan->source, problem->c);
  plan->output = plan->reduced;
  plan->reads_source = problem->reads_c && !split;
  matrix.bits = 32 * ws_gemm_words(problem);
  *next_address = problem->workspace ? problem->workspace : *next_address;
  plan->workspace = *next_address;
  if (split)
    plan->output =
        allocate(plan, matrix, TMA_ALIGNMENT, (uint64_t)problem->batch * plan->design.split_k, next_address);
}

static gboolean divide_work(WsGemmPlan *plan, GError **error) {
  WsGemmDesign *design = &plan->design;
  if (design->stream_k && design->split_k > 1)
    return ws_fail(error, WS_ERROR_INPUT, "choose one of --stream-k and --split-k");
  if (design->split_k > MAX_SPLITS)
    return ws_fail(error, WS_ERROR_INPUT, "k is split at most %d ways, not %u", MAX_SPLITS, design->split_k);
  uint64_t all_steps = ws_ceil_div(plan->problem.k, plan->cta.k);
  plan->steps = (uint32_t)ws_ceil_div(all_steps, MAX(design->split_k, 1));
  design->split_k = (uint32_t)ws_ceil_div(all_steps, plan->steps);
  plan->clusters_m = (uint32_t)ws_ceil_div(plan->m, (uint64_t)plan->cta.m * plan->cluster.m);
  plan->clusters_n = (uint32_t)ws_ceil_div(plan->n, (uint64_t)plan->cta.n * plan->cluster.n);
  double items = (double)plan->clusters_m * plan->clusters_n * plan->problem.batch * design->split_k;
  if (items > MAX_ITEMS)
    return ws_fail(error, WS_ERROR_INPUT, "that makes %.3g tiles, and the limit is %u", items, MAX_ITEMS);
  plan->items = (uint64_t)items;
  if (!design->raster)
    design->raster = !ws_gemm_is_persistent(plan) ||
                             plan->clusters_n * plan->cluster.n > plan->clusters_m * plan->cluster.m
                         ? WS_RASTER_ALONG_M
                         : WS_RASTER_ALONG_N;
  design->swizzle = CLAMP(design->swizzle, 1, WS_GEMM_MAX_EXTENT);
  return TRUE;
}

static gboolean fill_gpu(const WsGpu *gpu, WsGemmPlan *plan, GError **error) {
  WsOccupancy occupancy;
  if (!ws_occupancy(gpu, &plan->needs, &occupancy, error))
    return FALSE;
  plan->ctas_per_sm = ws_gemm_is_persistent(plan) ? 1 : occupancy.ctas;
  plan->wave_size = ws_resident_clusters(gpu, plan->ctas_per_sm, plan->cluster_size);
  return plan->wave_size ||
         ws_fail(error, WS_ERROR_INPUT, "no GPC of %s holds a cluster of %u CTAs (gpc.sizes)", gpu->name,
                 plan->cluster_size);
}

/* The last wave that is not full, and the one before it, are shared out step by step. */
static void share_steps(WsGemmPlan *plan) {
  plan->whole_items = plan->items;
  if (!plan->design.stream_k || plan->items % plan->wave_size == 0)
    return;
  plan->whole_items = (MAX(plan->items / plan->wave_size, 1) - 1) * plan->wave_size;
  uint64_t even = ws_ceil_div((plan->items - plan->whole_items) * plan->steps, plan->wave_size);
  plan->shared_steps =
      (uint32_t)MAX(even, MAX(ws_ceil_div(plan->steps, MOST_PEERS), MIN(FEWEST_SHARED_STEPS, plan->steps)));
}

gboolean ws_gemm_plan(const WsGpu *gpu, const WsGemmProblem *problem, const WsGemmDesign *design,
                      WsGemmPlan *plan, GError **error) {
  *plan = (WsGemmPlan){
      .arch = gpu->gpu.arch, .problem = ws_gemm_settle_problem(gpu, *problem), .design = *design};
  problem = &plan->problem;
  if (!ws_gemm_check_problem(gpu, problem, error) ||
      !ws_gemm_settle_family(gpu, problem, &plan->design, error))
    return FALSE;
  orient(gpu, plan);
  if (!check_tile(plan, error) || !check_cluster(gpu, plan, error) || !settle_alignment(plan, error) ||
      !divide_work(plan, error))
    return FALSE;
  uint64_t next_address = FIRST_ADDRESS;
  place_inputs(plan, &next_address);
  place_outputs(plan, &next_address);
  plan->end_address = next_address;
  if (!ws_gemm_plan_resources(gpu, plan, error) || !fill_gpu(gpu, plan, error))
    return FALSE;
  share_steps(plan);
  return TRUE;
}

void ws_gemm_plan_warnings(const WsGpu *gpu, const WsGemmPlan *plan, WsWarnings *warnings) {
  const WsGemmProblem *problem = &plan->problem;
  if (plan->design.split_k > 1 && ws_gemm_output_total(plan) > gpu->dram.capacity)
    ws_warn(warnings, "The partial results of %u splits would not fit in the memory of %s (dram.capacity).",
            plan->design.split_k, gpu->name);
  if (plan->padded)
    ws_warn(warnings,
            "This kernel needs better aligned rows than these sizes give; the rows were taken to be padded.");
  bool transposes = problem->simt || problem->type == WS_TYPE_F64 || ws_type_bits(problem->type) == 16 ||
                    (plan->design.family == WS_FAMILY_TCGEN05 && problem->type != WS_TYPE_FP4);
  if ((problem->a_column_major || problem->b_row_major) && !transposes)
    ws_warn(warnings,
            "The tensor cores take %s only with k innermost; the cost of transposing it is not modelled.",
            ws_gemm_type_name(problem->type));
  if (plan->arch < 75 && !problem->simt)
    ws_warn(warnings, "Volta's 8x8x4 instructions are timed as 16x8x8 ones of the same rate.");
}
