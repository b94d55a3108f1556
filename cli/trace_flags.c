#include "cli/trace_flags.h"

#include "base/error.h"

void ws_trace_flags_clear(WsTraceFlags *flags) {
  g_free(flags->cubin);
  g_free(flags->name);
  g_free(flags->numbers);
}

void ws_trace_flags_add(WsTraceFlags *flags, GOptionContext *context) {
  const GOptionEntry entries[] = {
      {"cubin", 0, 0, G_OPTION_ARG_FILENAME, &flags->cubin,
       "The traced cubin or executable, for the control bits and operands that text traces lack", "FILE"},
      {"kernel", 0, 0, G_OPTION_ARG_FILENAME, &flags->name, "Only kernels whose name contains a match",
       "REGEX"},
      {"launches", 0, 0, G_OPTION_ARG_FILENAME, &flags->numbers, "Only these launches: 3, 2-5,9 or 10-",
       "LIST"},
      {NULL}};
  g_option_context_add_main_entries(context, entries, NULL);
  g_option_context_set_description(
      context, "TRACE is an Accel-Sim trace folder, a kernelslist(.g), one kernel's file, or a .wst.");
}

const char *ws_trace_argument(int argc, char **argv, GError **error) {
  int first = argc > 1 && g_str_equal(argv[1], "--") ? 2 : 1;
  if (argc == first + 1)
    return argv[first];
  g_set_error(error, WS_ERROR, WS_ERROR_USAGE,
              "name one trace: a folder, a kernelslist(.g), a kernel's file or a .wst");
  return NULL;
}

WsOpenOptions ws_trace_flags_options(const WsTraceFlags *flags, unsigned threads) {
  return (WsOpenOptions){
      .threads = threads, .cubin = flags->cubin, .name = flags->name, .numbers = flags->numbers};
}
