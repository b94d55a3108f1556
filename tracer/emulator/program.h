/* A kernel's code, with every function that it may call, decoded once for all its launches. */
#pragma once

#include "tracer/emulator/module.h"
#include "tracer/emulator/operation.h"

#define WS_NO_TARGET UINT32_MAX

typedef struct {
  const uint8_t *bytes;
  uint32_t size;
} WsConstantBank;

typedef struct {
  WsKernelInfo info;
  WsDisassembly *disassembly; /* NULL if the module's is used */
  uint32_t count;
  WsEmuOp *operations;                     /* by ascending pc, and one more that faults */
  WsInstruction *instructions;             /* the same, as a trace has them */
  WsConstantBank banks[WS_CONSTANT_BANKS]; /* bank 0 is each launch's own */
  uint32_t pair_mbarrier; /* its shared offset, in a module that allocates tensor memory; else 0 */
  const WsVectorSet *vectors;
  GStringChunk *routines; /* the text of the code that stands in for the driver's routines */
  uint32_t register_rows; /* how many registers its instructions name */
  bool polls_global_memory, polls_shared_memory;
  bool waits_for_flags;           /* it may poll global memory with loads, not only with atomics */
  bool contends_in_global_memory; /* with a compare-and-swap in a loop */
  bool claims_work;               /* it uses cluster launch control */
  bool allocates;                 /* its module calls malloc() or free() */
  bool finds_reserved_shared;     /* before sm_90, only such a kernel may reach past its own shared memory */
} WsEmuProgram;

/* The module keeps it. */
WsEmuProgram *ws_module_program(WsModule *module, const char *kernel, GError **error);
void ws_emu_program_free(WsEmuProgram *program);

/* loops.c: finds the targets of branches, and marks what could be polling. `traits` are the operations'. */
void ws_emu_program_link(WsEmuProgram *program, const uint32_t *traits);

/* The index of the instruction at `pc`, or WS_NO_TARGET. */
uint32_t ws_emu_program_find(const WsEmuProgram *program, uint64_t pc);
