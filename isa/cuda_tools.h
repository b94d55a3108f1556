/* Finds and runs NVIDIA's binary utilities, nvdisasm and cuobjdump. */
#pragma once

#include <glib.h>

/* Looks in $WARPSIM_CUDA_TOOLS alone if that is set; else on PATH, next to nvcc, under $CUDA_HOME and
 * /usr/local/cuda, and in .tools/bin beside the folder of the running program. The error says how to get it.
 */
char *ws_cuda_tool_find(const char *name, GError **error);

/* Runs `arguments` (the tool's name first, NULL last), in which /dev/stdin is a file that holds `input`.
 * Returns the tool's output. */
char *ws_cuda_tool_run(const char *const *arguments, GBytes *input, GError **error);

/* The cubins in a file, as GBytes: the file itself if it is one, else those that cuobjdump finds in an
 * executable, a library or a fatbin. */
GPtrArray *ws_cuda_extract_cubins(const char *path, GError **error);

/* Writes `bytes` to a new temporary file, which the caller removes, and returns its path. */
char *ws_cuda_tool_input(GBytes *bytes, GError **error);
