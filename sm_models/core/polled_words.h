/* Words of shared memory on which warps spin, sm_80's mbarriers among them. A spin is recorded as a wait for
 * the word's nth release: a store, an atomic or an mbarrier update. */
#pragma once

#include "sm_models/core/state.h"

#define WS_POLLED_WORD_BYTES 8U

/* Holds back the issuing instruction's results until the word at `offset` has had that many. */
void ws_word_await(WsSm *sm, WsWarp *warp, uint32_t offset, uint32_t releases);
/* Does nothing for a word that the kernel never awaits. */
void ws_word_release(WsSm *sm, WsCta *cta, uint32_t offset, uint64_t cycle);
bool ws_word_describe_wait(const WsWarp *warp, GString *text);
