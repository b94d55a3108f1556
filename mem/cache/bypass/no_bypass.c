/* Every line is taken in. */
#include "mem/cache/bypass/bypass.h"

WS_MECHANISM(no_bypass, .kind = WS_KIND_BYPASS, .name = "none", .help = "Every line is taken in",
             .ops = &(const WsBypassOps){NULL});
