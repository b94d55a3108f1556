#include "tracer/tracer.h"

#include "base/error.h"
#include "base/output_file.h"
#include "isa/cuda_tools.h"
#include "traces/selection.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUNTIME_LIBRARY "libwarpsim-cuda.so"
/* The names under which programs look for what it stands in for. */
#define CUDA_RUNTIME "libcudart.so.13"
#define CUDA_DRIVER "libcuda.so.1"

enum { LOADER_FAILURE = 127 };

static char *find_runtime(GError **error) {
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *beside = program ? g_path_get_dirname(program) : NULL;
  g_autofree char *moved = beside ? g_build_filename(beside, "..", WS_LIBDIR, "warpsim", NULL) : NULL;
  const char *folders[] = {g_getenv("WARPSIM_RUNTIME_DIR"), beside, moved, WS_INSTALLED_RUNTIME};
  for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
    g_autofree char *path = folders[i] ? g_build_filename(folders[i], RUNTIME_LIBRARY, NULL) : NULL;
    if (path && g_file_test(path, G_FILE_TEST_EXISTS))
      return g_canonicalize_filename(path, NULL);
  }
  g_set_error(error, WS_ERROR, WS_ERROR_UNSUPPORTED,
              "cannot find " RUNTIME_LIBRARY
              ", which only Linux builds have. Keep it beside warpsim, or set WARPSIM_RUNTIME_DIR");
  return NULL;
}

static gboolean prepare_folder(const char *folder, const WsTraceRequest *request, GError **error) {
  g_autofree char *runtime = find_runtime(error);
  g_autofree char *path = g_build_filename(folder, WS_SETTINGS_FILE, NULL);
  g_autofree WsTraceSettings *settings = g_new0(WsTraceSettings, 1);
  if (!runtime)
    return FALSE;
  if (strchr(folder, ':'))
    return ws_fail(error, WS_ERROR_INPUT, "cannot load a library from %s; set TMPDIR to a path without ':'",
                   folder);
  settings->gpu = *request->gpu;
  settings->options = request->emulator;
  if (g_strlcpy(settings->name, request->chosen.name ? request->chosen.name : "", sizeof settings->name) >=
          sizeof settings->name ||
      g_strlcpy(settings->numbers, request->chosen.numbers ? request->chosen.numbers : "",
                sizeof settings->numbers) >= sizeof settings->numbers)
    return ws_fail(error, WS_ERROR_USAGE, "--kernel and --launches take at most %zu characters",
                   sizeof settings->name - 1);
  for (const char *const *name = (const char *[]){CUDA_RUNTIME, CUDA_DRIVER, NULL}; *name; name++) {
    g_autofree char *link = g_build_filename(folder, *name, NULL);
    if (symlink(runtime, link))
      return ws_fail(error, WS_ERROR_IO, "cannot make the link %s; set TMPDIR to another folder", link);
  }
  return ws_write_file(path, settings, sizeof *settings, error);
}

static char **prepend(char **environment, const char *variable, const char *value) {
  g_autofree char *joined = g_strjoin(":", value, g_environ_getenv(environment, variable), NULL);
  return g_environ_setenv(environment, variable, joined, TRUE);
}

static void set_up_child(void *request) {
  (void)signal(SIGINT, SIG_DFL);
  if (((const WsTraceRequest *)request)->output_to_stderr)
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

static gboolean run(const WsTraceRequest *request, char **command, const char *folder, const char *nvdisasm,
                    int *status, GError **error) {
  /* The loader splits LD_PRELOAD at spaces, and looks for a bare name in LD_LIBRARY_PATH. */
  g_autofree char *library = g_build_filename(strchr(folder, ' ') ? "" : folder, CUDA_RUNTIME, NULL);
  g_autofree char *tools = g_path_get_dirname(nvdisasm);
  g_autofree char *path = g_strjoin(":", g_getenv("PATH") ? g_getenv("PATH") : "/usr/bin:/bin", tools, NULL);
  g_auto(GStrv) environment =
      prepend(prepend(g_get_environ(), "LD_PRELOAD", library), "LD_LIBRARY_PATH", folder);
  environment = g_environ_setenv(g_environ_setenv(environment, "PATH", path, TRUE), WS_TRACE_FOLDER_VARIABLE,
                                 folder, TRUE);
#ifdef __SANITIZE_ADDRESS__
  environment = prepend(prepend(environment, "LD_PRELOAD", "libasan.so.8"), "ASAN_OPTIONS", "detect_leaks=0");
#endif
  /* Ctrl-C ends the program, and we live to clear up. */
  void (*previous)(int) = signal(SIGINT, SIG_IGN);
  g_autoptr(GError) fault = NULL;
  g_spawn_sync(NULL, command, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, set_up_child,
               (void *)request, NULL, NULL, status, &fault);
  (void)signal(SIGINT, previous);
  return !fault ||
         ws_fail(error, WS_ERROR_INPUT, "%s. Name the program with its path, as in ./app", fault->message);
}

static gboolean collect(const char *folder, const char *program, int status, WsOutputFile *output,
                        GError **error) {
  g_autofree char *error_path = g_build_filename(folder, WS_ERROR_FILE, NULL);
  g_autofree char *trace_path = g_build_filename(folder, WS_TRACE_FILE, NULL);
  g_autofree char *message = NULL;
  if (g_file_get_contents(error_path, &message, NULL, NULL))
    return ws_fail(error, WS_ERROR_INPUT, "%s", message);
  if (WIFSIGNALED(status))
    return ws_fail(error, WTERMSIG(status) == SIGINT ? WS_ERROR_INTERRUPTED : WS_ERROR_INPUT,
                   "%s ended with signal %d (%s); no trace was written", program, WTERMSIG(status),
                   g_strsignal(WTERMSIG(status)));
  if (WEXITSTATUS(status))
    return ws_fail(error, WS_ERROR_INPUT, "%s exited with status %d; no trace was written%s", program,
                   WEXITSTATUS(status),
                   WEXITSTATUS(status) == LOADER_FAILURE
                       ? ". An undefined symbol above is a CUDA call that the tracer does not support: avoid "
                         "it, or see the NVBit route in docs/tracing.md"
                       : "");
  g_autoptr(GMappedFile) trace = g_mapped_file_new(trace_path, FALSE, NULL);
  if (!trace)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s launched no kernel that the tracer saw. It must be built with CUDA 13, best with nvcc "
                   "-cudart shared, and end by returning from main or calling exit",
                   program);
  return ws_output_file_write(output, g_mapped_file_get_contents(trace), g_mapped_file_get_length(trace),
                              error) &&
         ws_output_file_commit(output, error);
}

static void remove_folder(const char *folder) {
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_unlink(path);
  }
  g_rmdir(folder);
}

gboolean ws_trace_program(const WsTraceRequest *request, char **command, const char *output, GError **error) {
  g_autoptr(WsSelection) selection = ws_selection_new(&request->chosen, error);
  g_autofree char *nvdisasm = selection ? ws_cuda_tool_find("nvdisasm", error) : NULL;
  g_autoptr(WsOutputFile) file = nvdisasm ? ws_output_file_new(output, error) : NULL;
  g_autofree char *folder = file ? g_dir_make_tmp("warpsim-XXXXXX", error) : NULL;
  if (!folder)
    return FALSE;
  int status = 0;
  gboolean done = prepare_folder(folder, request, error) &&
                  run(request, command, folder, nvdisasm, &status, error) &&
                  collect(folder, command[0], status, file, error);
  remove_folder(folder);
  return done;
}
