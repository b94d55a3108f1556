/* The state of a running launch. Each host thread runs whole clusters, whose warps take short turns. Copies
 * and asynchronous products end some turns after they are issued; how long they take is for the simulator to
 * say. */
#pragma once

#include "base/error.h"
#include "tracer/emulator/program.h"
#include "tracer/emulator/vector/sets.h"
#include "traces/recorder.h"

/* Generic addresses: each window is 4 GiB. */
#define WS_SHARED_WINDOW 0x1f0000000000ULL
#define WS_LOCAL_WINDOW 0x1f0100000000ULL
#define WS_SHARED_OFFSET_MASK ((1U << WS_RANK_SHIFT) - 1)

/* Room past RZ lets an instruction that starts at any register touch as many as it likes. */
#define WS_ZERO_ROWS 8 /* from RZ on, so that RZ can stand for a wide operand */
#define WS_REGISTER_ROWS 400
#define WS_BARRIER_SLOTS 16
#define WS_REMEMBERED_GROUPS 8U /* of wgmma */
#define WS_UNRECORDED UINT64_MAX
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
typedef struct WsEmuGrid WsEmuGrid;
typedef struct WsMatrices WsMatrices;
typedef struct WsRaces WsRaces;
typedef struct WsDefinedness WsDefinedness;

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
  uint32_t warps;             /* a mask of those that wait */
} WsEmuBarrier;

typedef struct {
  WsEmuCluster *cluster;
  uint32_t rank;
  uint64_t number;      /* in dispatch order */
  uint64_t recorded_as; /* its number in the trace, or WS_UNRECORDED */
  WsDim3 id;
  uint32_t live_warps;
  uint8_t *shared;
  uint32_t *releases; /* of each 8 bytes of it; NULL unless the kernel may spin on shared memory */
  WsEmuBarrier barriers[WS_BARRIER_SLOTS];
  uint32_t (*tmem)[WS_TMEM_COLUMNS]; /* NULL until it is used */
  uint32_t tmem_taken;               /* a bit for each 32 columns */
  uint32_t tmem_allocator;           /* the index of the last operation that took some */
  WsEmuWarp *warps;
} WsEmuCta;

/* Warps leave a barrier together on a GPU, and some kernels rely on one not getting far ahead. So their turns
 * start at so many instructions, and grow. */
#define WS_TURN_AFTER_BARRIER 12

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
  char *register_block;  /* the allocation that holds them */
  uint8_t *local;        /* each lane's stack; NULL until it is used */
  uint32_t lowest_local; /* the lowest offset in it that was accessed */
  WsPolling polling;
  GQueue copies, products; /* WsPending: what DEPBAR and WARPGROUP.DEPBAR wait for */
  WsLanes thread_ids[3];
  /* From here to `splits`, zero at the start. */
  uint32_t predicates[WS_PREDICATE_SLOTS]; /* lane masks; all or none for uniform ones */
  uint32_t uniforms[WS_SASS_ZERO + 16];
  uint32_t barrier_voters, barrier_votes, barrier_result;
  uint32_t short_turn;                 /* the instructions of its next turn, soon after a barrier; else 0 */
  uint32_t left_in_round, round_trips; /* see is_on_round_trip() */
  bool barrier_needs_all;              /* the last BAR.RED was an AND */
  uint32_t cluster_arrived, cluster_generation;
  uint32_t copy_groups, product_groups; /* committed so far */
  uint32_t copy_counter;                /* the scoreboard on which the last group of copies counts */
  uint32_t issued_products, ended_products;
  uint32_t
      committed_products[WS_REMEMBERED_GROUPS]; /* how many had been issued at each of the last commits */
  uint32_t offering; /* lanes that join a warp-wide operation from several places in the code */
  uint32_t split_count;
  WsLanes convergence[WS_BARRIER_SLOTS]; /* each lane's view of B0 to B15, so that recursion nests */
  WsSplit splits[WS_LANES];
  WsLanes saved_pc[2];
  WsLanes offered, partners; /* of each lane in `offering`: its operand, and all the lanes that take part */
};

struct WsEmuCluster {
  uint32_t live_warps;
  uint32_t arrived_warps, generation; /* the cluster barrier */
  bool has_polled, turn_is_over;
  uint64_t round;             /* how often each warp has had a turn */
  uint64_t pending;           /* WsPending in `in_flight` and in its warps' `copies` */
  GQueue in_flight;           /* WsPending that signal an mbarrier, and tcgen05's work */
  WsRaces *races;             /* NULL without --check */
  WsDefinedness *definedness; /* NULL without --check or --skip-values */
  WsEmuCta *ctas;
  WsEmuWarp *warps; /* CTA after CTA */
};

typedef enum { WS_READ_PADDING, WS_WRAPPED_TMEM_LANE, WS_USED_UNCOMPUTED, WS_NOTICE_KINDS } WsNoticeKind;

typedef struct {
  char *text;
  uint64_t batch;
} WsNotice;

/* How an operation's lanes lay when it was last recorded as a stride or a pattern, and that record. */
typedef struct {
  WsWideLanes offsets; /* from the first lane */
  const WsRecorder *recorder;
  uint64_t to_base;
  uint32_t mask, lanes, form, parameter;
} WsAccessShape;

#define WS_ACCESS_SHAPES 256

/* One host thread's share of a launch. */
struct WsEmuRun {
  /* The same in every thread. */
  WsDevice *device;
  WsModule *module;
  const WsEmuProgram *program;
  WsEmuGrid *grid;
  WsLaunch launch;
  WsDim3 cluster_grid;
  uint64_t cluster_count;
  uint32_t cluster_size, warps_per_cta, resident_clusters;
  uint32_t shared_limit, stack_bytes; /* bytes that a CTA and a thread can address */
  bool checks, observes;              /* --check; that or --skip-values */
  bool skips_ctas;
  uint8_t *bank0;
  WsConstantBank banks[WS_CONSTANT_BANKS];

  /* Of the batch of clusters that it is running. */
  uint64_t batch, next_item, end_item;
  uint64_t claimed;                         /* clusters that never started, as others took over their work */
  uint64_t executed, last_progress, budget; /* warp instructions */
  uint64_t slept;                           /* nanoseconds */
  bool is_first;                            /* all earlier batches have ended */
  WsRecorder *recorder;                     /* NULL if nothing is recorded */
  GError *error;

  GPtrArray *running, *spare; /* WsEmuCluster */
  GHashTable *releases;       /* from a sector to its count and time; only in a kernel that polls */
  uint32_t *patience;         /* by operation: how often its waiting was in vain */
  WsAllocation recent[64];    /* the last that an operation accessed, by its index */
  uint32_t approximations;    /* a bit for each WsApproximation */
  WsNotice notices[WS_NOTICE_KINDS];
  GHashTable *reported;  /* the kinds of hazard that each operation has been named in */
  WsAccessShape *shapes; /* WS_ACCESS_SHAPES, by operation; NULL if nothing is recorded */
  uint64_t order_waits;
  uint32_t round;       /* of all running clusters, from 1 */
  bool round_awaited;   /* a warp goes on in the next */
  WsMatrices *matrices; /* scratch space for tensor-core products; NULL until it is used */
  uint32_t *payload;    /* of the operation that is running */
  uint32_t payload_words, payload_room;
};

/* faults.c: "0x0040: LDG... (file:line)" for the operation with this index. */
char *ws_describe_operation(const WsEmuRun *run, uint32_t index);
/* Stops the launch; the message gets the kernel, the CTA and the instruction. */
void ws_fault(WsEmuWarp *warp, WsErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void ws_unsupported(WsEmuWarp *warp, const char *what);
/* Reports something that could go wrong on a GPU, once for each instruction. `other` is the index of a second
 * one that is involved, or WS_NO_TARGET. */
void ws_hazard(WsEmuWarp *warp, uint32_t other, const char *message);
/* Warns of the first occurrence of each kind in a launch. */
void ws_notice(WsEmuWarp *warp, WsNoticeKind kind, const char *message);
/* Adds the launch's approximations and notices to the warnings of the trace and the device. */
void ws_report_warnings(const WsEmuRun *run);

static inline void ws_approximate(WsEmuRun *run, WsApproximation approximation) {
  run->approximations |= 1U << approximation;
}

/* Room for `words` more in the record of the running operation; add what is used to `payload_words`. */
static inline uint32_t *ws_payload_room(WsEmuRun *run, size_t words) {
  if (run->payload_words + words > run->payload_room) {
    run->payload_room = 2 * (uint32_t)(run->payload_words + words);
    run->payload = g_renew(uint32_t, run->payload, run->payload_room);
  }
  return run->payload + run->payload_words;
}

static inline void ws_add_payload(WsEmuWarp *warp, const void *data, size_t bytes) {
  if (!warp->recorder)
    return;
  memcpy(ws_payload_room(warp->run, bytes / 4), data, bytes);
  warp->run->payload_words += bytes / 4;
}

static inline const WsInstruction *ws_instruction_of(const WsEmuWarp *warp, const WsEmuOp *op) {
  return &warp->run->program->instructions[op - warp->run->program->operations];
}

/* scheduler.c: runs the batch's clusters to their end, or sets `run->error`. */
void ws_emu_schedule(WsEmuRun *run);

/* clusters.c: `id` counts in the grid, `number` in dispatch order and `recorded_as` in the trace. */
WsDim3 ws_first_cta_of(const WsEmuRun *run, uint64_t id);
WsEmuCluster *ws_emu_cluster_start(WsEmuRun *run, uint64_t id, uint64_t number, uint64_t recorded_as);
void ws_emu_cluster_end(WsEmuRun *run, WsEmuCluster *cluster);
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
/* The SASS, a line an instruction, that stands in for a routine which starts a TMA copy; NULL for others. */
char **ws_system_routine_code(const char *name);
