#include "generators/stand_ins.h"

#include "base/error.h"
#include "base/hash.h"
#include "generators/gemm/choose.h"
#include "generators/gemm/generator.h"

/* No size or stride of a call is larger; this keeps products of them within a double's exact range. */
#define MAX_CALL_BYTES 0x1p44
/* Twice those of 131072 cubed. A warp with no part in a much longer loop would take hours to get past it. */
#define MAX_CALL_FMAS 0x1p52

typedef struct {
  WsWorkload workload;
  WsWorkload *source;
  WsStandIns stand_ins;
} StandInWorkload;

typedef struct {
  uint64_t shape;
  WsGemmDesign design;
} ChosenDesign;

static const struct {
  double bytes;
  WsType type;
  WsGemmOutput output;
} elements[WS_ELEMENT_COUNT] = {
    [WS_ELEMENT_F32] = {4, WS_TYPE_TF32, WS_OUTPUT_F32},
    [WS_ELEMENT_TF32] = {4, WS_TYPE_TF32, WS_OUTPUT_F32},
    [WS_ELEMENT_F64] = {8, WS_TYPE_F64, WS_OUTPUT_F64},
    [WS_ELEMENT_F16] = {2, WS_TYPE_F16, WS_OUTPUT_F16},
    [WS_ELEMENT_BF16] = {2, WS_TYPE_BF16, WS_OUTPUT_BF16},
    [WS_ELEMENT_S8] = {1, WS_TYPE_S8, WS_OUTPUT_S8},
    [WS_ELEMENT_S32] = {4, WS_TYPE_TF32, WS_OUTPUT_S32},
    [WS_ELEMENT_FP8] = {1, WS_TYPE_FP8, WS_OUTPUT_E4M3},
    [WS_ELEMENT_MXFP8] = {1, WS_TYPE_MXFP8, WS_OUTPUT_E4M3},
    [WS_ELEMENT_FP4] = {0.5, WS_TYPE_FP4, WS_OUTPUT_E4M3},
};

double ws_element_bytes(WsElement element) {
  return elements[element].bytes;
}

WsGemmProblem ws_stand_in_problem(const WsGpu *gpu, const WsCall *call) {
  WsType type = elements[call->input].type;
  bool lacking = ws_type_bits(type) >= 16 && ws_family_rate(gpu, WS_FAMILY_ANY, type, false) == 0;
  return (WsGemmProblem){.type = type,
                         .output = elements[call->output].output,
                         .simt = call->input == WS_ELEMENT_F32 || call->input == WS_ELEMENT_S32 || lacking,
                         .workspace = ws_stand_in_workspace(0)};
}

void ws_stand_in_pass(WsStandIns *stand_ins, const WsStreamingPass *pass) {
  g_queue_push_tail(&stand_ins->kernels, ws_streaming_kernel(stand_ins->gpu, pass));
}

/* As NVIDIA's libraries were seen to choose on an H100: without tensor cores they load single elements and
 * split k no finer than about 100, and
 * their convolutions have no small tiles, and split only the filter's gradient. */
static WsGemmRequest library_request(const WsGemmProblem *problem) {
  WsGemmRequest request = {*problem};
  if (problem->simt) {
    request.least_tile = (WsGemmShape){64, 64, 96};
    request.design.alignment = 1;
  } else if (problem->gather.channels) {
    request.least_tile = problem->gather.of_b ? (WsGemmShape){64, 128} : (WsGemmShape){128, 64};
  }
  request.design.split_k = problem->gather.channels && !problem->gather.of_b;
  return request;
}

gboolean ws_stand_in_gemm(WsStandIns *stand_ins, const WsGemmProblem *problem, GError **error) {
  if (ws_gemm_fmas(problem) > MAX_CALL_FMAS)
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "it has %.3g multiply-adds, and the limit is 2^52; split it",
                   ws_gemm_fmas(problem));
  uint64_t shape = ws_gemm_shape_hash(problem);
  const ChosenDesign *known = g_hash_table_lookup(stand_ins->designs, &shape);
  WsGemmPlan plan;
  if (known && !ws_gemm_plan(stand_ins->gpu, problem, &known->design, &plan, error))
    return FALSE;
  if (!known) {
    WsGemmRequest request = library_request(problem);
    g_autoptr(GArray) plans = ws_gemm_candidates(stand_ins->gpu, &request, 1, error);
    if (!plans)
      return FALSE;
    plan = g_array_index(plans, WsGemmPlan, 0);
    g_hash_table_add(stand_ins->designs,
                     g_memdup2(&(ChosenDesign){shape, plan.design}, sizeof(ChosenDesign)));
  }
  g_queue_push_tail(&stand_ins->kernels, ws_gemm_kernel(&plan, NULL));
  if (plan.design.split_k > 1)
    g_queue_push_tail(&stand_ins->kernels, ws_gemm_reduction_kernel(&plan));
  return TRUE;
}

static uint64_t bytes_of(double count, uint64_t element) {
  return (uint64_t)MIN(count * elements[element].bytes, MAX_CALL_BYTES);
}

static WsGemmOperand operand_of(WsCallMatrix matrix) {
  return (WsGemmOperand){matrix.address, matrix.leading, matrix.batch_stride};
}

/* The vector is small beside the matrix, and stays in L1. */
static void stand_in_gemv(WsStandIns *stand_ins, const WsCall *call) {
  const WsGemmCall *gemm = &call->gemm;
  double outputs = (double)gemm->m * (double)gemm->n * (double)MAX(gemm->batch, 1),
         products = outputs * (double)gemm->k;
  ws_stand_in_pass(stand_ins, &(WsStreamingPass){"gemv",
                                                 {{gemm->n == 1 ? gemm->a.address : gemm->b.address,
                                                   bytes_of(products, call->input)},
                                                  {gemm->c.address, bytes_of(outputs, call->output)},
                                                  {gemm->d.address, bytes_of(outputs, call->output), true}},
                                                 products,
                                                 call->input == WS_ELEMENT_F64,
                                                 .reduces = true});
}

static gboolean stand_in_gemm_call(WsStandIns *stand_ins, const WsCall *call, GError **error) {
  const WsGemmCall *gemm = &call->gemm;
  if (!gemm->m || !gemm->n)
    return TRUE;
  /* The kernels write rows, so a column-major D is computed as its transpose. */
  bool swap = !gemm->d.row_major;
  WsCallMatrix a = swap ? gemm->b : gemm->a, b = swap ? gemm->a : gemm->b;
  WsGemmProblem problem = ws_stand_in_problem(stand_ins->gpu, call);
  problem.m = (uint32_t)MIN(swap ? gemm->n : gemm->m, UINT32_MAX);
  problem.n = (uint32_t)MIN(swap ? gemm->m : gemm->n, UINT32_MAX);
  problem.k = (uint32_t)CLAMP(gemm->k, 1, UINT32_MAX);
  problem.batch = (uint32_t)MIN(gemm->batch, UINT32_MAX);
  problem.half_accumulator = gemm->half_accumulator && problem.type == WS_TYPE_F16 && !problem.simt;
  problem.a_column_major = !a.row_major != swap;
  problem.b_row_major = !b.row_major == swap;
  problem.reads_c = gemm->c.address;
  problem.a = operand_of(a);
  problem.b = operand_of(b);
  problem.c = operand_of(gemm->c);
  problem.d = operand_of(gemm->d);
  problem.scales[swap] = gemm->a_scales;
  problem.scales[!swap] = gemm->b_scales;
  problem.bias = gemm->bias;
  problem.activation = (WsActivation)MIN(gemm->activation, WS_ACTIVATION_GELU);
  /* Libraries give a vector to the tensor cores only where their quickest kernels can take it. */
  if (MIN(gemm->m, gemm->n) > 1 ||
      (!problem.simt && problem.type != WS_TYPE_F64 && ws_gemm_is_aligned(&problem)))
    return ws_stand_in_gemm(stand_ins, &problem, error);
  stand_in_gemv(stand_ins, call);
  return TRUE;
}

/* With the batch's own statistics, a first pass sums and a second normalises. */
static void stand_in_batch_norm(WsStandIns *stand_ins, const WsCall *call) {
  const WsBatchNormCall *norm = &call->batch_norm;
  double count = (double)norm->n * (double)norm->c * (double)norm->pixels;
  uint64_t bytes = bytes_of(count, call->input);
  bool forward = norm->pass == WS_PASS_FORWARD, doubles = call->input == WS_ELEMENT_F64;
  WsStreamedArray x = {norm->x, bytes}, dy = {forward ? 0 : norm->y, bytes};
  if (norm->training || !forward)
    ws_stand_in_pass(stand_ins,
                     &(WsStreamingPass){"batch_norm_sums", {x, dy}, 3 * count, doubles, .reduces = true});
  ws_stand_in_pass(stand_ins, &(WsStreamingPass){forward ? "batch_norm" : "batch_norm_gradient",
                                                 {x, dy, {forward ? norm->y : norm->dx, bytes, true}},
                                                 (forward ? 3 : 5) * count,
                                                 doubles});
}

static void stand_in_pooling(WsStandIns *stand_ins, const WsCall *call) {
  const WsPoolingCall *pool = &call->pooling;
  double planes = (double)pool->n * (double)pool->c, inputs = planes * (double)pool->h * (double)pool->w;
  double outputs = planes * (double)pool->p * (double)pool->q,
         reads = outputs * (double)pool->window_h * (double)pool->window_w;
  uint64_t large = bytes_of(inputs, call->input), small = bytes_of(outputs, call->input);
  bool forward = pool->pass == WS_PASS_FORWARD;
  uint32_t rereads = (uint32_t)CLAMP(reads / MAX(inputs, 1) - 0.5, 0, UINT16_MAX);
  /* Each read also takes its index and a test of the image's edge. */
  ws_stand_in_pass(stand_ins, &(WsStreamingPass){forward ? "pooling" : "pooling_gradient",
                                                 {{pool->x, large, false, rereads},
                                                  {pool->y, small, forward},
                                                  {pool->dy, small},
                                                  {pool->dx, large, true}},
                                                 4 * reads,
                                                 call->input == WS_ELEMENT_F64});
}

static void stand_in_vector(WsStandIns *stand_ins, const WsCall *call) {
  const WsVectorCall *vector = &call->vector;
  double count = (double)vector->elements;
  WsStreamingPass pass = {vector->output ? "elementwise" : "reduction",
                          .operations = count * (double)vector->operations,
                          .doubles = call->input == WS_ELEMENT_F64, .reduces = !vector->output};
  for (unsigned i = 0; i < WS_VECTOR_INPUTS; i++)
    pass.arrays[i] = (WsStreamedArray){vector->inputs[i], bytes_of(count, call->input)};
  pass.arrays[WS_VECTOR_INPUTS] = (WsStreamedArray){vector->output, bytes_of(count, call->output), true};
  ws_stand_in_pass(stand_ins, &pass);
}

static gboolean stand_in(WsStandIns *stand_ins, const WsKernel *kernel, GError **error) {
  WsCall call = {0};
  memcpy(&call, kernel->call, MIN(sizeof call, kernel->call_words * sizeof(uint64_t)));
  switch (MAX(call.input, call.output) < WS_ELEMENT_COUNT ? call.kind : 0) {
  case WS_CALL_GEMM: return stand_in_gemm_call(stand_ins, &call, error);
  case WS_CALL_CONVOLUTION: return ws_stand_in_convolution(stand_ins, &call, error);
  case WS_CALL_BATCH_NORM: stand_in_batch_norm(stand_ins, &call); break;
  case WS_CALL_POOLING: stand_in_pooling(stand_ins, &call); break;
  case WS_CALL_VECTOR: stand_in_vector(stand_ins, &call); break;
  default:
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "this warpsim does not know the call; use a newer one");
  }
  return TRUE;
}

static void adopt_launch(void *kernel, void *call) {
  WsLaunch *launch = &((WsKernel *)kernel)->launch;
  const WsLaunch *called = &((const WsKernel *)call)->launch;
  launch->id = called->id;
  launch->stream = called->stream;
  launch->priority = called->priority;
  launch->order = called->order;
  launch->range = g_strdup(called->range);
  launch->stands_for = g_intern_string(called->name);
}

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error) {
  StandInWorkload *self = (StandInWorkload *)workload;
  GQueue *kernels = &self->stand_ins.kernels;
  while (!kernels->head) {
    if (!self->source->next(self->source, command, error))
      return FALSE;
    if (command->kind == WS_COMMAND_END)
      ws_warnings_merge(workload->warnings, self->source->warnings);
    if (!command->kernel || !command->kernel->call)
      return TRUE;
    g_autoptr(WsKernel) call = g_steal_pointer(&command->kernel);
    if (!stand_in(&self->stand_ins, call, error)) {
      g_prefix_error(error, "launch %u, %.100s: ", call->launch.id, call->launch.name);
      return FALSE;
    }
    g_queue_foreach(kernels, adopt_launch, call);
    ws_warn(workload->warnings, "library calls ran as generated stand-in kernels, not as the library's own");
  }
  *command = (WsCommand){WS_COMMAND_KERNEL, g_queue_pop_head(kernels)};
  return TRUE;
}

static void free_workload(WsWorkload *workload) {
  StandInWorkload *self = (StandInWorkload *)workload;
  g_queue_clear_full(&self->stand_ins.kernels, (GDestroyNotify)ws_kernel_unref);
  g_hash_table_unref(self->stand_ins.designs);
  ws_warnings_free(workload->warnings);
  g_free(self);
}

WsWorkload *ws_workload_with_stand_ins(WsWorkload *source, const WsGpu *gpu) {
  StandInWorkload *self = g_new(StandInWorkload, 1);
  *self = (StandInWorkload){{next_command, free_workload, source->kernel_count, ws_warnings_new()},
                            source,
                            {gpu, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)}};
  return &self->workload;
}
