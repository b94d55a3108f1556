/* Which of a trace's launches are wanted. */
#pragma once

#include "traces/open.h"

typedef struct WsSelection WsSelection;

WsSelection *ws_selection_new(const WsOpenOptions *options, GError **error);
void ws_selection_free(WsSelection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsSelection, ws_selection_free)

/* A source asks these of each launch in turn, the second only after a yes to the first. */
bool ws_selection_wants_number(const WsSelection *selection, uint64_t number);
bool ws_selection_take(WsSelection *selection, const char *name);
bool ws_selection_wants_later(const WsSelection *selection, uint64_t number);
/* So far, the skipped ones included. */
uint64_t ws_selection_matched(const WsSelection *selection);

/* How many kernels will be taken if so many numbers are wanted; 0 if that depends on their names. */
uint64_t ws_selection_expected(const WsSelection *selection, uint64_t wanted_numbers);
/* At the end: fails if a choice was made and it matched none of the `launches` in `path`. */
gboolean ws_selection_check(const WsSelection *selection, const char *path, uint64_t launches,
                            GError **error);
