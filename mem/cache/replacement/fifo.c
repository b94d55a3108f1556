/* First in, first out: a line's word is the time of its arrival. */
#include "mem/cache/replacement/replacement.h"

WS_MECHANISM(fifo, .kind = WS_KIND_REPLACEMENT, .name = "fifo", .help = "Evicts the line that came in first",
             .ops = &(const WsReplacementOps){ws_stamp_insertion, ws_oldest_stamp, NULL});
