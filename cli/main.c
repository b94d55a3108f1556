#define _GNU_SOURCE
#include "cli/commands.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#ifdef __GLIBC__
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#endif

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2, EXIT_INTERRUPTED = 130 };

typedef struct {
  const char *name;
  WsCommandMain *main;
  const char *summary;
} Subcommand;

static const Subcommand subcommands[] = {
    {"run", ws_run_main, "Simulate a trace"},
    {"gemm", ws_gemm_main, "Simulate a matrix multiplication, with no trace"},
    {"sweep", ws_sweep_main, "Run traces and GEMMs over GPUs and config values"},
    {"report", ws_report_main, "Draw a saved run, two runs or a sweep as a web page"},
    {"trace", ws_trace_main, "Trace a CUDA program with no GPU"},
    {"gpus", ws_gpus_main, "List, show and compare the GPU configs"},
    {"convert", ws_convert_main, "Turn a trace into a compact .wst, or into Accel-Sim text"},
    {"info", ws_info_main, "Check and summarise a trace"},
    {"import", ws_import_main, "Turn Accel-Sim's gpgpusim.config and trace.config into a config"},
    {NULL, NULL, NULL},
};

static void print_usage(FILE *out) {
  fputs("warpsim: a cycle-level simulator of NVIDIA GPUs\n\nUsage: warpsim COMMAND [OPTIONS]\n\n", out);
  for (const Subcommand *command = subcommands; command->name; command++)
    fprintf(out, "  %-9s %s\n", command->name, command->summary);
  fputs("\n`warpsim COMMAND --help` lists a command's options; `warpsim --version` prints the version.\n"
        "`warpsim -config FILE -trace LIST` stands in for accel-sim.out.\n",
        out);
}

gboolean ws_parse_flags(GOptionContext *context, int *argc, char ***argv, GError **error) {
  g_autoptr(GError) fault = NULL;
  return g_option_context_parse(context, argc, argv, &fault) ||
         ws_fail(error, WS_ERROR_USAGE, "%s", fault->message);
}

static gboolean dispatch(int argc, char **argv, GError **error) {
  if (g_str_equal(argv[0], "--version") || g_str_equal(argv[0], "-V")) {
    puts("warpsim " WS_VERSION);
    return TRUE;
  }
  if (g_str_equal(argv[0], "help") && argc > 1)
    return dispatch(2, (char *[]){argv[1], "--help", NULL}, error);
  if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[0])) {
    print_usage(stdout);
    return TRUE;
  }
  if (g_str_equal(argv[0], "-config") || g_str_equal(argv[0], "-trace"))
    return ws_accelsim_main(argc, argv, error);
  for (const Subcommand *command = subcommands; command->name; command++) {
    if (g_str_equal(argv[0], command->name)) {
      g_autofree char *name = g_strconcat("warpsim ", command->name, NULL);
      g_set_prgname(name);
      return command->main(argc, argv, error);
    }
  }
  return ws_fail(error, WS_ERROR_USAGE, "there is no command '%s'", argv[0]);
}

/* glibc sets aside 8 MiB of stack and 64 MiB of heap for each thread. Under `ulimit -v`, which batch systems
 * set, a dozen threads would use up the limit on memory that they never touch. */
static void fit_threads_into_address_limit(void) {
#ifdef __GLIBC__
  enum { THREAD_STACK_BYTES = 1 << 20 };
  struct rlimit limit;
  pthread_attr_t attributes;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
      pthread_attr_init(&attributes) != 0)
    return;
  /* The heaps get an eighth of it. */
  mallopt(M_ARENA_MAX, (int)CLAMP(limit.rlim_cur >> 29, 1, 1024));
  pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
#endif
}

int main(int argc, char **argv) {
  /* Numbers are read and written the same way in every locale. */
  (void)setlocale(LC_CTYPE, "");
  /* A file-size limit then fails a write, as a full disk does. */
  (void)signal(SIGXFSZ, SIG_IGN);
  fit_threads_into_address_limit();
  if (argc < 2) {
    print_usage(stderr);
    return EXIT_BAD_USAGE;
  }
  g_autoptr(GError) error = NULL;
  if (dispatch(argc - 1, argv + 1, &error) && (fflush(stdout) != 0 || ferror(stdout)))
    g_set_error(&error, WS_ERROR, WS_ERROR_IO, "cannot write the output: %s", g_strerror(errno));
  if (!error)
    return 0;
  fprintf(stderr, "warpsim: %s\n", error->message);
  if (g_error_matches(error, WS_ERROR, WS_ERROR_USAGE)) {
    fprintf(stderr, "Try `%s --help`.\n", g_get_prgname() ? g_get_prgname() : "warpsim");
    return EXIT_BAD_USAGE;
  }
  return g_error_matches(error, WS_ERROR, WS_ERROR_INTERRUPTED) ? EXIT_INTERRUPTED : EXIT_BAD_INPUT;
}
