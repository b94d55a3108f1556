#include "traces/text/export.h"

#include "base/error.h"
#include "base/output_file.h"
#include "isa/sass_line.h"
#include "traces/walk.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>

/* The format needs this value, which a hand-written kernel lacks. */
#define ARCH_IF_UNKNOWN 80

/* Accel-Sim wants the shared window below the local one. */
#define SHARED_WINDOW UINT64_C(0x7e0000000000)
#define LOCAL_WINDOW UINT64_C(0x7e0020000000)
#define MAX_SOURCES 4

/* Files are held without a name until all are written, as far as the limit on open files safely allows. */
#define MAX_HELD_FILES 200
#define LIST_NAME "kernelslist.g"
#define UNFINISHED_LIST "# `warpsim convert` did not finish this trace.\n"

typedef struct {
  FILE *out;
  char **spellings; /* the static part of each instruction's line */
  uint64_t *lines;  /* of each warp of the present CTA */
  uint32_t warps_begun;
  bool lost_payloads;
} Export;

static char *spell(const WsInstruction *instruction) {
  WsSassLine line;
  if (!ws_sass_parse(instruction->text, &line, NULL))
    return g_strdup("0 NOP 0");
  g_autoptr(GString) result = g_string_new("0"), sources = g_string_new(NULL);
  for (unsigned i = instruction->write_count; i-- > 0;)
    if (instruction->writes[i].first < WS_REGISTER_UR0)
      g_string_printf(result, "1 R%u", instruction->writes[i].first);
  unsigned count = 0, results = result->str[0] == '1';
  for (unsigned i = 0; i < line.operand_count && count < MAX_SOURCES; i++) {
    const WsSassOperand *operand = &line.operands[i];
    if (operand->kind != WS_SASS_REGISTER && (operand->kind != WS_SASS_ADDRESS || operand->number < 0))
      continue;
    if (results) {
      results--;
    } else if (i == 0 && operand->kind == WS_SASS_REGISTER) {
      g_string_printf(result, "1 R%d", operand->number);
    } else {
      g_string_append_printf(sources, " R%d", operand->number);
      count++;
    }
  }
  g_autofree char *opcode = g_ascii_strup(line.opcode.start, line.opcode.length);
  return g_strdup_printf("%s %s%.*s %u%s", result->str, opcode, (int)line.modifiers.length,
                         line.modifiers.length ? line.modifiers.start : "", count, sources->str);
}

static void print_access(FILE *out, const WsKernel *kernel, const WsRecord *record) {
  const WsInstruction *instruction = &kernel->instructions[record->index];
  const WsAccess *access = (const WsAccess *)record->payload;
  uint64_t addresses[WS_LANES] = {0};
  ws_access_expand(access, record->mask, kernel->patterns, addresses);
  WsSpace space = ws_access_space(access);
  /* With no clusters, every CTA has rank 0. */
  for (unsigned lane = 0; space == WS_SPACE_CLUSTER && lane < WS_LANES; lane++)
    addresses[lane] &= WS_OFFSET_MASK;
  uint64_t window = instruction->space != WS_SPACE_GENERIC || space == WS_SPACE_GLOBAL ? 0
                    : space == WS_SPACE_LOCAL                                          ? LOCAL_WINDOW
                                                                                       : SHARED_WINDOW;
  uint64_t last = addresses[__builtin_ctz(record->mask)];
  bool strided =
      space != WS_SPACE_CLUSTER && ws_access_form(access) == WS_FORM_STRIDE && record->mask == WS_ALL_LANES;
  fprintf(out, " %u %d 0x%" PRIx64, instruction->width, strided ? 1 : 2, last + window);
  if (strided)
    fprintf(out, " %d", (int32_t)access->parameter);
  for (uint32_t rest = strided ? 0 : record->mask & (record->mask - 1); rest; rest &= rest - 1) {
    fprintf(out, " %" PRId64, (int64_t)(addresses[__builtin_ctz(rest)] - last));
    last = addresses[__builtin_ctz(rest)];
  }
}

static void count_lines(const WsKernel *kernel G_GNUC_UNUSED, uint32_t warp, const WsRecord *record,
                        void *data) {
  ((Export *)data)->lines[warp] += record->count;
}

static void begin_warps(Export *export, uint32_t count) {
  for (; export->warps_begun < count; export->warps_begun++)
    fprintf(export->out, "\nwarp = %u\ninsts = %" PRIu64 "\n", export->warps_begun,
            export->lines[export->warps_begun]);
}

static void print_lines(const WsKernel *kernel, uint32_t warp, const WsRecord *record, void *data) {
  Export *export = data;
  begin_warps(export, warp + 1);
  for (uint32_t i = 0; i < record->count; i++) {
    const WsInstruction *instruction = &kernel->instructions[record->index + i];
    bool memory = instruction->op >= WS_OP_LOAD && instruction->op <= WS_OP_ASYNC_COPY && instruction->width;
    bool has_payload = i == 0 && record->payload;
    int32_t immediate = instruction->immediate;
    if (has_payload && instruction->op == WS_OP_BARRIER)
      immediate = (int32_t)(record->payload[1] ? record->payload[1] : record->payload[0]);
    fprintf(export->out, "%04x %08x %s", instruction->pc, record->mask, export->spellings[record->index + i]);
    if (memory && has_payload)
      print_access(export->out, kernel, record);
    else if (memory && !record->mask)
      fprintf(export->out, " %u 1 0x0 0", instruction->width);
    else
      fputs(" 0", export->out);
    fprintf(export->out, " %d \n", immediate);
    export->lost_payloads |=
        has_payload && instruction->op > WS_OP_ASYNC_COPY && instruction->op != WS_OP_BARRIER;
  }
}

static WsDim3 split(uint64_t number, WsDim3 extent) {
  return (WsDim3){number % extent.x, number / extent.x % extent.y, (uint32_t)(number / extent.x / extent.y)};
}

static gboolean print_block(Export *export, const WsKernel *kernel, uint64_t cta, GError **error) {
  WsDim3 grid = kernel->launch.grid, size = kernel->launch.cluster;
  WsDim3 place = split(cta % ws_dim3_volume(size), size);
  WsDim3 cluster = split(cta / ws_dim3_volume(size),
                         (WsDim3){MAX(grid.x / size.x, 1), MAX(grid.y / size.y, 1), MAX(grid.z / size.z, 1)});
  fprintf(export->out, "\n#BEGIN_TB\n\nthread block = %u,%u,%u\n", cluster.x * size.x + place.x,
          cluster.y * size.y + place.y, cluster.z * size.z + place.z);
  uint32_t warps = ws_launch_warps(&kernel->launch);
  memset(export->lines, 0, warps * sizeof *export->lines);
  export->warps_begun = 0;
  if (!ws_walk_cta(kernel, cta, count_lines, export, error) ||
      !ws_walk_cta(kernel, cta, print_lines, export, error))
    return FALSE;
  begin_warps(export, warps);
  fputs("\n#END_TB\n", export->out);
  return TRUE;
}

static void print_header(FILE *out, const WsLaunch *launch) {
  g_autofree char *name = g_strdelimit(g_strdup(launch->name), "\r\n", ' ');
  fprintf(out,
          "-kernel name = %s\n-kernel id = %u\n-grid dim = (%u,%u,%u)\n-block dim = (%u,%u,%u)\n-shmem = %u\n"
          "-nregs = %u\n-binary version = %u\n-cuda stream id = %" PRIu64 "\n-shmem base_addr = 0x%016" PRIx64
          "\n"
          "-local mem base_addr = 0x%016" PRIx64 "\n-nvbit version = none\n-accelsim tracer version = 5\n"
          "-enable lineinfo = 0\n\n#traces format = PC mask dest_num [reg_dests] opcode src_num [reg_srcs] "
          "mem_width [address_mode] [mem_addresses] immediate\n",
          name, launch->id, launch->grid.x, launch->grid.y, launch->grid.z, launch->block.x, launch->block.y,
          launch->block.z, launch->shared_bytes, launch->registers,
          launch->arch ? launch->arch : ARCH_IF_UNKNOWN, launch->stream, SHARED_WINDOW, LOCAL_WINDOW);
}

static gboolean export_kernel(const WsKernel *kernel, WsOutputFile *file, WsWarnings *warnings,
                              GError **error) {
  g_auto(GStrv) spellings = g_new0(char *, kernel->instruction_count + 1);
  g_autofree uint64_t *lines = g_new(uint64_t, ws_launch_warps(&kernel->launch));
  for (uint32_t i = 0; i < kernel->instruction_count; i++)
    spellings[i] = spell(&kernel->instructions[i]);
  Export export = {ws_output_file_stream(file), spellings, lines};
  print_header(export.out, &kernel->launch);
  for (uint64_t cta = 0; cta < kernel->cta_count && !ferror(export.out); cta++)
    if (!print_block(&export, kernel, cta, error))
      return FALSE;
  if (kernel->instruction_count && !(kernel->instructions[0].flags & WS_FLAG_LISTED))
    ws_warn(warnings,
            "The text format has no control bits, predicates or uniform registers; they are left out.");
  if (export.lost_payloads || kernel->awaited_count || ws_dim3_volume(kernel->launch.cluster) > 1)
    ws_warn(warnings,
            "The text format has no clusters, TMA sizes, mbarrier state, tcgen05 shapes or waits on "
            "memory; they are left out.");
  return ws_output_file_flush(file, error);
}

/* Returns the new file, which `held` owns. */
static WsOutputFile *hold_file(GPtrArray *held, const char *folder, const char *name, GError **error) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  WsOutputFile *file = ws_output_file_new(path, error);
  if (file)
    g_ptr_array_add(held, file);
  return file;
}

/* Gives the held files their names. Meanwhile the list names no kernel, so that a mix of old and new files is
 * never taken for a trace. */
static gboolean commit_held(GPtrArray *held, const char *folder, GError **error) {
  g_autofree char *list = g_build_filename(folder, LIST_NAME, NULL);
  gboolean done = ws_write_file(list, UNFINISHED_LIST, strlen(UNFINISHED_LIST), error);
  for (guint i = 0; done && i < held->len; i++)
    done = ws_output_file_commit(held->pdata[i], error);
  g_ptr_array_set_size(held, 0);
  return done;
}

static gboolean export_commands(WsWorkload *workload, const char *folder, WsWarnings *warnings,
                                GError **error) {
  g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func((GDestroyNotify)ws_output_file_free);
  g_autoptr(GString) list = g_string_new(NULL);
  WsCommand command;
  for (unsigned kernels = 0; workload->next(workload, &command, error);) {
    g_autoptr(WsKernel) kernel = command.kernel;
    if (command.kind == WS_COMMAND_END) {
      WsOutputFile *file = hold_file(held, folder, LIST_NAME, error);
      return file && ws_output_file_write(file, list->str, list->len, error) &&
             ws_output_file_flush(file, error) && commit_held(held, folder, error);
    }
    if (command.kind == WS_COMMAND_COPY)
      g_string_append_printf(list, "MemcpyHtoD,0x%016" PRIx64 ",%" PRIu64 "\n", command.address,
                             command.bytes);
    if (!kernel)
      continue;
    if (kernel->repeat_of || kernel->recorded_ranges)
      return ws_fail(error, WS_ERROR_UNSUPPORTED,
                     "launch %u is only a sample, which the text format cannot say; trace without --sample",
                     kernel->launch.id);
    if (kernel->call) {
      ws_warn(warnings, "Library calls were left out: they have no instructions until a GPU is chosen.");
      continue;
    }
    g_autofree char *name = g_strdup_printf("kernel-%u.traceg", ++kernels);
    g_string_append_printf(list, "%s\n", name);
    WsOutputFile *file = hold_file(held, folder, name, error);
    if (!file || !export_kernel(kernel, file, warnings, error) ||
        (held->len == MAX_HELD_FILES && !commit_held(held, folder, error)))
      break;
  }
  return FALSE;
}

gboolean ws_text_export(WsWorkload *workload, const char *folder, WsWarnings *warnings, GError **error) {
  bool is_new = !g_file_test(folder, G_FILE_TEST_EXISTS);
  if (g_mkdir_with_parents(folder, 0777) != 0)
    return ws_fail(error, WS_ERROR_IO, "cannot make the folder %s: %s", folder, g_strerror(errno));
  if (export_commands(workload, folder, warnings, error))
    return TRUE;
  if (is_new)
    g_rmdir(folder);
  return FALSE;
}
