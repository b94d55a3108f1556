/* What one request does in L2: the tags that it changes, and the ports and links that it takes. Ports in
 * series are reserved for the same moment, so that the slowest decides. */
#pragma once

#include "mem/l2/state.h"

/* Has the host fetch the tags that the visit will need. */
void ws_l2_prefetch(const WsL2Visit *visit);
/* Carries out a read, write, atomic or copy, and sets when the visit is done. */
void ws_l2_access(WsL2Visit *visit);
