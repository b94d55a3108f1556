/* What one request does in L2: the tags that it changes, and the ports and links that it takes. Ports in
 * series are reserved for the same moment, so that the slowest decides. */
#pragma once

#include "mem/l2/state.h"

/* Carries out a read, write, atomic or copy, and sets when the visit is done. */
void ws_l2_access(WsL2Visit *visit);
