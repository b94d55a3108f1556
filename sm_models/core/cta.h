/* The life of CTAs on an SM, and messages between the CTAs of a cluster. */
#pragma once

#include "sm_models/core/state.h"

void ws_cta_start(WsSm *sm, WsCta *cta);
void ws_cta_end(WsSm *sm, WsCta *cta);
void ws_cta_clear(WsCta *cta);
/* The resident CTA that a message from another SM is for, or NULL if it has gone. */
WsCta *ws_cta_find(WsSm *sm, const WsEvent *message);
/* A message for the CTA of that rank in the cluster. */
WsEvent ws_cta_message(const WsCta *cta, unsigned rank, WsMessageKind kind, uint64_t time);
/* One of the kernel's `writes` is done. */
void ws_write_acknowledged(WsSm *sm, unsigned owner);
