/* The interface between the core of an SM and its units (sm_models/units/).
 *
 * The core calls a unit through the functions below, all of them optional. A unit reports back through
 * warp.h: when an instruction's results are ready, and when its warp may go on. Units never call each other
 * or the issue stage; what two of them share, such as the MIO queues or the mbarriers, is in the core. */
#pragma once

#include "base/arena.h"
#include "isa/instruction.h"
#include "mem/message.h"

typedef struct WsSm WsSm;
typedef struct WsCta WsCta;
typedef struct WsWarp WsWarp;

/* Takes the instruction that `warp` issues now. It has at least one active lane. */
typedef void WsUnitIssue(WsSm *sm, WsWarp *warp);
typedef void WsUnitHear(WsSm *sm, const WsEvent *message);

typedef struct {
  WsUnitIssue *issue[WS_OP_COUNT];
  WsUnitHear *hear[WS_MESSAGE_KINDS];
  void (*warp_exited)(WsSm *sm, WsWarp *warp);
  void (*cta_ended)(WsSm *sm, WsCta *cta);
  /* For a deadlock report: says what the warp waits for and returns true, if it waits for this unit. */
  bool (*describe_wait)(const WsWarp *warp, GString *text);
} WsSmUnit;

#define WS_MAX_SM_UNITS 16

/* All units of an SM, merged for dispatch. The lists end with NULL. */
typedef struct {
  WsUnitIssue *issue[WS_OP_COUNT];
  WsUnitHear *hear[WS_MESSAGE_KINDS];
  void (*warp_exited[WS_MAX_SM_UNITS])(WsSm *sm, WsWarp *warp);
  void (*cta_ended[WS_MAX_SM_UNITS])(WsSm *sm, WsCta *cta);
} WsUnitTable;
