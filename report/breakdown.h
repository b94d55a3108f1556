/* Where the time of a run went. */
#pragma once

#include "base/json.h"
#include "sim/result.h"

/* An operator is the outermost NVTX range with "::" in its name, as PyTorch's have, or else the innermost
 * range. A module is the ranges around an operator. */
typedef enum { WS_BY_OPERATOR, WS_BY_MODULE, WS_BY_KERNEL, WS_GROUPINGS } WsGrouping;
extern const char *const ws_grouping_names[WS_GROUPINGS];

typedef struct {
  char *name;
  uint64_t calls, cycles;
  double time_us;
  double share;  /* of all kernels' times added up */
  bool stand_in; /* some of its kernels are */
} WsTimeShare;

/* WsTimeShare, the longest first. Empty if no kernel has such a range. */
GPtrArray *ws_time_shares(const WsResult *result, WsGrouping grouping);
/* The members `ranges` and `operator`, if the launch has any. */
void ws_json_ranges(WsJson *json, const WsLaunch *launch);
/* The members `time_by_*`, `copy_time_us` and `copies`. */
void ws_json_breakdown(WsJson *json, const WsResult *result);
