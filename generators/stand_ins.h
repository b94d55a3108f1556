/* Kernels that stand in for those of a library. */
#pragma once

#include "generators/call.h"
#include "generators/gemm/plan.h"
#include "generators/streaming.h"
#include "traces/workload.h"

/* Plays `source`, which it borrows, with each library call replaced by the kernels that a library would pick
 * for `gpu`. */
WsWorkload *ws_workload_with_stand_ins(WsWorkload *source, const WsGpu *gpu);

/* For the files that turn a kind of call into kernels. */
typedef struct {
  const WsGpu *gpu;
  GHashTable *designs; /* the choice made for each shape so far */
  GQueue kernels;
} WsStandIns;

/* Where the libraries' own workspace is taken to lie, far from what programs allocate. Each part is 64 GiB.
 */
static inline uint64_t ws_stand_in_workspace(unsigned part) {
  return 0x6e0000000000ULL + ((uint64_t)part << 36);
}

double ws_element_bytes(WsElement element);
/* A problem with the call's types, and no sizes yet. */
WsGemmProblem ws_stand_in_problem(const WsGpu *gpu, const WsCall *call);
gboolean ws_stand_in_gemm(WsStandIns *stand_ins, const WsGemmProblem *problem, GError **error);
void ws_stand_in_pass(WsStandIns *stand_ins, const WsStreamingPass *pass);
gboolean ws_stand_in_convolution(WsStandIns *stand_ins, const WsCall *call, GError **error);
