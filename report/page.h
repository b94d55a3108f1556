/* One self-contained HTML page. The data goes into it as JSON, and the scripts in page/ draw it. */
#pragma once

#include "base/json.h"
#include "sim/gemm/gemm.h"

#include <glib.h>

/* Between these two, write the array "runs" (one or two objects as of `--json`, and optionally their
 * "names") or the array "rows" (a sweep's, as objects). */
WsJson ws_page_begin(FILE *out);
void ws_page_end(WsJson *json);

/* `gemm` is NULL for a trace. */
void ws_page_of_result(FILE *out, const WsResult *result, const WsGemmResult *gemm);
/* `table` holds GStrv, the column names first. */
void ws_page_of_table(FILE *out, const GPtrArray *table);
/* From one or two saved results, or one sweep table. On failure `out` holds part of a page. */
gboolean ws_page_of_files(FILE *out, char **paths, unsigned count, GError **error);
