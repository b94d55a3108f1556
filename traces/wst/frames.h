/* An open .wst file, from which any thread may read checked frames. */
#pragma once

#include "traces/kernel.h"
#include "traces/wst/format.h"

typedef struct WsWstFile WsWstFile;

/* Checks header and trailer, and sets `index` to the index frame's offset. */
WsWstFile *ws_wst_file_open(const char *path, uint64_t *index, GError **error);
/* The section at `start`, as a file of its own. */
WsWstFile *ws_wst_file_section(WsWstFile *file, uint64_t start, uint64_t bytes, GError **error);
/* Opens a file that holds one section and nothing else. Messages call it `name`. */
WsWstFile *ws_wst_section_open(const char *path, const char *name, GError **error);
uint64_t ws_wst_file_version(const WsWstFile *file);
uint64_t ws_wst_file_size(const WsWstFile *file);
bool ws_wst_file_read(const WsWstFile *file, uint64_t offset, void *data, size_t bytes);
WsWstFile *ws_wst_file_ref(WsWstFile *file);
void ws_wst_file_unref(WsWstFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsWstFile, ws_wst_file_unref)
const char *ws_wst_file_path(const WsWstFile *file);

/* Replaces `content` with that of the frame at `*offset`, and moves `*offset` past it. The dictionary may be
 * empty. */
gboolean ws_wst_read_frame(WsWstFile *file, uint64_t *offset, WsChunk dictionary, GByteArray *content,
                           GError **error);
GVariant *ws_wst_read_variant(WsWstFile *file, uint64_t offset, const char *type, GError **error);
/* A member that is an array of numbers, as `count` items of `item_bytes`. It lives as long as `variant`. */
const void *ws_wst_member(GVariant *variant, unsigned member, size_t item_bytes, size_t *count);
/* A member that is an array of strings, NULL-terminated. Free the array alone. */
const char **ws_wst_strings(GVariant *variant, unsigned member, size_t *count);

/* Returns FALSE. */
gboolean ws_wst_fail_damaged(const WsWstFile *file, uint64_t offset, GError **error);
