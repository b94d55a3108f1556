/* A kernel made ready for one GPU: each instruction as a step with its pipe, its timing and the dependence
 * slots that it waits for and sets.
 *
 * A slot is one of the compiler's six counters where the kernel has control bits, and otherwise a register
 * of a scoreboard. Issue cannot tell the two apart. */
#pragma once

#include "hardware/counters.h"
#include "hardware/occupancy.h"
#include "mem/message.h"
#include "traces/kernel.h"

typedef enum {
  WS_PIPE_NONE,
  WS_PIPE_FP32,
  WS_PIPE_IMAD,
  WS_PIPE_FP16,
  WS_PIPE_ALU,
  WS_PIPE_FP64,
  WS_PIPE_SFU,
  WS_PIPE_UNIFORM,
  WS_PIPE_BRANCH,
  WS_PIPE_TENSOR,
  WS_PIPE_SHARED, /* the two queues in front of the load/store unit */
  WS_PIPE_GLOBAL,
  WS_PIPE_COUNT,
} WsPipe;

#define WS_MAX_REGISTER_BANKS 4
#define WS_CONSTANT_LINE_BYTES 64U

typedef struct {
  uint16_t slot;
  uint16_t latency; /* for a result: until it is ready, or what it adds to an unknown latency */
} WsSlotUse;

/* What an issue adds to the counters, whenever it comes. Steps share a few of these, so that an issue need
 * only be counted, as a WsIssueCount. */
typedef struct {
  uint32_t unit, ticks;        /* WsUnit */
  uint32_t work_counter, work; /* the index among WsCounters that `work` is added to for each active lane */
  uint32_t fma_bits;
  uint32_t stall;
} WsStepCost;

/* The waits of a step, and all that a fixed one sets, are padded with repeats to a multiple of these, as the
 * host could not predict the length of a loop over them. */
#define WS_WAITS_AT_ONCE 4
#define WS_SETS_AT_ONCE 2

typedef struct {
  const WsInstruction *instruction;
  const WsSlotUse *uses; /* the waits, then the results, then the sources that must not be overwritten yet */
  uint16_t waits, results, sources; /* a fixed step's sources count as results */
  uint8_t op;                       /* WsOp */
  uint8_t pipe;                     /* WsPipe */
  uint8_t linked_pipe;              /* shares lanes with `pipe` */
  uint8_t stall;
  uint8_t result_stall; /* WsStall of a warp that waits for its result... */
  uint8_t throttle;     /* ...and of one that waits for its pipe */
  int8_t always_closed; /* -1 if that pipe is a queue, for which all of a wait counts; else 0 */
  bool yield;
  bool fixed;             /* nothing happens but that its results become ready */
  bool may_conflict;      /* it reads one register bank more than once */
  bool compares : 1;      /* a compare-and-swap, which has two operands */
  bool spins : 1;         /* ATOMS.CAST.SPIN, which tries one lane of each bank and fails the others */
  bool filters : 1;       /* a texture read that does more than fetch a texel */
  uint16_t request_flags; /* WsMessageFlag that its kind of atomic adds */
  uint32_t cost;          /* among the program's */
  uint32_t interval, linked_interval;           /* ticks */
  uint32_t line;                                /* within the kernel's code */
  uint32_t constant_line;                       /* plus one; 0 if it reads no constant */
  uint8_t bank_reads[2][WS_MAX_REGISTER_BANKS]; /* [1]: when the same warp issued the instruction before */
} WsStep;

typedef struct {
  WsKernel *kernel;
  WsStep *steps;
  WsSlotUse *uses;
  GArray *costs; /* WsStepCost */
  uint32_t slots;
  uint32_t group_counters; /* the compiler's counters that count async groups */
  bool has_control_bits, has_cluster_barrier, polls_shared;
  WsOccupancy occupancy;
  uint32_t cluster_size;

  /* Set at launch. */
  uint16_t owner;  /* its slot among the running kernels */
  uint64_t serial; /* differs for every launch */
  uint64_t code_address, constant_address;
  uint64_t prerequisites_end; /* of the kernels that it overlaps in its stream; WS_NEVER while they run */
  bool observed;              /* per-instruction counts are wanted */
  bool times_waits;           /* and a WsWaits too */
  GArray *timeline;           /* WsSpan, written by `timeline_sm` alone; may be NULL */
  uint32_t timeline_sm, timeline_limit;
} WsProgram;

/* Fails if the kernel does not fit on the GPU or needs a unit that it lacks. */
WsProgram *ws_program_new(const WsGpu *gpu, WsKernel *kernel, GError **error);
void ws_program_free(WsProgram *program);
/* `issues` has an entry for each of the program's costs. */
void ws_program_count_issues(const WsProgram *program, const WsIssueCount *issues, WsCounters *counters);

/* dependences.c: sets every step's slot uses, stall and register reads. `latencies` are by step. */
void ws_program_link(WsProgram *program, const WsGpu *gpu, const uint16_t *latencies);
