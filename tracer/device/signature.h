/* What tells apart launches of one kernel that do different work. */
#pragma once

#include "tracer/device/images.h"

/* Notes which parameters the first CTA of a recorded launch reads. */
void ws_entry_learn_parameters(WsEntry *entry, const WsKernel *kernel);
/* A hash of the launch's shape and of the parameters that the kernel is known to read, without the addresses
 * among them. The others do not count, as structs are often passed with members that were never set. Never 0.
 */
uint64_t ws_launch_signature(const WsContext *context, const WsEntry *entry, const WsLaunch *launch,
                             GBytes *parameters);
