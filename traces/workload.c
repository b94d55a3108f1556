#include "traces/workload.h"

typedef struct {
  WsWorkload workload;
  WsCommand *commands;
  size_t count, played;
} CommandList;

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error G_GNUC_UNUSED) {
  CommandList *list = (CommandList *)workload;
  *command = list->played < list->count ? list->commands[list->played++] : (WsCommand){WS_COMMAND_END};
  return TRUE;
}

static void free_list(WsWorkload *workload) {
  CommandList *list = (CommandList *)workload;
  for (size_t i = list->played; i < list->count; i++)
    ws_kernel_unref(list->commands[i].kernel);
  g_free(list->commands);
  g_free(list);
}

WsWorkload *ws_workload_from_commands(const WsCommand *commands, size_t count) {
  CommandList *list = g_new(CommandList, 1);
  *list = (CommandList){.workload = {.next = next_command, .free = free_list},
                        .commands = g_memdup2(commands, count * sizeof *commands),
                        .count = count};
  for (size_t i = 0; i < count; i++) {
    if (commands[i].kernel) {
      ws_kernel_ref(commands[i].kernel);
      list->workload.kernel_count++;
    }
  }
  return &list->workload;
}
