/* Results on disk, named by a digest of all that they depend on. A file appears whole or not at all and its
 * content follows from its name, so any number of processes and nodes can share the folder without locks. */
#pragma once

#include <glib.h>

/* $WARPSIM_CACHE, else warpsim/ in the user's cache folder. The caller frees it. */
char *ws_cache_default_folder(void);
/* Makes a folder within the cache, and its parents. */
gboolean ws_cache_make_folder(const char *folder, GError **error);

/* Adds a text to a digest so that no two sequences of texts give the same bytes. NULL counts as "". */
void ws_digest_text(GChecksum *digest, const char *text);
/* A text that changes whenever the file does; NULL if there is no file. The caller frees it. */
char *ws_file_stamp(const char *path);
/* Adds a file's content. With a `cache`, an unchanged file is read only the first time. */
gboolean ws_digest_file(GChecksum *digest, const char *cache, const char *path, GError **error);

/* NULL unless a sound entry of `count` cells is there. */
GStrv ws_cache_load(const char *cache, const char *key, unsigned count);
gboolean ws_cache_store(const char *cache, const char *key, char **cells, GError **error);
