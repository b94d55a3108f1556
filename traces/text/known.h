/* Kernels that have been parsed, kept for later files that differ from theirs only in the launch's number.
 * Where the results of repeated launches are reused, parsing them again would take nearly all of the time. */
#pragma once

#include "traces/kernel.h"

typedef struct WsKnownKernels WsKnownKernels;

WsKnownKernels *ws_known_kernels_new(void);
void ws_known_kernels_free(WsKnownKernels *known);

/* Returns `launch` with the code and streams of an earlier file like `path`. NULL if there was none, or if
 * `path` cannot be read, which is for its parser to report. */
WsKernel *ws_known_kernels_find(WsKnownKernels *known, const char *path, const WsLaunch *launch);
/* Keeps what was parsed from the file that was last looked for in vain. */
void ws_known_kernels_add(WsKnownKernels *known, const char *path, WsKernel *kernel);
