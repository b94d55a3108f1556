#include "traces/written/open.h"

#include "base/text_file.h"
#include "traces/selection.h"
#include "traces/written/script.h"

#define SUFFIX ".wsk"

char *ws_written_file(const char *name) {
  g_autofree char *lower = g_ascii_strdown(name, -1);
  const char *suffix = g_strrstr(lower, SUFFIX);
  size_t length = suffix ? (size_t)(suffix - lower) + strlen(SUFFIX) : 0;
  return suffix && (!name[length] || name[length] == ':') ? g_strndup(name, length) : NULL;
}

WsWorkload *ws_written_open(const char *name, const WsOpenOptions *options, GError **error) {
  g_autofree char *path = ws_written_file(name);
  const char *rest = name + strlen(path);
  g_auto(GStrv) settings = *rest ? g_strsplit_set(rest + 1, ":,", -1) : NULL;
  g_autoptr(WsSelection) selection = ws_selection_new(options, error);
  g_autofree char *text = selection ? ws_read_text_file_up_to(path, WS_MAX_SCRIPT_BYTES, error) : NULL;
  g_autoptr(WsScript) script = text ? ws_script_parse(path, text, settings, error) : NULL;
  g_autoptr(WsKernel) kernel = script ? ws_script_record(script, WS_MAX_SCRIPT_STEPS, error) : NULL;
  if (!kernel)
    return NULL;
  ws_warnings_merge(kernel->warnings, script->warnings);
  bool wanted = ws_selection_wants_number(selection, 1) && ws_selection_take(selection, kernel->launch.name);
  if (!ws_selection_check(selection, path, 1, error))
    return NULL;
  return ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, kernel}, wanted);
}
