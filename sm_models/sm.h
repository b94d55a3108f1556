/* One streaming multiprocessor. It meets the rest of the GPU only through its link. */
#pragma once

#include "hardware/registry.h"
#include "mem/noc/link.h"
#include "sm_models/core/program.h"
#include "sm_models/core/unit.h"

typedef struct WsAccessMemo WsAccessMemo;

/* What belongs to a host thread. Nothing in it affects a result. */
typedef struct {
  WsTally *tallies; /* by running kernel */
  WsAccessMemo *memo;
} WsWorker;

WsAccessMemo *ws_access_memo_new(void); /* free with g_free() */

/* One table serves all SMs. */
const WsUnitTable *ws_unit_table_new(WsArena *arena);
/* `gpu` and `choices` must outlive the SM. */
WsSm *ws_sm_new(WsArena *arena, const WsGpu *gpu, unsigned index, const WsUnitTable *unit_table,
                const WsChoices *choices);
void ws_sm_free(WsSm *sm);
WsLink *ws_sm_link(WsSm *sm);

/* Between runs: the CTA will start at `time`. The caller has made sure that it fits. `cluster_sms` lists
 * its cluster's SMs by rank. */
void ws_sm_assign_cta(WsSm *sm, const WsProgram *program, uint64_t number, const uint16_t *cluster_sms,
                      uint64_t time);

/* Runs every cycle before `end`. */
void ws_sm_run(WsSm *sm, uint64_t end, WsWorker *worker);
/* A time before which it has nothing to do; WS_NEVER if it is idle, stuck or has failed. */
uint64_t ws_sm_next_time(const WsSm *sm);
/* What stopped it, or NULL. */
const GError *ws_sm_error(const WsSm *sm);
/* Appends a line for each unfinished warp while `*budget` lasts, and returns how many there are. */
unsigned ws_sm_describe_waits(const WsSm *sm, GString *text, unsigned *budget);
