/* A kernel's accesses to the host's memory. L2 keeps none of it, as measured on an H100. */
#pragma once

#include "mem/l2/state.h"

void ws_host_link_init(WsHostLink *link, const WsGpu *gpu);
/* Carries out a read, write or atomic, and sets when the visit is done. */
void ws_host_link_access(WsL2Visit *visit);
