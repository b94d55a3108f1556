/* What a program asks of the GPU, one command at a time, so that memory does not follow its length. */
#pragma once

#include "traces/kernel.h"

typedef enum {
  WS_COMMAND_END,
  WS_COMMAND_KERNEL,
  WS_COMMAND_COPY, /* to the device, or a memset: leaves its range in L2 */
  WS_COMMAND_SYNC, /* later kernels start after all earlier ones have ended, whatever their streams */
  WS_COMMAND_WAIT, /* later kernels of `stream` start after those of `awaited` up to `launch` have ended */
  WS_COMMAND_READ_BACK,   /* a copy to the host, which changes nothing on the GPU */
  WS_COMMAND_HOST_MEMORY, /* the range is in the host's memory, which kernels reach over its link */
} WsCommandKind;

typedef enum {
  WS_COPY_UNKNOWN,
  WS_COPY_FROM_HOST,
  WS_COPY_TO_HOST,
  WS_COPY_ON_DEVICE,
  WS_COPY_FILL
} WsCopyKind;

/* How a copy leaves its lines. Sampling uses the last two to stand for accesses that it skips. */
typedef enum {
  WS_LEFT_BY_HOST,   /* clean, in their home slices */
  WS_LEFT_BY_READS,  /* clean, in every partition */
  WS_LEFT_BY_WRITES, /* dirty, in their home slices */
} WsLeftBy;

typedef struct {
  WsCommandKind kind;
  WsKernel *kernel; /* the caller's reference */
  uint64_t address, bytes;
  WsLeftBy left_by;
  /* A copy of a known kind follows the earlier kernels of its stream; any other, all earlier kernels. */
  WsCopyKind copy;
  bool pageable; /* the host's side of the copy is not pinned */
  uint64_t stream;
  union {
    uint64_t awaited;
    uint64_t source; /* of a copy within the GPU; 0 if unknown */
  };
  uint32_t launch;
} WsCommand;

typedef struct WsWorkload WsWorkload;

/* A source embeds this as its first member. Kernels stay valid after their workload is freed. */
struct WsWorkload {
  gboolean (*next)(WsWorkload *workload, WsCommand *command, GError **error);
  void (*free)(WsWorkload *workload);
  uint64_t kernel_count; /* for progress; 0 if unknown */
  WsWarnings *warnings;  /* about the whole source, complete after WS_COMMAND_END; may be NULL */
};

static inline void ws_workload_free(WsWorkload *workload) {
  if (workload)
    workload->free(workload);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsWorkload, ws_workload_free)

/* Plays `commands` in order; takes its own reference to each kernel. */
WsWorkload *ws_workload_from_commands(const WsCommand *commands, size_t count);
