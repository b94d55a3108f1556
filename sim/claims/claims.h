/* Cluster launch control. The tiles of a traced kernel are cut apart (tiles.h) and handed out as it runs: the
 * next cluster of the grid is launched where there is room, or goes to the claim that arrives first. */
#pragma once

#include "sim/machine.h"

typedef struct WsClaims WsClaims;

/* NULL if the kernel claims nothing, or keeps the share-out of its trace, which `warnings` then says. It does
 * so if it could be `sampled` and the GPU holds as many clusters as the trace. */
WsClaims *ws_claims_new(const WsMachine *machine, WsKernel *kernel, bool sampled, WsWarnings *warnings);
void ws_claims_free(WsClaims *claims);

/* What runs in the kernel's place. Its streams depend on the answers, so only the machine may read them. */
WsKernel *ws_claims_kernel(const WsClaims *claims);
/* Between steps: the cluster that runs `tile` asks for another. Returns whether that cancels the launch of
 * the cluster at `next_cta`, the first that has not been placed. */
bool ws_claims_answer(WsClaims *claims, uint32_t tile, uint64_t next_cta);
/* Call when the kernel has ended. Returns the one that was traced. */
WsKernel *ws_claims_end(const WsClaims *claims);
