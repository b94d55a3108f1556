/* Single simulations of a generated GEMM: the whole of it, or a sample. */
#pragma once

#include "generators/gemm/generator.h"
#include "sim/simulate.h"

typedef struct {
  const WsGpu *gpu;
  const WsGemmPlan *plan;
  const WsRunOptions *options;
  uint32_t operand_sets; /* at least 1 */
  bool dirty_l2;         /* at the start of a lone launch */
  WsWarnings *warnings;  /* gets those of the simulations */
} WsGemmJob;

typedef struct {
  WsKernelResult *kernel;
  double loop_stalls[WS_STALL_COUNT]; /* warp-cycles of the multiplying warps within their main loop */
} WsGemmMeasurement;

void ws_gemm_measurement_clear(WsGemmMeasurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsGemmMeasurement, ws_gemm_measurement_clear)

/* With split-K, `reduction` gets the second kernel's result. */
gboolean ws_gemm_run_whole(const WsGemmJob *job, WsGemmMeasurement *measurement, WsKernelResult **reduction,
                           GError **error);

typedef struct WsGemmReuse WsGemmReuse;

/* A sample, and the state of L2 and of the instruction caches in which it starts. */
typedef struct {
  WsGemmSample sample;
  double missed[WS_GEMM_MAX_SAMPLE_WAVES]; /* the bytes that each whole wave misses over all its steps */
  const WsGemmReuse *reuse;
  bool warm_code;
} WsGemmSampleRun;

/* The job's GPU is one that the sample's slice fills. */
gboolean ws_gemm_run_sample(const WsGemmJob *job, const WsGemmSampleRun *sample_run,
                            WsGemmMeasurement *measurement, GError **error);
/* The second kernel of split-K alone, sampled, with the partial results in L2 unless the run is cold. */
WsKernelResult *ws_gemm_run_reduction(const WsGemmJob *job, GError **error);

/* One launch, for saving as a trace. */
WsWorkload *ws_gemm_workload(const WsGemmPlan *plan);
