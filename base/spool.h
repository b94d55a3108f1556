/* Append-only scratch space: in memory while small, then in an unlinked temporary file (under $TMPDIR). */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct WsSpool WsSpool;

WsSpool *ws_spool_new(void);
WsSpool *ws_spool_ref(WsSpool *spool);
void ws_spool_unref(WsSpool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsSpool, ws_spool_unref)

/* Returns the data's offset. A failure is remembered for ws_spool_check(). Any thread may call these two. */
uint64_t ws_spool_append(WsSpool *spool, const void *data, size_t size);
gboolean ws_spool_check(WsSpool *spool, GError **error);
/* Any number of threads may read at once, while none appends. */
gboolean ws_spool_read(const WsSpool *spool, uint64_t offset, void *data, size_t size, GError **error);

/* Reads exactly `size` bytes. On failure errno is set, to 0 if the file ends too soon. */
gboolean ws_read_at(int descriptor, uint64_t offset, void *data, size_t size);
