/* Waits on global memory, resolved where the address lives: each is for the nth release of a sector. */
#pragma once

#include "mem/message.h"

typedef struct WsReleases WsReleases;

WsReleases *ws_releases_new(void);
void ws_releases_free(WsReleases *releases);
/* Forgets the counts of a kernel that has ended. */
void ws_releases_forget(WsReleases *releases, unsigned kernel);

/* Both append to `woken` the WS_MESSAGE_AWAIT requests that are now satisfied, timed at that moment. */
void ws_releases_await(WsReleases *releases, const WsEvent *request, WsQueue *woken);
void ws_releases_count(WsReleases *releases, unsigned kernel, uint64_t address, uint64_t time,
                       WsQueue *woken);
