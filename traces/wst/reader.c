#include "traces/wst/reader.h"

#include "traces/selection.h"
#include "traces/wst/stored_kernel.h"

#include <stdio.h>

typedef struct {
  WsWorkload workload;
  WsSelection *selection;
  WsWstFile *file;
  GVariant *index;
  const uint8_t *commands;
  size_t command_bytes; /* of each, by the file's version */
  size_t count, played;
  uint64_t launches;
} StoredWorkload;

bool ws_is_wst(const char *path) {
  FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rb") : NULL;
  if (!file)
    return false;
  WsWstHeader header;
  bool marked = fread(&header, sizeof header, 1, file) == 1 &&
                memcmp(header.magic, WS_WST_MAGIC, sizeof header.magic) == 0;
  (void)fclose(file);
  return marked || g_str_has_suffix(path, ".wst");
}

static WsWstCommand command_at(const StoredWorkload *stored, size_t index) {
  WsWstCommand command = {0};
  memcpy(&command, stored->commands + index * stored->command_bytes, stored->command_bytes);
  return command;
}

static gboolean load_kernel(StoredWorkload *stored, const WsWstCommand *command, WsKernel **kernel,
                            GError **error) {
  g_autoptr(WsWstFile) section =
      ws_wst_file_section(stored->file, command->section, command->section_bytes, error);
  g_autoptr(GVariant) description =
      section ? ws_wst_read_description(section, command->address, error) : NULL;
  if (!description)
    return FALSE;
  if (!ws_selection_take(stored->selection, ws_wst_kernel_name(description)))
    return TRUE;
  *kernel = ws_wst_kernel_new(section, description, command->address, (uint32_t)command->bytes, error);
  return *kernel != NULL;
}

static gboolean next_command(WsWorkload *workload, WsCommand *command, GError **error) {
  StoredWorkload *stored = (StoredWorkload *)workload;
  while (stored->played < stored->count) {
    const WsWstCommand next = command_at(stored, stored->played++);
    if (next.kind != WS_COMMAND_KERNEL) {
      *command = (WsCommand){(WsCommandKind)next.kind,
                             NULL,
                             next.address,
                             next.bytes,
                             .copy = (WsCopyKind)next.copy,
                             .pageable = next.pageable,
                             .stream = next.stream,
                             .awaited = next.awaited,
                             .launch = next.launch};
      return TRUE;
    }
    *command = (WsCommand){WS_COMMAND_KERNEL};
    if (ws_selection_wants_number(stored->selection, next.bytes) &&
        !load_kernel(stored, &next, &command->kernel, error))
      return FALSE;
    if (command->kernel)
      return TRUE;
  }
  *command = (WsCommand){WS_COMMAND_END};
  return ws_selection_check(stored->selection, ws_wst_file_path(stored->file), stored->launches, error);
}

static void free_stored(WsWorkload *workload) {
  StoredWorkload *stored = (StoredWorkload *)workload;
  ws_warnings_free(workload->warnings);
  ws_selection_free(stored->selection);
  g_clear_pointer(&stored->index, g_variant_unref);
  g_clear_pointer(&stored->file, ws_wst_file_unref);
  g_free(stored);
}

static bool load_index(StoredWorkload *stored) {
  stored->command_bytes =
      ws_wst_file_version(stored->file) == 1 ? offsetof(WsWstCommand, section) : sizeof(WsWstCommand);
  stored->commands = ws_wst_member(stored->index, 0, stored->command_bytes, &stored->count);
  uint64_t wanted = 0;
  for (size_t i = 0; i < stored->count; i++) {
    WsWstCommand command = command_at(stored, i);
    if (command.kind < WS_COMMAND_KERNEL || command.kind > WS_COMMAND_HOST_MEMORY ||
        command.copy > WS_COPY_FILL)
      return false;
    stored->launches += command.kind == WS_COMMAND_KERNEL;
    wanted +=
        command.kind == WS_COMMAND_KERNEL && ws_selection_wants_number(stored->selection, command.bytes);
  }
  stored->workload.kernel_count = ws_selection_expected(stored->selection, wanted);
  size_t count = 0;
  g_autofree const char **warnings = ws_wst_strings(stored->index, 1, &count);
  for (size_t i = 0; i < count; i++)
    ws_warn(stored->workload.warnings, "%s", warnings[i]);
  return true;
}

WsWorkload *ws_wst_open(const char *path, const WsOpenOptions *options, GError **error) {
  StoredWorkload *stored = g_new(StoredWorkload, 1);
  *stored = (StoredWorkload){.workload = {next_command, free_stored, 0, ws_warnings_new()},
                             .selection = ws_selection_new(options, error)};
  g_autoptr(WsWorkload) workload = &stored->workload;
  uint64_t offset = 0;
  stored->file = stored->selection ? ws_wst_file_open(path, &offset, error) : NULL;
  stored->index = stored->file ? ws_wst_read_variant(stored->file, offset, WS_WST_INDEX_TYPE, error) : NULL;
  if (!stored->index || !(load_index(stored) || ws_wst_fail_damaged(stored->file, offset, error)))
    return NULL;
  return g_steal_pointer(&workload);
}

WsKernel *ws_wst_open_section(const char *path, const char *name, uint64_t offset, uint32_t number,
                              GError **error) {
  g_autoptr(WsWstFile) section = ws_wst_section_open(path, name, error);
  g_autoptr(GVariant) description = section ? ws_wst_read_description(section, offset, error) : NULL;
  return description ? ws_wst_kernel_new(section, description, offset, number, error) : NULL;
}
