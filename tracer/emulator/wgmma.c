/* Hopper's warpgroup tensor instructions. A product is computed when a warp waits for it, for all four warps
 * at once, each of which has 16 rows. */
#include "tracer/emulator/matrix.h"
#include "tracer/emulator/polling.h"

enum { TRANSPOSE_A = 1, TRANSPOSE_B = 2, NEGATE = 4, A_IN_REGISTERS = 8 };
enum { GROUP_WARPS = 4 };

typedef struct {
  uint64_t descriptors[2];
  bool adds;    /* to the accumulators */
  bool keeps_b; /* the warp before has just read the same B */
  WsLanes a[4], metadata;
} WarpProduct;

/* gdesc[URn] stands for two descriptors, A's and then B's. The accumulators and any metadata follow it. */
static const WsEmuOperand *descriptors_of(const WsEmuOp *op) {
  return &op->sources[op->variant & A_IN_REGISTERS ? 1 : 0];
}

static void land_product(WsEmuWarp *warp, const WsEmuOp *op, const WsPending *pending) {
  const WarpProduct *product = (const void *)pending->data;
  /* An empty group is committed with a product into RZ. */
  if (op->destination.number == WS_SASS_ZERO || ws_skips_math(warp))
    return;
  WsMatrices *matrices = ws_matrices(warp->run);
  const WsVectorSet *vectors = warp->run->program->vectors;
  bool sparse = WS_HAS(op, SP);
  WsSharedMatrix left =
      ws_shared_matrix(product->descriptors[0], warp->cta->rank, op->formats[1], op->variant & TRANSPOSE_A);
  WsSharedMatrix right =
      ws_shared_matrix(product->descriptors[1], warp->cta->rank, op->formats[2], op->variant & TRANSPOSE_B);
  float *a = sparse ? matrices->kept : matrices->a;
  if (op->variant & A_IN_REGISTERS)
    ws_read_a_fragment(warp->run, product->a, left.format, 16, op->k >> sparse, a);
  else if (!ws_read_shared_matrix(warp, &left, warp->number % GROUP_WARPS * 16, 16, op->k >> sparse, a, 0))
    return;
  if (sparse)
    ws_expand_sparse_fragment(matrices, op, product->metadata, (unsigned)descriptors_of(op)[3].value);
  if (!product->keeps_b && !ws_read_shared_matrix(warp, &right, 0, op->n, op->k, matrices->b, op->n))
    return;
  for (unsigned i = 0; i < 16U * op->k && op->variant & NEGATE; i++)
    matrices->a[i] = -matrices->a[i];
  vectors->multiply(16, op->n, op->k, matrices->a, matrices->b, matrices->product);
  vectors->accumulate_fragment(warp, op, product->adds ? descriptors_of(op)[1].number : WS_SASS_ZERO, 16,
                               matrices->product);
}

static void run_wgmma(WsEmuWarp *warp, const WsEmuOp *op) {
  const WsEmuOperand *descriptors = descriptors_of(op);
  WarpProduct *product = ws_async_issue(warp, WS_WARPGROUP_ENGINE, land_product, sizeof *product);
  product->descriptors[0] = ws_uniform_pair(warp, descriptors->uniform);
  product->descriptors[1] = ws_uniform_pair(warp, descriptors->uniform + 2);
  product->adds = ws_taking_part(warp, op);
  product->keeps_b = false;
  if (op->variant & A_IN_REGISTERS)
    memcpy(product->a, warp->registers[op->sources[0].number], sizeof product->a);
  if (WS_HAS(op, SP))
    ws_read(warp, &descriptors[2], product->metadata);
  warp->issued_products++;
  if (ws_instruction_of(warp, op)->flags & WS_FLAG_COMMIT)
    warp->committed_products[++warp->product_groups % WS_REMEMBERED_GROUPS] = warp->issued_products;
}

/* Lands product number `number` of each warp of the group that has issued it. */
static void land_together(WsEmuWarp *first, const WsEmuWarp *end, uint32_t number) {
  WsPending *leader = NULL;
  for (WsEmuWarp *warp = first; warp < end; warp++) {
    WsPending *pending = warp->ended_products == number ? ws_async_first(&warp->products) : NULL;
    if (pending && leader) {
      ws_races_merge(warp->cta->cluster, &leader->acting, &pending->acting);
      WarpProduct *product = (void *)pending->data;
      product->keeps_b = pending->next == leader->next &&
                         product->descriptors[1] == ((WarpProduct *)(void *)leader->data)->descriptors[1];
    }
    leader = pending && !(leader && ((WarpProduct *)(void *)pending->data)->keeps_b) ? pending : leader;
  }
  for (WsEmuWarp *warp = first; warp < end; warp++) {
    if (warp->ended_products == number && warp->products.head) {
      warp->ended_products++;
      ws_async_land(&warp->products);
    }
  }
}

static void run_wait(WsEmuWarp *warp, const WsEmuOp *op) {
  uint32_t allowed = MIN((uint32_t)ws_instruction_of(warp, op)->immediate, WS_REMEMBERED_GROUPS - 1);
  uint32_t wanted = allowed < warp->product_groups
                        ? warp->committed_products[(warp->product_groups - allowed) % WS_REMEMBERED_GROUPS]
                        : 0;
  WsEmuWarp *first = warp - warp->number % GROUP_WARPS,
            *end = MIN(first + GROUP_WARPS, warp->cta->warps + warp->run->warps_per_cta);
  for (WsEmuWarp *other = first; other < end && !warp->timed_out; other++) {
    if (other->live && other->issued_products < wanted) {
      ws_retry_later(warp, WS_TRYING, (WsWatch){&other->issued_products, UINT32_MAX, other->issued_products});
      return;
    }
  }
  while (warp->ended_products < wanted)
    land_together(first, end, warp->ended_products);
  ws_races_await(warp, WS_WARPGROUP_ENGINE, wanted);
}

static bool prepare_wgmma(WsEmuOp *op, const WsSassLine *line) {
  ws_name_mma_formats(op);
  op->variant = (op->sources[0].kind == WS_OPERAND_REGISTER ? A_IN_REGISTERS : 0) |
                (op->sources[0].negate ? NEGATE : 0);
  for (unsigned i = 0; i < line->operand_count; i++) {
    WsSassText suffix = line->operands[i].suffix;
    op->variant |=
        (ws_sass_has(suffix, "tnspA") ? TRANSPOSE_A : 0) | (ws_sass_has(suffix, "tnspB") ? TRANSPOSE_B : 0);
    op->variant ^= ws_sass_has(suffix, "negA") != ws_sass_has(suffix, "negB") ? NEGATE : 0;
  }
  return op->m == 64 && (op->k >> WS_HAS(op, SP)) * ws_format_bits(op->formats[1]) == 256;
}

const WsOpcodeSemantics ws_wgmma_semantics[] = {
    {"HGMMA", run_wgmma, WS_WRITES, "<shape> F32 F16 BF16 TF32 SP", WS_F16, prepare_wgmma},
    {"IGMMA", run_wgmma, WS_WRITES, "<shape> S8 U8 SAT SP", WS_S8, prepare_wgmma},
    {"QGMMA", run_wgmma, WS_WRITES, "<shape> F32 F16 E4M3 E5M2 SP", WS_E4M3, prepare_wgmma},
    {"BGMMA", run_wgmma, WS_WRITES, "<shape> AND POPC", WS_U1, prepare_wgmma},
    {"WARPGROUP.DEPBAR", run_wait, 0, "LE"},
    {"WARPGROUP", ws_run_nothing, WS_ANY_MODIFIER},
    {"WARPGROUPSET", ws_run_nothing, WS_ANY_MODIFIER},
    {0},
};
