/* CUTLASS 3's epilogue: a subtile at a time goes from registers to shared memory, and TMA stores it. */
#include "generators/gemm/kernels.h"

#define FIRST_WARP 4
#define SOURCE_BUFFERS 2

static uint32_t consumer_of(const WsGemmPlace *place) {
  return place->plan->design.schedule == WS_SCHEDULE_PINGPONG ? (place->warp - FIRST_WARP) / 4 : 0;
}

static bool leads_consumer(const WsGemmPlace *place) {
  return place->warp == FIRST_WARP + 4 * consumer_of(place);
}

static uint32_t subtiles_down(const WsGemmPlan *plan) {
  return (uint32_t)ws_ceil_div(plan->cta.m, plan->subtile_rows);
}

static uint32_t subtile_count(const WsGemmPlan *plan) {
  return subtiles_down(plan) * (uint32_t)ws_ceil_div(plan->cta.n, WS_GEMM_SUBTILE_COLUMNS);
}

static WsGemmShape subtile_size(const WsGemmPlan *plan, uint32_t subtile) {
  uint32_t row = subtile % subtiles_down(plan) * plan->subtile_rows;
  uint32_t column = subtile / subtiles_down(plan) * WS_GEMM_SUBTILE_COLUMNS;
  return (WsGemmShape){MIN(plan->subtile_rows, plan->cta.m - row),
                       MIN(WS_GEMM_SUBTILE_COLUMNS, plan->cta.n - column), 1};
}

static uint32_t subtile_bytes(const WsGemmPlan *plan, uint32_t subtile) {
  WsGemmShape size = subtile_size(plan, subtile);
  return size.m * size.n * (uint32_t)plan->output.bits / 8;
}

/* The subtiles of C that this consumer has loaded before. */
static uint64_t source_position(const WsGemmPlace *place, uint32_t subtile) {
  uint32_t consumers = place->plan->design.schedule == WS_SCHEDULE_PINGPONG ? 2 : 1;
  return (uint64_t)(place->tile_number / consumers) * subtile_count(place->plan) + subtile;
}

static uint32_t source_mbarrier(const WsGemmPlace *place, uint32_t subtile) {
  return ws_mbarrier(place->rank, WS_MBARRIER_SOURCE,
                     (uint64_t)consumer_of(place) * SOURCE_BUFFERS +
                         source_position(place, subtile) % SOURCE_BUFFERS);
}

/* a: subtile; b: whether it loads C. */
static void fill_transfer(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  const WsGemmPlan *plan = place->plan;
  WsGemmShape size = subtile_size(plan, action->a);
  WsTransferBox box = ws_gemm_output_box(plan, action->b ? &plan->source : &plan->output, &place->tile,
                                         action->a % subtiles_down(plan) * plan->subtile_rows, size.m,
                                         action->a / subtiles_down(plan) * WS_GEMM_SUBTILE_COLUMNS, size.n);
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsTransfer, action->b ? source_mbarrier(place, action->a) : WS_NO_MBARRIER, 0,
              subtile_bytes(plan, action->a));
  if (box.rows)
    WS_GEMM_PUT(issue, WsTransferBox, box.base, box.row_bytes, box.rows, box.pitch);
}

static void fill_expect(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  issue->mask = 1;
  WS_GEMM_PUT(issue, WsMbarrierUpdate, source_mbarrier(place, action->a), 1,
              (int32_t)subtile_bytes(place->plan, action->a));
}

static void fill_source_wait(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  WS_GEMM_PUT(issue, WsMbarrierWait, source_mbarrier(place, action->a),
              source_position(place, action->a) / SOURCE_BUFFERS % 2);
}

static void fill_consumer_barrier(const WsGemmPlace *place, const WsGemmAction *action, WsGemmIssue *issue) {
  WS_GEMM_PUT(issue, WsBarrier, 1 + consumer_of(place), action->a * WS_LANES);
}

static void write_consumer_barrier(WsGemmCode *code, uint32_t warps) {
  ws_code_with(code, (WsGemmAction){fill_consumer_barrier, (int32_t)warps},
               "BAR.SYNC.DEFER_BLOCKING 0x1, 0x%x", warps * WS_LANES);
}

static void write_source_load(WsGemmCode *code, uint32_t subtile) {
  if (!code->plan->reads_source || subtile >= subtile_count(code->plan))
    return;
  ws_code_with(code, (WsGemmAction){fill_expect, (int32_t)subtile}, "SYNCS.ARRIVE.TRANS64 RZ, [R4+URZ], R6");
  ws_code_with(code, (WsGemmAction){fill_transfer, (int32_t)subtile, true}, "UTMALDG.3D [UR8], [UR4]");
}

static void write_subtile(WsGemmCode *code, uint32_t subtile, uint32_t warps, uint32_t first,
                          uint32_t values) {
  const WsGemmPlan *plan = code->plan;
  uint32_t packed = (uint32_t)ws_ceil_div((uint64_t)values * (uint32_t)plan->output.bits, 32);
  if (plan->reads_source) {
    ws_write_wait(code, (WsGemmAction){fill_source_wait, (int32_t)subtile});
    for (uint32_t i = 0; i < packed; i += 4)
      ws_code_with(code, ws_action_shared(16), "LDS.128 R%u, [R6+0x%x]", 8 + (packed - i + 4) / 4 % 3 * 4,
                   128 * i);
  }
  ws_write_conversion(code, first, values);
  bool matrices = plan->output.bits == 16 && plan->design.family != WS_FAMILY_TCGEN05;
  for (uint32_t i = 0; i < packed; i += 4)
    ws_code_with(code, ws_action_shared(16), "%s [R6+0x%x], R%u", matrices ? "STSM.16.M88.4" : "STS.128",
                 128 * i, first + i);
  ws_code(code, "MEMBAR.ALL.CTA");
  ws_code(code, "FENCE.VIEW.ASYNC.S");
  write_consumer_barrier(code, warps);
  ws_code_if(code, leads_consumer);
  ws_code_filler(code, WS_FILLER_UNIFORM, 6);
  ws_code_with(code, (WsGemmAction){fill_transfer, (int32_t)subtile, false}, "UTMASTG.3D [UR8], [UR4]");
  ws_code(code, "UTMACMDFLUSH");
  write_source_load(code, subtile + SOURCE_BUFFERS);
  /* The other buffer must have been read before the consumer writes to it again. */
  ws_code(code, "DEPBAR.LE SB0, 0x1");
  ws_code_end_if(code);
  write_consumer_barrier(code, warps);
}

void ws_write_tma_epilogue(WsGemmCode *code, uint32_t warps, WsGemmFetch *fetch) {
  const WsGemmPlan *plan = code->plan;
  if (plan->reads_source) {
    ws_code_if(code, leads_consumer);
    for (uint32_t subtile = 0; subtile < SOURCE_BUFFERS; subtile++)
      write_source_load(code, subtile);
    ws_code_end_if(code);
  }
  uint32_t subtiles = subtile_count(plan), done = 0;
  for (uint32_t subtile = 0; subtile < subtiles; subtile++) {
    WsGemmShape size = subtile_size(plan, subtile);
    uint32_t values = (uint32_t)ws_ceil_div((uint64_t)size.m * size.n, (uint64_t)warps * WS_LANES);
    uint32_t first = WS_GEMM_SCALAR_REGISTERS + done / (plan->problem.half_accumulator ? 2 : 1);
    write_subtile(code, subtile, warps, fetch ? fetch(code, subtile, subtiles, values) : first, values);
    done += values;
  }
}

void ws_write_tma_epilogue_finish(WsGemmCode *code) {
  ws_code(code, "DEPBAR.LE SB0, 0x0");
}
