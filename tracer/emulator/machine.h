/* The state of a running launch. Warps take turns on one host thread, and every asynchronous operation is
 * complete as soon as it is issued: time is the simulator's business. */
#pragma once

#include "base/error.h"
#include "tracer/emulator/program.h"
#include "traces/recorder.h"

/* Generic addresses: each window is 4 GiB. */
#define WS_SHARED_WINDOW 0x1f0000000000ULL
#define WS_LOCAL_WINDOW 0x1f0100000000ULL
#define WS_SHARED_OFFSET_MASK ((1U << WS_RANK_SHIFT) - 1)

/* Room past RZ lets an instruction that starts at any register touch as many as it likes. */
#define WS_REGISTER_ROWS 400
#define WS_BARRIER_SLOTS 16
#define WS_TMEM_LANES 128
#define WS_TMEM_COLUMNS 512

#define WS_EACH_LANE(lane) for (unsigned lane = 0; (lane) < WS_LANES; (lane)++)
#define WS_EACH_BIT(bit, mask) \
  for (uint32_t left_##bit = (mask), bit; left_##bit && ((bit) = (uint32_t)__builtin_ctz(left_##bit), true); \
       left_##bit &= left_##bit - 1)

typedef uint32_t WsLanes[WS_LANES];
typedef uint64_t WsWideLanes[WS_LANES];

typedef struct WsEmuRun WsEmuRun;
typedef struct WsEmuCluster WsEmuCluster;

/* Lanes wait for the bits `mask` of a word to differ from `value`. */
typedef struct {
  const uint32_t *word;
  uint32_t mask, value;
} WsWatch;

typedef enum {
  WS_READY,
  WS_AT_BSYNC,    /* for the rest of convergence barrier `argument` */
  WS_AT_WARPSYNC, /* for the lanes in `argument` */
  WS_AT_BAR,      /* for the warp's other lanes to reach a BAR too */
  WS_BLOCKED,     /* for `watch` */
  WS_TRYING,      /* for `watch`, but it may time out */
  WS_POLLING,     /* for any of `watches`; it may go round again if nothing else can */
} WsWait;

/* Lanes of a warp that are at one place in the code and not running. */
typedef struct {
  uint32_t next, lanes;
  WsWait wait;
  uint32_t argument;
  bool timed_out;
  WsWatch watch;
  GArray *watches;
} WsSplit;

/* Passes of a loop that may turn out to be polling: see polling.c. */
typedef struct {
  const WsEmuOp *first; /* the load that opens a pass; NULL outside such a loop */
  uint64_t read_hash, state_hash;
  uint32_t repeats;
  bool slept, waited;
  GArray *watches; /* WsWatch */
  GArray *held;    /* words: records that are kept back */
} WsPolling;

typedef struct {
  uint32_t generation;
  uint32_t arrived, expected; /* threads, in whole warps; 0 expected stands for all */
  uint32_t voters, votes;     /* BAR.RED */
  uint32_t warps;             /* a mask of those that will want the result */
} WsEmuBarrier;

typedef struct {
  WsEmuCluster *cluster;
  uint32_t rank;
  uint64_t number; /* in dispatch order */
  WsDim3 id;
  uint32_t live_warps;
  uint8_t *shared;
  WsEmuBarrier barriers[WS_BARRIER_SLOTS];
  uint32_t (*tmem)[WS_TMEM_COLUMNS]; /* NULL until it is used */
  uint32_t tmem_taken;               /* a bit for each 32 columns */
  WsEmuWarp *warps;
} WsEmuCta;

struct WsEmuWarp {
  WsEmuRun *run;
  WsEmuCta *cta;
  uint32_t number; /* in its CTA */
  uint32_t live;   /* lanes that have not exited */
  uint32_t active; /* those that are running, all at `next`; 0 if none is */
  uint32_t next;   /* the index of their next operation */
  uint32_t mask;   /* those whose guard is true, and that are recorded */
  bool timed_out;  /* this operation waited in vain, and must not wait again */
  bool unrecorded; /* this operation leaves no record now */
  WsWarpRecorder *recorder;
  WsLanes *registers;
  uint8_t *local; /* each lane's stack; NULL until it is used */
  WsPolling polling;
  /* From here to `splits`, zero at the start. */
  uint32_t predicates[WS_PREDICATE_SLOTS]; /* lane masks; all or none for uniform ones */
  uint32_t uniforms[WS_SASS_ZERO + 16];
  uint32_t barrier_voters, barrier_votes, barrier_result;
  bool barrier_needs_all; /* the last BAR.RED was an AND */
  uint32_t cluster_arrived, cluster_generation;
  uint32_t split_count;
  WsLanes convergence[WS_BARRIER_SLOTS]; /* each lane's view of B0 to B15, so that recursion nests */
  WsSplit splits[WS_LANES];
  WsLanes saved_pc[2];
};

struct WsEmuCluster {
  uint32_t live_warps;
  uint32_t arrived_warps, generation; /* the cluster barrier */
  uint64_t next_claim;                /* the cluster whose work it would take over */
  bool has_polled, turn_is_over;
  WsEmuCta *ctas;
  WsEmuWarp *warps; /* CTA after CTA */
};

struct WsEmuRun {
  WsDevice *device;
  WsModule *module;
  const WsEmuProgram *program;
  WsLaunch launch;
  WsDim3 cluster_grid;
  uint32_t cluster_size, warps_per_cta, resident_clusters;
  uint32_t shared_limit, stack_bytes; /* bytes that a CTA and a thread can address */
  uint8_t *bank0;
  WsConstantBank banks[WS_CONSTANT_BANKS];
  WsRecorder *recorder; /* NULL if nothing is recorded */
  GError *error;

  GPtrArray *running, *spare; /* WsEmuCluster */
  uint64_t next_cluster, cluster_count, started_ctas;
  GHashTable *claimed; /* the numbers of those from `next_cluster` on whose work was taken over */
  uint64_t executed, last_progress;
  GHashTable *releases; /* from a sector to its count and time; only in a kernel that polls */
  uint32_t *patience;   /* by operation: how often its waiting was in vain */
  WsAllocation recent;  /* the last that was accessed */
  uint32_t warned;      /* WsApproximation */
  GArray *payload;      /* words, of the operation that is running */
};

/* faults.c: stops the launch; the message gets the kernel, the CTA and the instruction. */
void ws_fault(WsEmuWarp *warp, WsErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void ws_unsupported(WsEmuWarp *warp, const char *what);
/* Adds the sentence for `approximation` to the trace's warnings. */
void ws_approximate(WsEmuRun *run, WsApproximation approximation);

/* Appends to the record of the running operation. */
static inline void ws_add_payload(WsEmuWarp *warp, const void *data, size_t bytes) {
  if (warp->recorder)
    g_array_append_vals(warp->run->payload, data, (unsigned)(bytes / 4));
}

/* scheduler.c: runs every cluster to its end, or sets `run->error`. */
void ws_emu_schedule(WsEmuRun *run);

/* clusters.c */
WsDim3 ws_first_cta_of(const WsEmuRun *run, uint64_t cluster);
WsEmuCluster *ws_emu_cluster_start(WsEmuRun *run, uint64_t number);
void ws_emu_cluster_free(const WsEmuRun *run, WsEmuCluster *cluster);

/* divergence.c: parks `lanes` of the running ones; they go on at operation `next`. */
WsSplit *ws_park(WsEmuWarp *warp, uint32_t lanes, uint32_t next, WsWait wait, uint32_t argument);
/* Parks all running lanes, which will execute this operation again. */
WsSplit *ws_retry_later(WsEmuWarp *warp, WsWait wait, WsWatch watch);
/* With no lanes running, picks some that can. False if there are none. */
bool ws_resume_lanes(WsEmuWarp *warp);
/* Lets the lanes of `split` go on without those they wait for, as hardware does when those yield. */
void ws_abandon_convergence(WsEmuWarp *warp, WsSplit *split);

/* barriers.c: every live lane of the warp is at a BAR. */
void ws_emu_barrier_arrive(WsEmuWarp *warp);
void ws_emu_warp_exited(WsEmuWarp *warp);

/* mbarrier.c */
void ws_emu_mbarrier_prologue(WsEmuCta *cta, uint32_t offset);

/* system_calls.c: runs the driver routine that is symbol number `symbol`. */
void ws_system_call(WsEmuWarp *warp, uint32_t symbol);
