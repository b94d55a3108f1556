#include "report/trace_info.h"

#include "isa/sass_line.h"
#include "report/format.h"
#include "report/json.h"
#include "traces/walk.h"

#define LISTED_OPCODES 10

typedef struct {
  uint64_t count;
  char name[32];
} OpcodeCount;

typedef struct {
  FILE *out;
  WsJson json;
  const WsInfoOptions *options;
  GHashTable *opcodes; /* from a name to its OpcodeCount */
  WsWarnings *warnings;
  uint64_t kernels, warp_instructions, copies, copied_bytes;
} Info;

static void count_record(const WsKernel *kernel G_GNUC_UNUSED, uint32_t warp G_GNUC_UNUSED,
                         const WsRecord *record, void *executions) {
  for (uint32_t i = 0; i < record->count; i++)
    ((uint64_t *)executions)[record->index + i]++;
}

static void count_opcode(Info *info, const char *text, uint64_t executions) {
  WsSassLine line;
  OpcodeCount found = {0};
  if (!executions || !ws_sass_parse(text, &line, NULL))
    return;
  g_strlcpy(found.name, line.opcode.start, MIN(line.opcode.length + 1, sizeof found.name));
  OpcodeCount *opcode = g_hash_table_lookup(info->opcodes, found.name);
  if (!opcode) {
    opcode = g_memdup2(&found, sizeof found);
    g_hash_table_insert(info->opcodes, opcode->name, opcode);
  }
  opcode->count += executions;
}

static bool has_control_bits(const WsKernel *kernel) {
  return kernel->instruction_count && kernel->instructions[0].flags & WS_FLAG_CONTROL;
}

static void print_kernel(const Info *info, const WsKernel *kernel, const uint64_t *executions,
                         uint64_t total) {
  const WsLaunch *launch = &kernel->launch;
  if (info->kernels == 1 || info->options->code)
    fprintf(info->out, "%6s %4s %12s %9s %7s %4s %7s %14s %7s  %s\n", "launch", "sm", "grid", "block",
            "cluster", "regs", "shared", "instructions", "control", "kernel");
  fprintf(info->out, "%6u %4u %12s %9s %7s %4u %7u %14s %7s  %s\n", launch->id, launch->arch,
          ws_format_dim3(launch->grid).text, ws_format_dim3(launch->block).text,
          ws_format_dim3(launch->cluster).text, launch->registers, launch->shared_bytes,
          ws_format_count(total).text, has_control_bits(kernel) ? "yes" : "no",
          ws_format_name(launch->name).text);
  if (kernel->call)
    fprintf(info->out, "%6s a library call, whose kernels are chosen when it is simulated\n", "");
  if (kernel->repeat_of)
    fprintf(info->out, "%6s held as a repeat of launch %u\n", "", kernel->repeat_of);
  if (kernel->recorded_ranges)
    fprintf(info->out, "%6s held as a sample of %s of its %s CTAs\n", "",
            ws_format_count(kernel->cta_count).text, ws_format_count(ws_dim3_volume(launch->grid)).text);
  for (uint32_t i = 0; info->options->code && i < kernel->instruction_count; i++) {
    fprintf(info->out, "%14s  %04x  ", ws_format_count(executions[i]).text, kernel->instructions[i].pc);
    ws_print_line(info->out, kernel->instructions[i].text);
  }
}

static void write_kernel(Info *info, const WsKernel *kernel, const uint64_t *executions, uint64_t total) {
  WsJson *json = &info->json;
  ws_json_begin_object(json, NULL);
  ws_json_launch(json, &kernel->launch);
  ws_json_count(json, "ctas", kernel->cta_count);
  if (kernel->call || kernel->repeat_of || kernel->recorded_ranges)
    ws_json_string(json, "held_as", kernel->call ? "call" : kernel->repeat_of ? "repeat" : "sample");
  ws_json_count(json, "warp_instructions", total);
  ws_json_count(json, "static_instructions", kernel->instruction_count);
  ws_json_bool(json, "control_bits", has_control_bits(kernel));
  if (info->options->code) {
    ws_json_begin_array(json, "code");
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
      ws_json_begin_object(json, NULL);
      ws_json_count(json, "pc", kernel->instructions[i].pc);
      ws_json_string(json, "text", kernel->instructions[i].text);
      ws_json_count(json, "executions", executions[i]);
      ws_json_end_object(json);
    }
    ws_json_end_array(json);
  }
  ws_json_end_object(json);
}

static gboolean add_kernel(Info *info, const WsKernel *kernel, GError **error) {
  g_autofree uint64_t *executions = g_new0(uint64_t, kernel->instruction_count + 1);
  for (uint64_t cta = 0; cta < kernel->cta_count; cta++)
    if (!ws_walk_cta(kernel, cta, count_record, executions, error))
      return FALSE;
  uint64_t total = 0;
  for (uint32_t i = 0; i < kernel->instruction_count; i++) {
    count_opcode(info, kernel->instructions[i].text, executions[i]);
    total += executions[i];
  }
  info->kernels++;
  info->warp_instructions += total;
  ws_warnings_merge(info->warnings, kernel->warnings);
  if (info->options->json)
    write_kernel(info, kernel, executions, total);
  else
    print_kernel(info, kernel, executions, total);
  return TRUE;
}

static int compare_counts(const void *a, const void *b) {
  const OpcodeCount *first = a, *second = b;
  int order = (first->count < second->count) - (first->count > second->count);
  return order ? order : strcmp(first->name, second->name);
}

static void print_totals(const Info *info, const GList *opcodes) {
  fprintf(info->out,
          "\nKernels: %s. Warp instructions: %s. Copies to the GPU: %s, of %s bytes.\nMost frequent:",
          ws_format_count(info->kernels).text, ws_format_count(info->warp_instructions).text,
          ws_format_count(info->copies).text, ws_format_count(info->copied_bytes).text);
  for (int i = 0; opcodes && i < LISTED_OPCODES; i++, opcodes = opcodes->next) {
    const OpcodeCount *opcode = opcodes->data;
    fprintf(info->out, "%s %s %.0f%%", i ? "," : "", opcode->name,
            100 * (double)opcode->count / (double)info->warp_instructions);
  }
  fputc('\n', info->out);
  ws_print_warnings(info->out, info->warnings);
}

static void write_totals(Info *info, const GList *opcodes) {
  WsJson *json = &info->json;
  ws_json_end_array(json);
  ws_json_count(json, "warp_instructions", info->warp_instructions);
  ws_json_count(json, "copies", info->copies);
  ws_json_count(json, "copied_bytes", info->copied_bytes);
  ws_json_begin_object(json, "opcodes");
  for (; opcodes; opcodes = opcodes->next)
    ws_json_count(json, ((const OpcodeCount *)opcodes->data)->name,
                  ((const OpcodeCount *)opcodes->data)->count);
  ws_json_end_object(json);
  ws_json_warnings(json, info->warnings);
  ws_json_end_object(json);
}

static gboolean describe(Info *info, WsWorkload *workload, GError **error) {
  if (info->options->json) {
    ws_json_begin_object(&info->json, NULL);
    ws_json_count(&info->json, "schema", WS_JSON_SCHEMA);
    ws_json_begin_array(&info->json, "kernels");
  }
  for (WsCommand command = {WS_COMMAND_SYNC}; command.kind != WS_COMMAND_END;) {
    if (!workload->next(workload, &command, error))
      return FALSE;
    g_autoptr(WsKernel) kernel = command.kernel;
    if (kernel && !add_kernel(info, kernel, error))
      return FALSE;
    info->copies += command.kind == WS_COMMAND_COPY;
    info->copied_bytes += command.kind == WS_COMMAND_COPY ? command.bytes : 0;
  }
  ws_warnings_merge(info->warnings, workload->warnings);
  g_autoptr(GList) opcodes = g_list_sort(g_hash_table_get_values(info->opcodes), compare_counts);
  if (info->options->json)
    write_totals(info, opcodes);
  else
    print_totals(info, opcodes);
  return TRUE;
}

gboolean ws_report_trace_info(FILE *out, WsWorkload *workload, const WsInfoOptions *options, GError **error) {
  g_autoptr(GHashTable) opcodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
  g_autoptr(WsWarnings) warnings = ws_warnings_new();
  /* JSON is held back until the end, so that a fault in a late kernel leaves no half of an object. */
  char *held = NULL;
  size_t held_bytes = 0;
  FILE *holder = open_memstream(&held, &held_bytes);
  Info info = {out, {.out = holder}, options, opcodes, warnings};
  gboolean done = describe(&info, workload, error);
  if (fclose(holder) == 0 && done)
    (void)fwrite(held, 1, held_bytes, out);
  free(held);
  return done;
}
