/* How warpsim and the stand-in inside a traced program talk: through files in the folder that an environment
 * variable names. Both come from one build, so what they exchange is plain structs. */
#pragma once

#include "tracer/emulator/emulator.h"
#include "traces/workload.h"

#define WS_TRACE_FOLDER_VARIABLE "WARPSIM_TRACE_FOLDER"
#define WS_SESSION_FILE "session"   /* a WsTraceSession, which both sides map */
#define WS_MESSAGES_FILE "messages" /* a FIFO of WsTraceMessage */
#define WS_CREDITS_FILE "credits"   /* a FIFO with a byte for each kernel that the program may hand over */
#define WS_KERNEL_FILE "kernel-%u"  /* a .wst section, by its launch's number; the reader removes it */
#define WS_ERROR_FILE "error"

/* What is done with a program's launches. */
typedef struct {
  WsEmulatorOptions emulator;
  bool sample;             /* record only the CTAs and launches that the sampler needs */
  bool stop;               /* end the program after the last launch that is wanted */
  bool waits_for_profiler; /* record only between cudaProfilerStart and cudaProfilerStop */
} WsTraceOptions;

typedef struct {
  WsGpu gpu;
  WsTraceOptions options;
  char name[1024], numbers[1024]; /* as in WsOpenOptions; empty for all */
  uint64_t skip;

  /* Written by the program. */
  _Atomic int process;                /* the one that uses the GPU; 0 until there is one */
  _Atomic uint32_t launches, matched; /* those that have a number, and those of them that were chosen */
  _Atomic uint64_t all_launches, warp_instructions;
  _Atomic bool stopped; /* by `stop` */
} WsTraceSession;

typedef enum { WS_TRACE_COMMAND, WS_TRACE_WARNING, WS_TRACE_HAZARD } WsTraceMessageKind;

typedef struct {
  WsTraceMessageKind kind;
  uint32_t text_bytes; /* that follow */
  WsCommand command;   /* a kernel has its number in `launch`, and its description's offset in `address` */
} WsTraceMessage;
