#include "generators/call.h"

#include "traces/placeholder.h"

WsKernel *ws_call_kernel_new(const WsLaunch *launch, const WsCall *call) {
  WsLaunch plain = {.name = launch->name,
                    .range = launch->range,
                    .id = launch->id,
                    .stream = launch->stream,
                    .grid = {1, 1, 1},
                    .block = {1, 1, 1},
                    .cluster = {1, 1, 1}};
  return ws_placeholder_new(&plain, (const uint64_t *)call, sizeof *call / sizeof(uint64_t));
}
