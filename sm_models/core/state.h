/* The state of an SM, which its core and its units share. */
#pragma once

#include "mem/cache/cache.h"
#include "mem/coalescer.h"
#include "mem/noc/link.h"
#include "sm_models/core/program.h"
#include "sm_models/core/unit.h"
#include "sm_models/core/wait_table.h"
#include "sm_models/schedulers/scheduler.h"
#include "sm_models/timeline.h"

#define WS_WARPS_PER_SCHEDULER 64
#define WS_MAX_CTA_WARPS 1024
#define WS_NAMED_BARRIERS 16
#define WS_WARPGROUP_WARPS 4

/* Why a warp is not a candidate for issue. */
typedef enum {
  WS_BLOCK_NONE,
  WS_BLOCK_OPERANDS,
  WS_BLOCK_FETCH,
  WS_BLOCK_BARRIER,
  WS_BLOCK_CLUSTER,
  WS_BLOCK_MBARRIER,
  WS_BLOCK_GROUPS,
  WS_BLOCK_COUNTER,
  WS_BLOCK_FENCE,
  WS_BLOCK_WARPGROUP,
  WS_BLOCK_REGISTERS,
  WS_BLOCK_TMEM,
  WS_BLOCK_GRID,
  WS_BLOCK_DRAIN,
  WS_BLOCK_DONE,
} WsBlock;

typedef struct WsSubCore WsSubCore;

/* A dependence slot is one word, so that the latest of several is their maximum:
 * operations of unknown duration (12 bits) | the cycle at which the known ones are done | a WsStall (5 bits)
 */
#define WS_SLOT_PENDING (1ULL << 52)
#define WS_SLOT_STALL_BITS 5

struct WsWarp {
  _Alignas(WS_HOST_LINE_BYTES) const WsStep *step; /* the next to issue, or the one that it is blocked in */
  uint64_t *slots;
  uint64_t accounted; /* its stalls are counted up to this cycle, before which it cannot issue */
  WsSubCore *sub_core;
  uint32_t run; /* steps left in the record, this one included */
  uint32_t mask;
  uint32_t line;          /* the line of code that it holds */
  uint32_t closed_before; /* its pipe's `closed_cycles` when it became a candidate */
  uint16_t owner;
  uint16_t index;   /* within the SM */
  uint8_t position; /* within the sub-core */
  uint8_t lanes;
  uint8_t block;      /* WsBlock */
  uint8_t last_stall; /* WsStall */
  bool observed;

  const uint32_t *next_record, *chunk_end;
  const uint32_t *payload;
  uint32_t payload_words;
  uint32_t outstanding; /* operations that will come back to it */
  const WsProgram *program;
  WsCta *cta;
  uint64_t awaited;         /* depends on `block` */
  uint64_t operations_done; /* cycle */

  uint64_t started;   /* what follows is seldom used, and is not prefetched */
  uint16_t number;    /* within the CTA */
  uint16_t registers; /* a thread */
  uint32_t cluster_arrivals;
  uint32_t open_copies; /* unfinished async copies that are in no group yet */
  uint32_t closed_groups;
  WsQueue groups;                    /* of async copies: see groups.h */
  uint64_t copies_done, groups_done; /* cycles */
};

/* When each of the last few instructions leaves the queue: the oldest decides when another may enter. */
typedef struct {
  uint64_t *leave_times;
  uint32_t next;
} WsMemoryQueue;

typedef struct {
  uint64_t free; /* the cycle from which it takes another instruction */
  WsPort port;
} WsPipeState;

struct WsSubCore {
  WsWaitTable waits;
  uint64_t next_issue; /* the first cycle in which a warp can issue; `view` has those that can */
  uint64_t candidates; /* warps that wait only for a known cycle or for a pipe */
  uint64_t next_slot;  /* no issue before this */
  uint64_t accounted;  /* issue slots are counted up to this cycle */
  WsWarp *warps;
  uint64_t *l0_lines;
  uint64_t banks_busy; /* until this cycle */
  WsSchedulerView view;
  uint64_t bank_free[WS_MAX_REGISTER_BANKS];
  uint32_t closed_cycles[WS_PIPE_COUNT]; /* in which each could take nothing, so far */
  WsPipeState pipes[WS_PIPE_COUNT];
  WsMemoryQueue queues[2]; /* WS_PIPE_SHARED, WS_PIPE_GLOBAL */
  uint64_t active_since;
  uint64_t *arrival, *cta_warps; /* what `view` shows */
  uint64_t occupied, fetching;   /* warps */
  uint32_t running, cta_count;
};

typedef struct WsWarpgroup WsWarpgroup;

struct WsCta {
  const WsProgram *program; /* NULL while the slot is free */
  void *streams;            /* the source's; NULL until the CTA starts */
  uint64_t number;
  uint32_t rank;
  uint32_t warp_count, live_warps, unfinished_warps; /* live: still issuing */
  uint64_t started, end_time;
  WsWarp **warps;
  uint64_t *slot_memory;
  size_t slot_capacity;
  uint32_t warp_capacity;
  struct {
    uint32_t arrived, expected; /* warps; 0 expected for all that are live */
    uint64_t last_arrival;
  } barriers[WS_NAMED_BARRIERS];
  uint32_t cluster_phase;               /* cluster barriers that all of its warps have reached */
  uint32_t peer_phases[WS_MAX_CLUSTER]; /* the same, as last heard from each CTA */
  uint16_t cluster_sms[WS_MAX_CLUSTER];
  WsQueue mbarriers, mbarrier_waits;
  WsQueue polled_words, word_waits; /* see polled_words.h */
  WsWarpgroup *warpgroups;          /* NULL until its first wgmma */
  uint64_t tensor_done;             /* when its tcgen05 work so far ends */
  uint32_t spare_registers, tmem_columns;
  bool resizes_registers;
  bool triggered; /* it has let programmatic dependents start */
};

/* An instruction that waits for answers. */
typedef enum { WS_FOR_RESULT, WS_FOR_NOTHING, WS_FOR_COPY, WS_FOR_FENCE, WS_FOR_TMA_LOAD } WsPurpose;

typedef struct {
  _Alignas(WS_HOST_LINE_BYTES) uint32_t unanswered;
  uint32_t group;
  uint64_t start, done;
  const WsStep *step;
  const WsProgram *program;
  WsWarp *warp;
  uint8_t purpose; /* WsPurpose */
  uint8_t queue_entry;
  uint16_t return_cycles; /* on the sub-core's bus */
  uint8_t array_cycles;   /* in the data array, once its misses are in */
  bool missed;
} WsOperation;

/* A line of the write buffer. */
typedef struct {
  WsEvent message; /* `time` is that of its latest store */
  WsByteMask bytes;
} WsBufferedWrite;

typedef struct {
  WsBufferedWrite *lines; /* oldest first */
  uint32_t count;
  bool timer_is_set;
} WsWriteBuffer;

typedef struct {
  WsCache cache; /* a line's note holds, for each sector, the miss that brings it, plus one */
  WsQueue requests;
  WsPool misses, waiters;
  uint32_t read_credits, write_credits;
  uint64_t blocked_since; /* when the first request found no credit; 0 if it has not */
  bool has_listeners;     /* any of these, or the scheduler, wants to hear of accesses */
  WsBinding prefetcher, bypass;
  WsWriteBuffer writes;
  WsPort tags, texture;
  uint64_t tag_ticks, data_ticks;
} WsL1;

typedef struct {
  uint64_t *lines; /* direct-mapped: address | 1 while it is on its way */
  uint32_t count;
} WsCodeTags;

/* What this SM holds of one running kernel. */
typedef struct {
  uint32_t ctas, ended_ctas, writes;
  uint64_t active_since, active_cycles;
} WsResidence;

struct WsSm {
  uint64_t now;
  uint64_t next_issue; /* as of the end of the last run */
  WsTally *tallies;
  WsSubCore *sub_cores;
  unsigned sub_core_count;
  const WsGpu *gpu;
  const WsUnitTable *units;
  WsBinding scheduler;
  bool scheduler_counts; /* it has counters of its own */
  bool holds_loads;      /* the scheduler may */
  uint64_t issued;       /* counted only for such a one */
  WsWarp *issuing;
  struct WsAccessMemo *memo;
  unsigned index;
  unsigned sub_core_bytes; /* of `sub_cores` and their small arrays, which follow them in memory */
  GError *error;

  WsPort lsu, data, operands; /* `operands`: shared memory, as the tensor core sees it */
  uint64_t lsu_ticks, sub_core_lsu_ticks;
  WsPool operations; /* WsOperation */
  WsL1 l1;
  uint32_t l0_count;
  WsCodeTags code, constants;
  WsQueue constant_loads;
  WsPort constant_port;
  WsPort tensor, tmem;
  WsQueue tensor_queue; /* tcgen05 end times */
  uint32_t free_tmem_columns;

  WsCta *ctas;
  uint32_t resident_ctas, warps_per_sub_core, next_sub_core;
  uint64_t warps_started, l1_serial;
  WsPort launcher, barrier_unit;
  WsResidence *residences;
  WsLink link;
};

static inline WsCounters *ws_counters_of(const WsSm *sm, const WsWarp *warp) {
  return &sm->tallies[warp->owner].counters;
}

static inline uint32_t ws_step_index(const WsProgram *program, const WsStep *step) {
  return (uint32_t)(step - program->steps);
}

static inline const WsInstruction *ws_instruction_of(const WsWarp *warp) {
  return warp->step->instruction;
}

static inline WsOperation *ws_operation_at(WsSm *sm, uint32_t index) {
  return ws_pool_at(&sm->operations, WsOperation, index);
}

/* Takes the port that shared memory and L1 share, and returns the tick at which it is free. The tensor core,
 * which books its reads far ahead, gives way: it alone waits for `operands`. */
static inline uint64_t ws_use_data_port(WsSm *sm, WsCounters *counters, uint64_t duration) {
  counters->busy_ticks[WS_UNIT_shared] += duration;
  ws_port_reserve(&sm->operands, ws_ticks(sm->now), duration);
  return ws_port_reserve(&sm->data, ws_ticks(sm->now), duration);
}

/* The issuing instruction's payload, if it has at least a `Type`. */
#define ws_payload(warp, Type) \
  ((warp)->payload_words * 4 >= sizeof(Type) ? (const Type *)(warp)->payload : NULL)

static inline void ws_sm_send(WsSm *sm, const WsEvent *message) {
  ws_post(&sm->link.outbox, message);
}
