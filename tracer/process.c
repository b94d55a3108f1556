#include "tracer/process.h"

#include "base/error.h"
#include "isa/cuda_tools.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAND_IN "libwarpsim-cuda.so"
#define DRIVER "libcuda.so.1"
/* Kernels that the program may hand over before we have taken the first. */
#define CREDITS "12"

/* The names under which programs look for what we stand in for, in the order in which they are preloaded. */
static const struct {
  const char *name, *file;
} LIBRARIES[] = {
    {"libcudart.so.12", "libwarpsim-cudart12.so"},
    {DRIVER, STAND_IN},
    {"libcudart.so.13", "libwarpsim-cudart13.so"},
    {"libcublas.so.12", "libwarpsim-cublas12.so"},
    {"libcublas.so.13", "libwarpsim-cublas13.so"},
    {"libcublasLt.so.12", "libwarpsim-cublasLt12.so"},
    {"libcublasLt.so.13", "libwarpsim-cublasLt13.so"},
    {"libcudnn.so.9", "libwarpsim-cudnn9.so"},
    {"libcuda.so", STAND_IN}, /* for programs that link code as they run, as Triton does */
};

static char *find_stand_ins(GError **error) {
  g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *beside = program ? g_path_get_dirname(program) : NULL;
  g_autofree char *moved = beside ? g_build_filename(beside, "..", WS_LIBDIR, "warpsim", NULL) : NULL;
  const char *folders[] = {g_getenv("WARPSIM_RUNTIME_DIR"), beside, moved, WS_INSTALLED_RUNTIME};
  for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
    g_autofree char *path = folders[i] ? g_build_filename(folders[i], STAND_IN, NULL) : NULL;
    if (path && g_file_test(path, G_FILE_TEST_EXISTS))
      return g_canonicalize_filename(folders[i], NULL);
  }
  g_set_error(error, WS_ERROR, WS_ERROR_UNSUPPORTED,
              "cannot find " STAND_IN
              ", which only Linux builds have. Keep it beside warpsim, or set WARPSIM_RUNTIME_DIR");
  return NULL;
}

/* Opened for both reading and writing, so that it never waits for the other side or reports its end. */
static int make_fifo(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  return mkfifo(path, 0600) ? -1 : open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

static WsTraceSession *make_session(const char *folder) {
  g_autofree char *path = g_build_filename(folder, WS_SESSION_FILE, NULL);
  int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0)
    return NULL;
  errno = posix_fallocate(descriptor, 0, sizeof(WsTraceSession));
  void *session = errno
                      ? MAP_FAILED
                      : mmap(NULL, sizeof(WsTraceSession), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  return session == MAP_FAILED ? NULL : session;
}

static gboolean fill_folder(WsTracedProcess *process, const WsTraceRequest *request, GError **error) {
  g_autofree char *stand_ins = find_stand_ins(error);
  const char *folder = process->folder;
  if (!stand_ins)
    return FALSE;
  if (strchr(folder, ':'))
    return ws_fail(error, WS_ERROR_INPUT, "cannot load a library from %s; set TMPDIR to a path without ':'",
                   folder);
  bool made = (process->session = make_session(folder)) &&
              (process->messages = make_fifo(folder, WS_MESSAGES_FILE)) >= 0 &&
              (process->credits = make_fifo(folder, WS_CREDITS_FILE)) >= 0 &&
              write(process->credits, CREDITS, strlen(CREDITS)) > 0;
  for (size_t i = 0; made && i < G_N_ELEMENTS(LIBRARIES); i++) {
    g_autofree char *link = g_build_filename(folder, LIBRARIES[i].name, NULL);
    g_autofree char *target = g_build_filename(stand_ins, LIBRARIES[i].file, NULL);
    if (!g_file_test(target, G_FILE_TEST_EXISTS))
      return ws_fail(error, WS_ERROR_UNSUPPORTED, "cannot find %s; build or install all of warpsim", target);
    made = !symlink(target, link);
  }
  if (!made)
    return ws_fail(error, WS_ERROR_IO, "cannot make a file in %s: %s; set TMPDIR to another folder", folder,
                   g_strerror(errno));
  WsTraceSession *session = process->session;
  session->gpu = *request->gpu;
  session->gpu.registry = NULL;
  session->options = request->options;
  session->skip = request->chosen.skip;
  if (g_strlcpy(session->name, request->chosen.name ? request->chosen.name : "", sizeof session->name) >=
          sizeof session->name ||
      g_strlcpy(session->numbers, request->chosen.numbers ? request->chosen.numbers : "",
                sizeof session->numbers) >= sizeof session->numbers)
    return ws_fail(error, WS_ERROR_USAGE, "--kernel and --launches take at most %zu characters",
                   sizeof session->name - 1);
  return TRUE;
}

static char **prepend(char **environment, const char *variable, const char *value) {
  g_autofree char *joined = g_strjoin(":", value, g_environ_getenv(environment, variable), NULL);
  return g_environ_setenv(environment, variable, joined, TRUE);
}

static char **environment_of(const char *folder, const char *nvdisasm) {
  char **environment = prepend(g_get_environ(), "LD_LIBRARY_PATH", folder);
  for (size_t i = G_N_ELEMENTS(LIBRARIES); i-- > 0;) {
    /* The loader splits LD_PRELOAD at spaces, and looks for a bare name in LD_LIBRARY_PATH. */
    g_autofree char *library = g_build_filename(strchr(folder, ' ') ? "" : folder, LIBRARIES[i].name, NULL);
    environment = prepend(environment, "LD_PRELOAD", library);
  }
#ifdef __SANITIZE_ADDRESS__
  environment = prepend(prepend(environment, "LD_PRELOAD", "libasan.so.8"), "ASAN_OPTIONS", "detect_leaks=0");
#endif
  g_autofree char *tools = g_path_get_dirname(nvdisasm);
  g_autofree char *path = g_strjoin(":", g_getenv("PATH") ? g_getenv("PATH") : "/usr/bin:/bin", tools, NULL);
  g_autofree char *driver = g_build_filename(folder, DRIVER, NULL);
  const char *settings[][2] = {
      {"PATH", path},
      {WS_TRACE_FOLDER_VARIABLE, folder},
      {"NVTX_INJECTION64_PATH", driver},
      /* On a machine with GPUs of its own, PyTorch counts them through NVML. */
      {"CUDA_VISIBLE_DEVICES", "0"},
      {"TRITON_LIBCUDA_PATH", folder},
      /* PyTorch's own attention kernels can be traced, and cuDNN's cannot. */
      {"TORCH_CUDNN_SDPA_DEPRIORITIZED", "1"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
    environment = g_environ_setenv(environment, settings[i][0], settings[i][1], TRUE);
  return environment;
}

static void set_up_program(void *request) {
  if (((const WsTraceRequest *)request)->output_to_stderr)
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* Out of our process group, so that a signal to the group leaves it to do its work. */
static void set_up_janitor(void *data G_GNUC_UNUSED) {
  setsid();
}

static gboolean start_janitor(WsTracedProcess *process, GError **error) {
  char *command[] = {"/bin/sh", "-c", "kill -KILL $(cat); rm -rf \"$0\"", process->folder, NULL};
  return g_spawn_async_with_pipes(
      NULL, command, NULL,
      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, set_up_janitor,
      NULL, &process->janitor, &process->janitor_input, NULL, NULL, error);
}

gboolean ws_traced_process_start(WsTracedProcess *process, const WsTraceRequest *request, char **command,
                                 GError **error) {
  *process = (WsTracedProcess){.messages = -1, .credits = -1, .janitor_input = -1};
  g_autofree char *nvdisasm = ws_cuda_tool_find("nvdisasm", error);
  process->folder = nvdisasm ? g_dir_make_tmp("warpsim-XXXXXX", error) : NULL;
  if (!process->folder || !start_janitor(process, error) || !fill_folder(process, request, error))
    return FALSE;
  g_auto(GStrv) environment = environment_of(process->folder, nvdisasm);
  g_autoptr(GError) fault = NULL;
  if (!g_spawn_async(NULL, command, environment,
                     G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_DO_NOT_REAP_CHILD,
                     set_up_program, (void *)request, &process->program, &fault))
    return ws_fail(error, WS_ERROR_INPUT, "%s. Name the program with its path, as in ./app", fault->message);
  dprintf(process->janitor_input, "%d\n", process->program);
  return TRUE;
}

void ws_traced_process_adopt(const WsTracedProcess *process) {
  dprintf(process->janitor_input, "%d\n", process->session->process);
}

static void end_child(GPid *child, int *status) {
  if (!*child)
    return;
  kill(*child, SIGKILL);
  while (waitpid(*child, status, 0) < 0 && errno == EINTR)
    continue;
  *child = 0;
}

bool ws_traced_process_has_ended(WsTracedProcess *process) {
  if (process->program && waitpid(process->program, &process->status, WNOHANG))
    process->program = 0;
  return !process->program;
}

void ws_traced_process_kill(WsTracedProcess *process) {
  if (process->program && process->session->process && !process->session->stopped)
    kill(process->session->process, SIGKILL);
  end_child(&process->program, &process->status);
}

void ws_traced_process_clear(WsTracedProcess *process) {
  ws_traced_process_kill(process);
  if (process->session)
    munmap(process->session, sizeof *process->session);
  g_autoptr(GDir) listing = process->folder ? g_dir_open(process->folder, 0, NULL) : NULL;
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = g_build_filename(process->folder, name, NULL);
    g_unlink(path);
  }
  if (listing)
    g_rmdir(process->folder);
  g_free(process->folder);
  end_child(&process->janitor, NULL);
  int descriptors[] = {process->messages, process->credits, process->janitor_input};
  for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
    if (descriptors[i] >= 0)
      close(descriptors[i]);
}
