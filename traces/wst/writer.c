#include "traces/wst/writer.h"

#include "base/error.h"
#include "base/output_file.h"
#include "traces/check.h"
#include "traces/wst/stored_kernel.h"

#include <zstd.h>

#define PIECE_WORDS 960 /* with the record that passes this, most pieces fit in 4 KiB */
#define GROUP_WORDS 16384
#define COMPRESSION_LEVEL 3
#define COPY_BYTES (1U << 20)

/* Records on their way into one frame. */
typedef struct {
  GArray *words;
  uint32_t last[WS_WST_DELTA_SLOTS];
} Records;

struct WsWstWriter {
  WsOutputFile *file;
  uint64_t start, offset; /* of the present section, and within it */
  ZSTD_CCtx *zstd;
  GByteArray *packed;
  GArray *commands; /* WsWstCommand */
  Records group, piece;
  GArray *dictionary;   /* the present kernel's first piece, which most others resemble */
  ZSTD_CDict *digested; /* the same, for zstd; NULL before that piece */
};

static gboolean put(WsWstWriter *writer, const void *data, size_t size, GError **error) {
  writer->offset += size;
  return ws_output_file_write(writer->file, data, size, error);
}

static WsWstWriter *open_writer(const char *path, GError **error) {
  WsOutputFile *file = ws_output_file_new(path, error);
  if (!file)
    return NULL;
  WsWstWriter *writer = g_new(WsWstWriter, 1);
  *writer = (WsWstWriter){.file = file,
                          .zstd = ZSTD_createCCtx(),
                          .packed = g_byte_array_new(),
                          .commands = g_array_new(FALSE, FALSE, sizeof(WsWstCommand)),
                          .dictionary = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          .group.words = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          .piece.words = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
  return writer;
}

WsWstWriter *ws_wst_writer_new(const char *path, GError **error) {
  g_autoptr(WsWstWriter) writer = open_writer(path, error);
  WsWstHeader header = {.version = WS_WST_VERSION};
  memcpy(header.magic, WS_WST_MAGIC, sizeof header.magic);
  return writer && put(writer, &header, sizeof header, error) ? g_steal_pointer(&writer) : NULL;
}

void ws_wst_writer_free(WsWstWriter *writer) {
  if (!writer)
    return;
  ws_output_file_free(writer->file);
  ZSTD_freeCCtx(writer->zstd);
  ZSTD_freeCDict(writer->digested);
  g_array_unref(writer->dictionary);
  g_byte_array_unref(writer->packed);
  g_array_unref(writer->commands);
  g_array_unref(writer->group.words);
  g_array_unref(writer->piece.words);
  g_free(writer);
}

static gboolean put_frame(WsWstWriter *writer, const void *data, size_t size, const ZSTD_CDict *dictionary,
                          GError **error) {
  if (ZSTD_compressBound(size) > WS_WST_MAX_FRAME_BYTES)
    return ws_fail(error, WS_ERROR_UNSUPPORTED, "a table is over the .wst limit of %u MiB",
                   WS_WST_MAX_FRAME_BYTES >> 20);
  GByteArray *packed = g_byte_array_set_size(writer->packed, (guint)ZSTD_compressBound(size));
  size_t packed_bytes =
      dictionary ? ZSTD_compress_usingCDict(writer->zstd, packed->data, packed->len, data, size, dictionary)
                 : ZSTD_compressCCtx(writer->zstd, packed->data, packed->len, data, size, COMPRESSION_LEVEL);
  if (ZSTD_isError(packed_bytes))
    return ws_fail(error, WS_ERROR_IO, "cannot compress: %s", ZSTD_getErrorName(packed_bytes));
  WsWstFrame frame = {(uint32_t)packed_bytes, (uint32_t)size, 0};
  frame.checksum = ws_wst_checksum(writer->offset, &frame, packed->data);
  return put(writer, &frame, sizeof frame, error) && put(writer, packed->data, packed_bytes, error);
}

static gboolean put_records(WsWstWriter *writer, Records *records, GError **error) {
  size_t bytes = records->words->len * sizeof(uint32_t);
  bool is_piece = records == &writer->piece;
  if (is_piece && !writer->digested) {
    g_array_append_vals(writer->dictionary, records->words->data, records->words->len);
    writer->digested = ZSTD_createCDict(records->words->data, bytes, COMPRESSION_LEVEL);
  }
  gboolean done = put_frame(writer, records->words->data, bytes, is_piece ? writer->digested : NULL, error);
  *records = (Records){g_array_set_size(records->words, 0)};
  return done;
}

static gboolean put_tuple(WsWstWriter *writer, GVariant *const *members, size_t count, GError **error) {
  g_autoptr(GVariant) tuple = g_variant_ref_sink(g_variant_new_tuple(members, count));
  return put_frame(writer, g_variant_get_data(tuple), g_variant_get_size(tuple), NULL, error);
}

static void add_record(Records *records, const WsRecord *record, const uint32_t *words, guint count) {
  g_array_append_vals(records->words, words, count);
  if (record->payload_words > WS_WST_DELTA_WORD) {
    uint32_t *last = &records->last[record->index % WS_WST_DELTA_SLOTS];
    g_array_index(records->words, uint32_t,
                  records->words->len - record->payload_words + WS_WST_DELTA_WORD) -= *last;
    *last = record->payload[WS_WST_DELTA_WORD];
  }
}

static gboolean add_chunk(WsWstWriter *writer, const WsKernel *kernel, WsChunk chunk, WsWstWarp *warp,
                          uint64_t *instructions, GError **error) {
  for (const uint32_t *at = chunk.words, *end = at + chunk.count, *next = NULL; at < end; at = next) {
    WsRecord record;
    next = ws_record_read_checked(kernel, at, end, &record);
    if (!next || !ws_payload_is_valid(kernel, &record))
      return ws_fail(error, WS_ERROR_INPUT, "%s: a record of \"%s\" is out of range", kernel->launch.name,
                     next ? kernel->instructions[record.index].text : "an unknown instruction");
    *instructions += record.count;
    bool in_group = warp->words < PIECE_WORDS;
    add_record(in_group ? &writer->group : &writer->piece, &record, at, (guint)(next - at));
    warp->words += in_group ? (uint32_t)(next - at) : 0;
    if (writer->piece.words->len >= PIECE_WORDS) {
      warp->pieces++;
      if (!put_records(writer, &writer->piece, error))
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean add_warp(WsWstWriter *writer, const WsKernel *kernel, void *cta, uint32_t number,
                         uint64_t *instructions, GError **error) {
  GArray *group = writer->group.words;
  guint start = group->len;
  uint64_t first_piece = writer->offset;
  WsWstWarp warp = {0};
  g_array_set_size(group, start + sizeof warp / sizeof(uint32_t));
  WsChunk chunk;
  do {
    if (!kernel->ops->next_chunk(kernel, cta, number, &chunk, error) ||
        (chunk.count && !add_chunk(writer, kernel, chunk, &warp, instructions, error)))
      return FALSE;
  } while (chunk.count);
  warp.pieces += writer->piece.words->len > 0;
  warp.first_piece = ws_address_of(warp.pieces ? first_piece : 0);
  memcpy(&g_array_index(group, uint32_t, start), &warp, sizeof warp);
  return !writer->piece.words->len || put_records(writer, &writer->piece, error);
}

static gboolean put_streams(WsWstWriter *writer, const WsKernel *kernel, GArray *groups,
                            uint64_t *instructions, GError **error) {
  WsWstGroup group = {0};
  for (uint64_t number = 0; number < kernel->cta_count; number++) {
    void *cta = kernel->ops->open_cta(kernel, number, error);
    if (!cta)
      return FALSE;
    gboolean done = TRUE;
    for (uint32_t warp = 0; done && warp < ws_launch_warps(&kernel->launch); warp++)
      done = add_warp(writer, kernel, cta, warp, instructions, error);
    kernel->ops->close_cta(kernel, cta);
    if (done && (writer->group.words->len >= GROUP_WORDS || number + 1 == kernel->cta_count)) {
      group.offset = writer->offset;
      g_array_append_val(groups, group);
      group.first_cta = number + 1;
      done = put_records(writer, &writer->group, error);
    }
    if (!done)
      return FALSE;
  }
  return TRUE;
}

static GVariant *words_of(const void *data, size_t bytes) {
  return g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, data, bytes / sizeof(uint32_t), sizeof(uint32_t));
}

static GVariant *numbers_of(const void *data, size_t bytes) {
  return g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, data, bytes / sizeof(uint64_t), sizeof(uint64_t));
}

static GVariant *strings_of(const WsWarnings *warnings) {
  g_autofree const char **texts = g_new0(const char *, ws_warnings_count(warnings) + 1);
  for (unsigned i = 0; i < ws_warnings_count(warnings); i++)
    texts[i] = ws_warnings_get(warnings, i);
  return g_variant_new_bytestring_array(texts, -1);
}

static void describe_code(const WsKernel *kernel, GVariant **members) {
  size_t count = kernel->instruction_count;
  g_autofree WsWstInstruction *stored = g_new(WsWstInstruction, count + 1);
  g_autofree const char **texts = g_new0(const char *, count + 1), **files = g_new0(const char *, count + 1);
  for (size_t i = 0; i < count; i++) {
    const WsInstruction *instruction = &kernel->instructions[i];
    WsControl control = instruction->control;
    stored[i] = (WsWstInstruction){instruction->pc, instruction->source_line,
                                   (instruction->flags & WS_FLAG_CONTROL ? WS_WST_HAS_CONTROL : 0) |
                                       (instruction->flags & WS_FLAG_LISTED ? WS_WST_LISTED : 0),
                                   MIN(control.stall, 15U) | !control.yield << 4 |
                                       control.write_counter << 5 | control.read_counter << 8 |
                                       control.wait_mask << 11 | control.reuse_mask << 17};
    texts[i] = instruction->text;
    files[i] = instruction->source_file ? instruction->source_file : "";
  }
  members[WS_WST_INSTRUCTIONS] = words_of(stored, count * sizeof *stored);
  members[WS_WST_TEXTS] = g_variant_new_bytestring_array(texts, -1);
  members[WS_WST_SOURCE_FILES] = g_variant_new_bytestring_array(files, -1);
}

static GVariant *notes_of(const WsKernel *kernel) {
  GVariantDict notes;
  g_variant_dict_init(&notes, NULL);
  if (kernel->launch.range)
    g_variant_dict_insert(&notes, "range", "^ay", kernel->launch.range);
  if (kernel->recorded_ranges)
    g_variant_dict_insert_value(&notes, "recorded",
                                numbers_of(kernel->recorded, kernel->recorded_ranges * sizeof(WsCtaRange)));
  if (kernel->launch_instructions)
    g_variant_dict_insert(&notes, "launch_instructions", "t", kernel->launch_instructions);
  if (kernel->launch.priority)
    g_variant_dict_insert(&notes, "priority", "i", kernel->launch.priority);
  if (kernel->launch.order)
    g_variant_dict_insert(&notes, "order", "u", kernel->launch.order);
  if (kernel->shape_hash)
    g_variant_dict_insert(&notes, "shape_hash", "t", kernel->shape_hash);
  if (kernel->launch.barriers)
    g_variant_dict_insert(&notes, "barriers", "u", kernel->launch.barriers);
  g_autofree const char **callers = g_new0(const char *, kernel->instruction_count + 1);
  bool has_callers = false;
  for (uint32_t i = 0; i < kernel->instruction_count; i++) {
    has_callers |= kernel->instructions[i].inlined_at != NULL;
    callers[i] = kernel->instructions[i].inlined_at ? kernel->instructions[i].inlined_at : "";
  }
  if (has_callers)
    g_variant_dict_insert_value(&notes, "inlined_at", g_variant_new_bytestring_array(callers, -1));
  if (kernel->repeat_of)
    g_variant_dict_insert(&notes, "repeat_of", "u", kernel->repeat_of);
  if (kernel->call)
    g_variant_dict_insert_value(&notes, "call",
                                numbers_of(kernel->call, kernel->call_words * sizeof(uint64_t)));
  return g_variant_dict_end(&notes);
}

static gboolean put_kernel(WsWstWriter *writer, const WsKernel *kernel, uint64_t *offset, GError **error) {
  const WsLaunch *launch = &kernel->launch;
  WsWstLaunch stored = {.stream = launch->stream,
                        .cta_count = kernel->cta_count,
                        .code_hash = kernel->code_hash,
                        .content_hash = kernel->content_hash,
                        .arch = launch->arch,
                        .grid = {launch->grid.x, launch->grid.y, launch->grid.z},
                        .block = {launch->block.x, launch->block.y, launch->block.z},
                        .cluster = {launch->cluster.x, launch->cluster.y, launch->cluster.z},
                        .registers = launch->registers,
                        .shared_bytes = launch->shared_bytes,
                        .carveout_percent = (uint32_t)launch->carveout_percent};
  g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(WsWstGroup));
  if (!ws_launch_check(launch, error) ||
      !put_streams(writer, kernel, groups, &stored.warp_instructions, error))
    return FALSE;
  GVariant *members[WS_WST_MEMBERS] = {
      [WS_WST_NAME] = g_variant_new_bytestring(launch->name),
      [WS_WST_LAUNCH] = numbers_of(&stored, sizeof stored),
      [WS_WST_PATTERNS] = words_of(kernel->patterns, kernel->pattern_count * sizeof(WsLanePattern)),
      [WS_WST_AWAITED] = numbers_of(kernel->awaited, kernel->awaited_count * sizeof(uint64_t)),
      [WS_WST_GROUPS] = numbers_of(groups->data, groups->len * sizeof(WsWstGroup)),
      [WS_WST_NOTES] = notes_of(kernel),
      [WS_WST_WARNINGS] = strings_of(kernel->warnings),
      [WS_WST_DICTIONARY] = words_of(writer->dictionary->data, writer->dictionary->len * sizeof(uint32_t))};
  g_array_set_size(writer->dictionary, 0);
  g_clear_pointer(&writer->digested, ZSTD_freeCDict);
  describe_code(kernel, members);
  *offset = writer->offset;
  return put_tuple(writer, members, WS_WST_MEMBERS, error);
}

gboolean ws_wst_write_section(const WsKernel *kernel, const char *path, uint64_t *offset, GError **error) {
  g_autoptr(WsWstWriter) writer = open_writer(path, error);
  return writer && put_kernel(writer, kernel, offset, error) && ws_output_file_commit(writer->file, error);
}

static gboolean copy_section(WsWstWriter *writer, const WsWstFile *section, GError **error) {
  uint64_t size = ws_wst_file_size(section);
  g_autofree void *buffer = g_malloc(MIN(size, COPY_BYTES));
  while (writer->offset < size) {
    size_t bytes = MIN(size - writer->offset, COPY_BYTES);
    if (!ws_wst_file_read(section, writer->offset, buffer, bytes))
      return ws_wst_fail_damaged(section, writer->offset, error);
    if (!put(writer, buffer, bytes, error))
      return FALSE;
  }
  return TRUE;
}

gboolean ws_wst_writer_add(WsWstWriter *writer, const WsCommand *command, GError **error) {
  WsWstCommand stored = {command->kind,
                         command->address,
                         command->bytes,
                         .stream = command->stream,
                         .awaited = command->awaited,
                         .launch = command->launch,
                         .copy = command->copy,
                         .pageable = command->pageable};
  if (command->kind == WS_COMMAND_KERNEL) {
    stored.bytes = command->kernel->launch.id;
    stored.section = writer->start += writer->offset;
    writer->offset = 0;
    const WsWstFile *section = ws_wst_kernel_section(command->kernel, &stored.address);
    if (!(section ? copy_section(writer, section, error)
                  : put_kernel(writer, command->kernel, &stored.address, error)))
      return FALSE;
    stored.section_bytes = writer->offset;
  }
  if (command->kind != WS_COMMAND_END)
    g_array_append_val(writer->commands, stored);
  return TRUE;
}

gboolean ws_wst_writer_finish(WsWstWriter *writer, const WsWarnings *warnings, GError **error) {
  writer->offset += writer->start;
  WsWstTrailer trailer = {writer->offset};
  memcpy(trailer.magic, WS_WST_MAGIC, sizeof trailer.magic);
  GVariant *members[] = {numbers_of(writer->commands->data, writer->commands->len * sizeof(WsWstCommand)),
                         strings_of(warnings)};
  return put_tuple(writer, members, G_N_ELEMENTS(members), error) &&
         put(writer, &trailer, sizeof trailer, error) && ws_output_file_commit(writer->file, error);
}

gboolean ws_wst_write(WsWorkload *workload, const char *path, GError **error) {
  g_autoptr(WsWstWriter) writer = ws_wst_writer_new(path, error);
  return writer && ws_wst_writer_play(writer, workload, error);
}

gboolean ws_wst_writer_play(WsWstWriter *writer, WsWorkload *workload, GError **error) {
  WsCommand command;
  while (workload->next(workload, &command, error)) {
    g_autoptr(WsKernel) kernel G_GNUC_UNUSED = command.kernel;
    if (command.kind == WS_COMMAND_END)
      return ws_wst_writer_finish(writer, workload->warnings, error);
    if (!ws_wst_writer_add(writer, &command, error))
      break;
  }
  return FALSE;
}
