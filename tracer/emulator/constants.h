/* Constant bank 0: what the driver tells a kernel about its launch, and then the parameters. */
#pragma once

#include "tracer/emulator/machine.h"

/* Fills `run->bank0`, which is zeroed device memory. */
void ws_constants_fill(WsEmuRun *run, const WsEmulation *emulation, uint64_t grid_workspace);

/* False if `op` reads a word of the driver's that we do not know. */
bool ws_constants_are_known(uint32_t arch, const WsKernelInfo *info, const WsEmuOp *op);
/* Whether `op` asks where the driver's part of shared memory is. */
bool ws_locates_reserved_shared(uint32_t arch, const WsEmuOp *op);
