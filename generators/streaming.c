#include "generators/streaming.h"

#include "base/hash.h"
#include "generators/gemm/generator.h"
#include "generators/gemm/kernels.h"

#define WARPS 8
#define LANE_BYTES 16
#define WARP_BYTES ((uint64_t)WS_LANES * LANE_BYTES)
/* A thread takes up to so many pieces of the largest array, once there are CTAs enough for every SM. */
#define MOST_PIECES 4
#define CTAS_PER_SM 4
#define MOST_OPERATIONS 1024 /* of one thread */
#define MOST_REREADS 48
#define GENERIC_LOCAL_BYTES 104 /* a thread of cuDNN's generic transform on an H100 */
#define SUMS 16                 /* the first of four registers */

static uint32_t pieces_of(const WsStreamedArray *array, uint64_t ctas) {
  return array->address ? (uint32_t)ws_ceil_div(ws_ceil_div(array->bytes, WARP_BYTES), ctas * WARPS) : 0;
}

/* Each CTA has an equal, contiguous share of every array. a: the array; b: the piece. */
static void fill_access(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  const WsStreamedArray *array = &((const WsStreamingPass *)place->data)->arrays[action->a];
  uint64_t ctas = place->plan->items, all = ws_ceil_div(array->bytes, WARP_BYTES);
  uint64_t piece =
      (uint64_t)((double)place->cta * (double)all / (double)ctas) + (uint64_t)action->b * WARPS + place->warp;
  uint64_t end = MIN((uint64_t)((double)(place->cta + 1) * (double)all / (double)ctas), all);
  uint64_t lanes = piece < end ? ws_ceil_div(array->bytes - piece * WARP_BYTES, LANE_BYTES) : 0;
  issue->mask = lanes >= WS_LANES ? WS_ALL_LANES : (1U << lanes) - 1;
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_GLOBAL << 8, LANE_BYTES,
              ws_address_of(array->address / LANE_BYTES * LANE_BYTES + piece * WARP_BYTES));
}

/* a: the offset. */
static void fill_local(const WsGemmPlace *place G_GNUC_UNUSED, const WsGemmAction *action,
                       WsGemmIssue *issue) {
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_LOCAL << 8, 0, {(uint32_t)action->a, 0});
}

static uint32_t data_register(uint32_t load) {
  return WS_GEMM_SCALAR_REGISTERS + 4 * (load % (2 * MOST_PIECES));
}

/* Returns how many loads it wrote. */
static uint32_t write_loads(WsGemmCode *code, const WsStreamingPass *pass, uint64_t ctas) {
  uint32_t loads = 0;
  for (int32_t i = 0; i < WS_STREAMING_ARRAYS; i++) {
    const WsStreamedArray *array = &pass->arrays[i];
    uint32_t pieces = array->written ? 0 : pieces_of(array, ctas);
    for (uint32_t read = 0; read < pieces * (1 + MIN(array->rereads, MOST_REREADS)); read++) {
      ws_code_filler(code, WS_FILLER_LOOP, 3);
      ws_code_with(code, (WsGemmAction){fill_access, i, (int32_t)(read % pieces)}, "LDG.E.128 R%u, [R2.64]",
                   data_register(loads++));
    }
  }
  return loads;
}

static void write_transposition(WsGemmCode *code, uint32_t loads) {
  for (uint32_t i = 0; i < 4 * loads; i++)
    ws_code_with(code, ws_action_shared(4), "STS [R4+0x%x], R%u", 128 * i, data_register(i / 4) + i % 4);
  ws_code(code, "BAR.SYNC.DEFER_BLOCKING 0x0");
  for (uint32_t i = 0; i < 4 * loads; i++)
    ws_code_with(code, ws_action_shared(4), "LDS R%u, [R6+0x%x]", data_register(i / 4) + i % 4, 128 * i);
}

static void write_reduction(WsGemmCode *code) {
  for (unsigned round = 0; round < 2; round++) {
    for (unsigned lanes = round ? WARPS / 2 : WS_LANES / 2; lanes; lanes /= 2) {
      ws_code(code, "SHFL.BFLY PT, R8, R%u, 0x%x, 0x1f", SUMS, lanes);
      ws_code(code, "FADD R%u, R%u, R8", SUMS, SUMS);
    }
    if (round)
      break;
    ws_code_with(code, ws_action_shared(4), "STS [R4], R%u", SUMS);
    ws_code(code, "BAR.SYNC.DEFER_BLOCKING 0x0");
    ws_code_with(code, ws_action_shared(4), "LDS R%u, [R6]", SUMS);
  }
}

static void write_pass(WsGemmCode *code, const void *data) {
  const WsStreamingPass *pass = data;
  uint64_t ctas = code->plan->items;
  ws_code_role(code, 0, WARPS, 1);
  ws_code(code, "S2R R0, SR_TID.X");
  ws_code_filler(code, WS_FILLER_SETUP, 30);
  for (int32_t offset = 0; pass->generic && offset < GENERIC_LOCAL_BYTES; offset += 8)
    ws_code_with(code, (WsGemmAction){fill_local, offset}, "STL.64 [R1+0x%x], R4", offset);
  uint32_t loads = write_loads(code, pass, ctas);
  if (pass->transposes)
    write_transposition(code, loads);
  /* Every load is used, even by a pass that only copies. */
  uint32_t operations =
      MAX((uint32_t)MIN(pass->operations / (double)ctas / WARPS / WS_LANES, MOST_OPERATIONS), loads);
  for (uint32_t i = 0; i < operations; i++) {
    uint32_t sum = SUMS + 2 * (i % 4);
    ws_code(code, "%cFMA R%u, R%u, R5, R%u", pass->doubles ? 'D' : 'F', sum,
            data_register(i * loads / operations), sum);
  }
  if (pass->reduces)
    write_reduction(code);
  for (int32_t i = 0; i < WS_STREAMING_ARRAYS; i++) {
    for (uint32_t piece = 0; pass->arrays[i].written && piece < pieces_of(&pass->arrays[i], ctas); piece++) {
      ws_code_filler(code, WS_FILLER_LOOP, 3);
      ws_code_with(code, (WsGemmAction){fill_access, i, (int32_t)piece}, "STG.E.128 [R2.64], R%u", SUMS);
    }
  }
  ws_code(code, "EXIT");
}

WsKernel *ws_streaming_kernel(const WsGpu *gpu, const WsStreamingPass *pass) {
  uint64_t largest = 1,
           shape = ws_hash_bytes((uint64_t)MIN(pass->operations, 0x1p63), pass->name, strlen(pass->name));
  for (unsigned i = 0; i < WS_STREAMING_ARRAYS; i++) {
    uint64_t bytes = pass->arrays[i].address ? pass->arrays[i].bytes : 0;
    largest = MAX(largest, bytes);
    shape = ws_hash_word(shape, bytes);
  }
  uint64_t most = ws_ceil_div(largest, WARPS * WARP_BYTES);
  uint64_t pieces = CLAMP(most / gpu->sm.count / CTAS_PER_SM, 1, MOST_PIECES);
  double for_arithmetic = pass->operations / MOST_OPERATIONS / WARPS / WS_LANES;
  WsGemmPlan plan = {
      .arch = gpu->gpu.arch,
      .items = (uint64_t)MIN(MAX((double)ws_ceil_div(most, pieces), for_arithmetic + 1), INT32_MAX),
      .needs = {WARPS * WS_LANES, 64, pass->transposes ? MOST_PIECES * WARPS * WARP_BYTES : 0}};
  if (pass->generic) {
    plan.items = MAX(plan.items, (uint64_t)gpu->sm.count * gpu->sm.max_warps / WARPS);
    plan.needs.registers = 32;
  }
  WsKernel *kernel = ws_plain_kernel(&plan, pass->name, write_pass, g_memdup2(pass, sizeof *pass));
  kernel->shape_hash = shape | 1;
  kernel->content_hash = shape;
  for (unsigned i = 0; i < WS_STREAMING_ARRAYS; i++)
    kernel->content_hash = ws_hash_word(kernel->content_hash, pass->arrays[i].address) | 1;
  return kernel;
}
