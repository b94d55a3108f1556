/* The kernels that the generator can write, and the pieces that they share. Their instruction mixes follow
 * what ptxas 13.0 makes of CUTLASS 4.3: the counts given to ws_code_filler() are read off its code. */
#pragma once

#include "generators/gemm/code.h"

void ws_write_multistage_kernel(WsGemmCode *code);
/* Warp-specialised, with wgmma or mma.sync. */
void ws_write_specialised_kernel(WsGemmCode *code);
void ws_write_tcgen05_kernel(WsGemmCode *code);

static inline const char *ws_accumulator_modifier(const WsGemmProblem *problem) {
  if (ws_gemm_is_integer(problem->type) || problem->type == WS_TYPE_F64)
    return "";
  return problem->half_accumulator ? ".F16" : ".F32";
}

/* warp_mma.c. A step is `ws_mma_groups()` groups, each one instruction deep. While a group multiplies, it
 * loads the next one's fragments and emits the deferred instructions: throughout, or `late`, among its last
 * quarter. */
static inline uint32_t ws_mma_groups(const WsGemmPlan *plan) {
  return plan->cta.k / plan->instruction.k;
}
void ws_write_clear_accumulators(WsGemmCode *code);
void ws_write_first_fragments(WsGemmCode *code);
void ws_write_mma_group(WsGemmCode *code, uint32_t group, bool late);
/* The first register that is neither accumulator nor fragment. */
uint32_t ws_mma_free_register(const WsGemmPlan *plan);

/* lane_map.c. A warp covers a box piece by piece, each lane taking `lane_bytes` of a row. */
typedef struct {
  uint32_t lane_bytes, lanes_per_row, pieces_per_row;
} WsLaneMap;
WsLaneMap ws_lane_map(uint32_t row_bytes, uint32_t lane_bytes, uint32_t widest);
uint32_t ws_lane_map_pattern(WsGemmCode *code, WsLaneMap map, uint64_t pitch);
/* Puts the access to a piece, `shift` bytes into each lane's share, and masks the lanes outside the box. */
void ws_lane_map_access(WsLaneMap map, uint32_t pattern, const WsTransferBox *box, uint32_t piece,
                        uint32_t shift, WsGemmIssue *issue);
/* The modifier of a load or store of that many bytes, such as ".128". */
const char *ws_size_modifier(uint32_t bytes);

/* epilogue.c. Scales `count` accumulators and packs them, in place, into the output type. */
void ws_write_conversion(WsGemmCode *code, uint32_t first_register, uint32_t count);
/* Loads what ws_write_conversion() adds, well before it is needed. */
void ws_write_bias_load(WsGemmCode *code);
/* Through shared memory, to plain stores. */
void ws_write_direct_epilogue(WsGemmCode *code);

/* tma_epilogue.c. For the four or eight warps from warp 4 on. `fetch`, if given, is called before each
 * subtile and returns the first register of its accumulators. */
typedef uint32_t WsGemmFetch(WsGemmCode *code, uint32_t subtile, uint32_t subtiles, uint32_t registers);
void ws_write_tma_epilogue(WsGemmCode *code, uint32_t warps, WsGemmFetch *fetch);
void ws_write_tma_epilogue_finish(WsGemmCode *code);

/* stream_k.c. A cluster's segments follow its whole tiles. Past the last, only `steps_before` is set. */
uint32_t ws_stream_k_segments(const WsGemmPlan *plan, uint64_t cluster);
void ws_stream_k_segment(const WsGemmPlan *plan, uint64_t cluster, uint32_t segment, WsGemmPlace *place);
/* The sector on which a CTA waits for its peers. */
uint64_t ws_stream_k_flag(const WsGemmPlan *plan, uint64_t cta);
/* Before the epilogue of `warps` warps. */
void ws_write_stream_k_exchange(WsGemmCode *code, uint32_t warps);

/* pipeline.c: the mbarriers of kernels fed by TMA, by offset in shared memory. */
enum {
  WS_MBARRIER_FULL = 0,       /* one for each stage */
  WS_MBARRIER_EMPTY = 256,    /* likewise */
  WS_MBARRIER_HANDOVER = 512, /* 16, for the kernel's own use */
  WS_MBARRIER_SOURCE = 640,   /* two for each ping-pong consumer, for C */
};

static inline uint32_t ws_mbarrier(uint32_t rank, uint32_t first, uint64_t index) {
  return rank << WS_RANK_SHIFT | (first + 8 * (uint32_t)index);
}

/* The code that all warps start with. `handover_counts` are the arrivals that those mbarriers expect. */
void ws_write_pipeline_start(WsGemmCode *code, const uint32_t *handover_counts, uint32_t handovers);
/* The sections of the warp that loads, from TILE_BEGIN on. */
void ws_write_producer(WsGemmCode *code);
/* An mbarrier wait and the branch on its outcome. */
void ws_write_wait(WsGemmCode *code, WsGemmAction action);
/* Waits for the data of the step `ahead` steps from now. */
WsGemmAction ws_action_wait_full(int32_t ahead);
/* The CTAs that load any of what this one (or its pair) multiplies, as a mask of ranks. */
uint32_t ws_pipeline_suppliers(const WsGemmPlan *plan, uint32_t rank);
