/* A design checked against a GPU and worked out for a problem: everything that the generator needs. */
#pragma once

#include "base/warnings.h"
#include "generators/gemm/problem.h"
#include "hardware/occupancy.h"

#define WS_GEMM_MAX_INPUTS 4
#define WS_GEMM_SCALAR_REGISTERS 24 /* R0 to R23; accumulators and fragments follow */
#define WS_GEMM_SUBTILE_COLUMNS 32
#define WS_GEMM_BARRIER_BYTES 1024 /* the start of shared memory, in kernels with mbarriers */
#define WS_GEMM_PACKED_ROW_BYTES 128

typedef enum {
  WS_LAYOUT_K_MAJOR,  /* for C and D: row-major */
  WS_LAYOUT_MN_MAJOR, /* for C and D: column-major */
  WS_LAYOUT_PACKED,   /* scale factors and sparsity metadata: each tile's are consecutive */
} WsGemmLayout;

/* A matrix of `rows` (along m or n) by `columns` (along k, or n for C and D). */
typedef struct {
  uint64_t base, pitch;
  uint64_t slab_bytes, slab_stride; /* a slab is one matrix of a batch */
  uint32_t rows, columns;
  uint32_t tile_rows;  /* that one CTA holds */
  uint32_t tile_bytes; /* of one step, in shared memory */
  double bits;         /* stored for each dense-equivalent element */
  WsGemmLayout layout;
  bool along_n, gathered;
} WsGemmMatrix;

typedef struct {
  unsigned arch;
  WsGemmProblem problem; /* as asked, with `batch` and `output` filled in */
  WsGemmDesign design;   /* complete */

  /* A kernel may compute the transpose, with A and B exchanged. All that follows is as the kernel sees it. */
  bool transposed;
  uint32_t m, n;
  WsGemmShape cta, cluster, instruction;
  uint32_t cluster_size, clusters_m, clusters_n;
  uint32_t steps;          /* of the main loop, for each tile */
  uint64_t items;          /* a cluster's tiles, over all batches and splits */
  uint64_t whole_items;    /* those that Stream-K leaves to one cluster each; without it, all */
  uint32_t shared_steps;   /* of the other items, those that each cluster takes */
  uint64_t workspace;      /* the address of Stream-K's partial tiles */
  uint32_t wave_size;      /* clusters that run at once */
  uint32_t ctas_per_sm;    /* at once */
  WsGemmShape warps;       /* that share a tile; for wgmma, warpgroups */
  uint32_t consumer_warps; /* that multiply one tile */
  uint32_t access_bytes;   /* of each lane's global loads, without TMA */
  bool through_registers;  /* loads are LDG and STS, as before cp.async */

  WsGemmMatrix inputs[WS_GEMM_MAX_INPUTS]; /* A, B, then scale factors and metadata */
  uint32_t input_count, stage_bytes;
  WsGemmMatrix source, output; /* C and D; with split-K `output` is the f32 workspace */
  WsGemmMatrix reduced;        /* D, with split-K */
  bool reads_source;           /* in the main kernel */
  uint64_t end_address;        /* of all matrices */
  bool padded;                 /* rows were lengthened to a multiple of 16 bytes */

  uint32_t subtile_rows;                           /* of the TMA epilogue */
  uint32_t accumulators;                           /* registers a thread, or TMEM columns a stage */
  uint32_t accumulator_stages, overlapped_columns; /* TMEM */
  uint32_t tmem_columns;                           /* allocated */
  WsCtaNeeds needs;
} WsGemmPlan;

/* Fills in the batch, the output type, and whether f64 goes without tensor cores. */
WsGemmProblem ws_gemm_settle_problem(const WsGpu *gpu, WsGemmProblem problem);
/* The multiply-adds that an SM can do in a cycle, dense-equivalent. */
double ws_gemm_rate(const WsGpu *gpu, const WsGemmProblem *problem, WsFamily family);
gboolean ws_gemm_check_problem(const WsGpu *gpu, const WsGemmProblem *problem, GError **error);
/* Fills in the family, schedule and instruction that go with the rest of `design`, and checks them. */
gboolean ws_gemm_settle_family(const WsGpu *gpu, const WsGemmProblem *problem, WsGemmDesign *design,
                               GError **error);
/* `design` has a tile; its other gaps get CUTLASS's defaults. An error names the limit that is in the way. */
gboolean ws_gemm_plan(const WsGpu *gpu, const WsGemmProblem *problem, const WsGemmDesign *design,
                      WsGemmPlan *plan, GError **error);
void ws_gemm_plan_warnings(const WsGpu *gpu, const WsGemmPlan *plan, WsWarnings *warnings);

static inline bool ws_gemm_is_persistent(const WsGemmPlan *plan) {
  return plan->design.schedule != WS_SCHEDULE_MULTISTAGE;
}

/* With the padding of tiles. */
static inline double ws_gemm_padded_fmas(const WsGemmPlan *plan) {
  return (double)plan->items * plan->cluster_size * plan->steps * plan->cta.m * plan->cta.n * plan->cta.k;
}

/* The bytes that the main kernel writes. */
static inline uint64_t ws_gemm_output_total(const WsGemmPlan *plan) {
  return plan->output.slab_bytes * plan->problem.batch * plan->design.split_k;
}

static inline uint64_t ws_gemm_waves(const WsGemmPlan *plan) {
  return ws_ceil_div(plan->items, plan->wave_size);
}
