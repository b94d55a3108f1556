/* A running program as a workload. */
#include "base/error.h"
#include "tracer/process.h"
#include "traces/selection.h"
#include "traces/wst/reader.h"

#include <glib-unix.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/wait.h>

enum { LOADER_FAILURE = 127, POLL_MILLISECONDS = 10 };

typedef struct {
  WsWorkload workload;
  WsTraceRequest request;
  char *name;
  WsSelection *selection;
  WsTracedProcess process;
  bool adopted;
  uint64_t kernels, calls;
  GMainContext *signals; /* NULL unless they are caught */
  bool got_interrupt, got_termination;
} ProgramWorkload;

static gboolean note_signal(void *flag) {
  *(bool *)flag = true;
  return G_SOURCE_CONTINUE;
}

static void catch_signal(GMainContext *context, int number, bool *flag) {
  g_autoptr(GSource) source = g_unix_signal_source_new(number);
  g_source_set_callback(source, note_signal, flag, NULL);
  g_source_attach(source, context);
}

static void watch(ProgramWorkload *program) {
  WsTracedProcess *process = &program->process;
  const WsTraceSession *session = process->session;
  if (program->signals)
    g_main_context_iteration(program->signals, FALSE);
  if (program->got_interrupt || program->got_termination || session->stopped)
    ws_traced_process_kill(process);
  if (session->process && !program->adopted) {
    ws_traced_process_adopt(process);
    program->adopted = true;
  }
  if (program->request.on_progress && session->process)
    program->request.on_progress(session->all_launches, session->warp_instructions, program->request.data);
}

/* False if the program ended first. */
static bool receive(ProgramWorkload *program, void *data, size_t bytes) {
  WsTracedProcess *process = &program->process;
  for (char *at = data, *end = at + bytes; at < end;) {
    watch(program);
    bool ended = ws_traced_process_has_ended(process);
    ssize_t got = read(process->messages, at, (size_t)(end - at));
    if (got > 0)
      at += got;
    else if (ended)
      return false;
    else
      poll(&(struct pollfd){process->messages, POLLIN}, 1, POLL_MILLISECONDS);
  }
  return true;
}

static gboolean take_kernel(ProgramWorkload *program, WsCommand *command, GError **error) {
  g_autofree char *path = g_strdup_printf("%s/" WS_KERNEL_FILE, program->process.folder, command->launch);
  WsKernel *kernel = ws_wst_open_section(path, program->name, command->address, command->launch, error);
  g_unlink(path);
  *command = (WsCommand){WS_COMMAND_KERNEL, kernel};
  program->kernels++;
  program->calls += kernel && kernel->call;
  G_GNUC_UNUSED ssize_t written = write(program->process.credits, "", 1);
  return kernel != NULL;
}

static gboolean finish_early(ProgramWorkload *program, GError **error) {
  if (program->got_termination || !program->kernels || !program->request.interrupted)
    return ws_fail(error, WS_ERROR_INTERRUPTED, "%s was interrupted; no trace was written", program->name);
  *program->request.interrupted = true;
  ws_warn(program->workload.warnings,
          "The program was interrupted, and the trace holds only its first launches.");
  return TRUE;
}

static gboolean finish(ProgramWorkload *program, GError **error) {
  const WsTraceSession *session = program->process.session;
  const char *name = program->name;
  int status = session->stopped ? 0 : program->process.status;
  g_autofree char *path = g_build_filename(program->process.folder, WS_ERROR_FILE, NULL);
  g_autofree char *message = NULL;
  if (program->got_interrupt || program->got_termination ||
      (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT))
    return finish_early(program, error);
  if (g_file_get_contents(path, &message, NULL, NULL))
    return ws_fail(error, WS_ERROR_INPUT, "%s", message);
  if (WIFSIGNALED(status))
    return ws_fail(error, WS_ERROR_INPUT, "%s ended with signal %d (%s); no trace was written", name,
                   WTERMSIG(status), g_strsignal(WTERMSIG(status)));
  const WsEmulatorOptions *emulator = &session->options.emulator;
  /* With values skipped, a program that checks its results is bound to fail. */
  if (WEXITSTATUS(status) && emulator->skip_values && program->kernels)
    ws_warn(program->workload.warnings,
            "The program exited with status %d, perhaps because its values were skipped. "
            "Launches that it would have made after that are missing.",
            WEXITSTATUS(status));
  else if (WEXITSTATUS(status))
    return ws_fail(error, WS_ERROR_INPUT, "%s exited with status %d; no trace was written%s", name,
                   WEXITSTATUS(status),
                   WEXITSTATUS(status) == LOADER_FAILURE
                       ? ". Check that its libraries can be found, and that it was built with CUDA 12 or 13"
                       : "");
  if (!session->all_launches)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s launched no kernel that the tracer saw. It must be built with CUDA 12 or 13", name);
  if (!session->launches)
    return ws_fail(error, WS_ERROR_INPUT,
                   "%s launched no kernel between cudaProfilerStart and cudaProfilerStop. Call them around "
                   "the part to simulate, or leave out --profile-from-start off",
                   name);
  if (emulator->skip_values)
    ws_warn(
        program->workload.warnings,
        "Values were skipped: only what is simulated was executed, so what the program printed is wrong.");
  else if (emulator->skip_tensor_math && program->calls)
    ws_warn(program->workload.warnings,
            "The products of library calls were skipped, so what the program printed is wrong.");
  return session->matched || ws_selection_check(program->selection, "the program", session->launches, error);
}

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error) {
  ProgramWorkload *program = (ProgramWorkload *)workload;
  for (WsTraceMessage message; receive(program, &message, sizeof message);) {
    *command = message.command;
    if (message.kind == WS_TRACE_COMMAND)
      return command->kind != WS_COMMAND_KERNEL || take_kernel(program, command, error);
    g_autofree char *text = g_malloc0(message.text_bytes + 1);
    if (receive(program, text, message.text_bytes))
      ws_warn(message.kind == WS_TRACE_HAZARD ? program->request.hazards : workload->warnings, "%s", text);
  }
  *command = (WsCommand){WS_COMMAND_END};
  return finish(program, error);
}

static void free_program(WsWorkload *workload) {
  ProgramWorkload *program = (ProgramWorkload *)workload;
  ws_traced_process_clear(&program->process);
  g_clear_pointer(&program->signals, g_main_context_unref);
  ws_warnings_free(workload->warnings);
  ws_selection_free(program->selection);
  g_free(program->name);
  g_free(program);
}

WsWorkload *ws_program_open(const WsTraceRequest *request, char **command, GError **error) {
  WsSelection *selection = ws_selection_new(&request->chosen, error);
  if (!selection)
    return NULL;
  ProgramWorkload *program = g_new(ProgramWorkload, 1);
  *program = (ProgramWorkload){
      {next_command, free_program, 0, ws_warnings_new()}, *request, g_strdup(command[0]), selection};
  g_autoptr(WsWorkload) workload = &program->workload;
  if (request->interrupted) {
    program->signals = g_main_context_new();
    catch_signal(program->signals, SIGINT, &program->got_interrupt);
    catch_signal(program->signals, SIGTERM, &program->got_termination);
  }
  return ws_traced_process_start(&program->process, request, command, error) ? g_steal_pointer(&workload)
                                                                             : NULL;
}
