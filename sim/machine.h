/* A GPU put together from its config, and the passing of time in it.
 *
 * Time goes in windows no longer than the shortest delay between two parts. In each, the SMs and the L2
 * groups run first, then the GPCs' ports, which carry the messages between them. Within a phase no part
 * touches another, so threads can share the parts out in any way and the result stays the same. */
#pragma once

#include "base/thread_pool.h"
#include "mem/noc/gpc_port.h"
#include "sm_models/sm.h"
#include "sm_models/waits.h"

typedef struct {
  uint32_t first_sm, sms;
  WsGpcPort *port;
} WsGpc;

/* The ends of an SM's list among the machine's `assignments`. */
typedef struct {
  uint32_t first, last;
} WsAssigned;

typedef struct WsMachineThread WsMachineThread;

typedef struct {
  const WsGpu *gpu;
  WsArena *arena;
  WsChoices choices;
  uint64_t now; /* everything before it has been simulated */
  uint64_t window;
  uint64_t next_time; /* nothing is due before it; WS_NEVER if nothing is due at all */
  WsSm **sms;
  WsLink **links;
  WsQueue assignments;  /* the CTAs placed since the last step */
  WsAssigned *assigned; /* by SM */
  uint16_t *gpc_of_sm;
  WsGpc *gpcs;
  unsigned gpc_count;
  WsAddressMap map;
  uint64_t filler_bytes; /* of WS_FILLER_REGION that have been used */
  WsL2Group **l2;
  WsMachineThread *threads;
  unsigned thread_count;
  WsThreadPool *pool;
  uint32_t *parts;   /* in the order of the threads' shares: an L2 group, or their count plus an SM */
  unsigned busy_sms; /* in the last window */
  GError *error;     /* set between steps, and returned by the next */
} WsMachine;

WsMachine *ws_machine_new(const WsGpu *gpu, const WsPolicies *policies, unsigned threads, GError **error);
void ws_machine_free(WsMachine *machine);

/* Simulates the next window in which anything is due, and appends the SMs' messages for the front end to
 * `notices` (WsEvent) in order of time. */
gboolean ws_machine_step(WsMachine *machine, GArray *notices, GError **error);
void ws_machine_assign_cta(WsMachine *machine, unsigned sm, const WsProgram *program, uint64_t cta,
                           const uint16_t *cluster_sms, uint64_t time);

/* Between steps: the kernels that a programmatic dependent waits for end at `time`. */
void ws_machine_release_dependent(WsMachine *machine, WsProgram *program, uint64_t time);

/* Readies the counters and caches for a launch. */
void ws_machine_begin_kernel(WsMachine *machine, const WsProgram *program);
/* After a flush, a launch has to bring the start of its code into L2. */
void ws_machine_read_code(WsMachine *machine, const WsProgram *program);
void ws_machine_read_counters(const WsMachine *machine, const WsProgram *program, WsCounters *counters);
/* Where the front end counts for the kernel, between steps. */
WsCounters *ws_machine_front_counters(WsMachine *machine, const WsProgram *program);
/* Returns the per-instruction counters, if the program was observed. */
WsInstructionCounters *ws_machine_end_kernel(WsMachine *machine, const WsProgram *program);
/* NULL unless the program timed them. */
WsWaits *ws_machine_take_waits(WsMachine *machine, const WsProgram *program);

/* Between steps: kernels reach this range over the link to the host. */
void ws_machine_map_host(WsMachine *machine, uint64_t address, uint64_t bytes);
/* Between steps: places the page of a kernel's request, if it is the first to touch it. */
void ws_machine_touch_page(WsMachine *machine, const WsEvent *request, WsCounters *counters);
void ws_machine_flush_l2(WsMachine *machine);
void ws_machine_describe_waits(const WsMachine *machine, GString *text);
