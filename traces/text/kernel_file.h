/* Reads one launch from its text file, in any of the tracer's forms. */
#pragma once

#include "traces/selection.h"
#include "traces/text/compiled_code.h"
#include "traces/text/known.h"

typedef struct {
  WsSelection *selection;
  WsCompiledCode *compiled; /* may be NULL */
  unsigned threads;
  WsKnownKernels *known; /* may be NULL */
} WsTextOptions;

/* Sets `kernel` to NULL, having read only the header, if the selection does not take it. */
gboolean ws_text_read_kernel(const char *path, uint32_t number, const WsTextOptions *options,
                             WsKernel **kernel, GError **error);
