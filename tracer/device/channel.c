#include "tracer/device/channel.h"

#include "traces/wst/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void ws_stop_program(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  const char *folder = g_getenv(WS_TRACE_FOLDER_VARIABLE);
  if (!folder || !g_file_set_contents(g_build_filename(folder, WS_ERROR_FILE, NULL), message, -1, NULL))
    g_printerr("warpsim: %s\n", message);
  (void)fflush(stdout);
  _exit(1);
}

static int open_file(const WsChannel *channel, const char *name, int flags) {
  g_autofree char *path = g_build_filename(channel->folder, name, NULL);
  return open(path, flags | O_CLOEXEC);
}

void ws_channel_open(WsChannel *channel) {
  *channel = (WsChannel){g_strdup(g_getenv(WS_TRACE_FOLDER_VARIABLE))};
  int descriptor = channel->folder ? open_file(channel, WS_SESSION_FILE, O_RDWR) : -1;
  struct stat status;
  if (descriptor < 0 || fstat(descriptor, &status) || status.st_size != sizeof *channel->session)
    ws_stop_program("this library works only under the warpsim that was built with it");
  channel->session = mmap(NULL, sizeof *channel->session, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (channel->session == MAP_FAILED)
    ws_stop_program("cannot map a file in %s: %s; set TMPDIR to another folder", channel->folder,
                    g_strerror(errno));
  close(descriptor);
}

void ws_channel_claim(WsChannel *channel) {
  if (channel->process == getpid())
    return;
  if (!atomic_compare_exchange_strong(&channel->session->process, &(int){0}, getpid()))
    ws_stop_program("a second process uses the GPU; trace one process at a time");
  channel->process = getpid();
  channel->messages = open_file(channel, WS_MESSAGES_FILE, O_WRONLY);
  channel->credits = open_file(channel, WS_CREDITS_FILE, O_RDONLY);
  if (channel->messages < 0 || channel->credits < 0)
    ws_stop_program("cannot reach warpsim through %s: %s", channel->folder, g_strerror(errno));
}

static void put(const WsChannel *channel, const void *data, size_t bytes) {
  for (const char *at = data, *end = at + bytes; at < end;) {
    ssize_t written = write(channel->messages, at, (size_t)(end - at));
    if (written < 0 && errno != EINTR)
      ws_stop_program("cannot write to warpsim: %s", g_strerror(errno));
    at += MAX(written, 0);
  }
}

static void hand_over(const WsChannel *channel, const WsKernel *kernel, uint64_t *offset) {
  g_autofree char *path = g_strdup_printf("%s/" WS_KERNEL_FILE, channel->folder, kernel->launch.id);
  g_autoptr(GError) error = NULL;
  if (!ws_wst_write_section(kernel, path, offset, &error))
    ws_stop_program("%s", error->message);
  ssize_t got = 0;
  while ((got = read(channel->credits, &(char){0}, 1)) < 0 && errno == EINTR)
    continue;
  if (got != 1)
    _exit(1); /* warpsim has ended */
}

void ws_channel_send(WsChannel *channel, const WsCommand *command) {
  ws_channel_claim(channel);
  WsTraceMessage message = {WS_TRACE_COMMAND, 0, *command};
  if (command->kernel) {
    hand_over(channel, command->kernel, &message.command.address);
    message.command.launch = command->kernel->launch.id;
    message.command.kernel = NULL;
  }
  put(channel, &message, sizeof message);
}

void ws_channel_send_text(WsChannel *channel, WsTraceMessageKind kind, const char *text) {
  ws_channel_claim(channel);
  WsTraceMessage message = {kind, (uint32_t)strlen(text)};
  put(channel, &message, sizeof message);
  put(channel, text, message.text_bytes);
}
