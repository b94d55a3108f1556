/* Finds a text trace's files, under the names that the tracer's versions and its users give them. */
#pragma once

#include <glib.h>

#include <stdbool.h>

/* The folder's kernel lists, one for each CUDA context; or, if it has none, its kernel files in launch order.
 */
GPtrArray *ws_find_trace_files(const char *folder, GError **error);
/* The file that a list means by `name`, which may have been compressed, unpacked or grouped since; or NULL.
 */
char *ws_find_kernel_file(const char *folder, const char *name);
/* Whether the file starts as a kernel's does. A pipe is taken to, unread. */
gboolean ws_is_kernel_file(const char *path, bool *is_kernel, GError **error);
