#include "traces/open.h"

#include "base/error.h"
#include "traces/read_ahead.h"
#include "traces/text/list.h"
#include "traces/written/open.h"
#include "traces/wst/reader.h"

WsWorkload *ws_workload_open(const char *path, const WsOpenOptions *options, GError **error) {
  static const WsOpenOptions everything = {0};
  options = options ? options : &everything;
  g_autofree char *written = ws_written_file(path);
  if (!written && !ws_is_wst(path)) {
    WsWorkload *text = ws_text_open(path, options, error);
    return text && options->threads > 1 ? ws_workload_read_ahead(text) : text;
  }
  if (options->cubin) {
    g_set_error(error, WS_ERROR, WS_ERROR_USAGE,
                written ? "--cubin is for text traces, not for a hand-written kernel such as %s"
                        : "--cubin is for text traces; give it to `warpsim convert` when you make %s",
                path);
    return NULL;
  }
  return (written ? ws_written_open : ws_wst_open)(path, options, error);
}
