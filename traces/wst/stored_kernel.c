#include "traces/wst/stored_kernel.h"

#include "base/sanitized_locks.h"
#include "isa/decode.h"
#include "traces/check.h"

/* CTAs are opened in nearly their order, so a few groups cover all threads. */
#define CACHED_GROUPS 8
#define WARP_WORDS (sizeof(WsWstWarp) / sizeof(uint32_t))

/* A checked group frame; reference-counted. */
typedef struct {
  size_t number;
  GByteArray *content;
  const uint32_t *ctas[];
} Group;

typedef struct {
  GMutex lock;
  Group *groups[CACHED_GROUPS];
} GroupCache;

typedef struct {
  WsKernel kernel;
  WsWstFile *file;
  GVariant *description;
  const WsWstGroup *groups;
  size_t group_count;
  WsChunk dictionary;
  GroupCache *cache;
  uint64_t offset; /* of the description */
} StoredKernel;

typedef struct {
  WsChunk first; /* emptied once it has been handed out */
  uint64_t next_piece;
  uint32_t pieces_left;
  GByteArray *piece;
} Cursor;

typedef struct {
  Group *group;
  Cursor cursors[];
} OpenCta;

static void clear_group(void *group) {
  ws_took_last_reference(group);
  g_byte_array_unref(((Group *)group)->content);
}

static void release_group(Group *group) {
  if (group)
    g_atomic_rc_box_release_full(group, clear_group);
}

/* Turns the steps back into addresses, and checks every record. */
static bool restore_records(const WsKernel *kernel, uint32_t *words, size_t count, uint32_t *last) {
  for (const uint32_t *at = words, *end = words + count; at < end;) {
    WsRecord record;
    at = ws_record_read_checked(kernel, at, end, &record);
    if (at && record.payload_words > WS_WST_DELTA_WORD) {
      uint32_t *word = words + (record.payload - words) + WS_WST_DELTA_WORD;
      *word = last[record.index % WS_WST_DELTA_SLOTS] += *word;
    }
    if (!at || (record.payload && !ws_payload_is_valid(kernel, &record)))
      return false;
  }
  return true;
}

static bool index_group(const WsKernel *kernel, Group *group, uint64_t ctas) {
  uint32_t last[WS_WST_DELTA_SLOTS] = {0}, warps = ws_launch_warps(&kernel->launch);
  uint32_t *at = (void *)group->content->data;
  size_t left = group->content->len / sizeof *at;
  for (uint64_t cta = 0; cta < ctas; cta++) {
    group->ctas[cta] = at;
    for (uint32_t warp = 0; warp < warps; warp++) {
      if (left < WARP_WORDS || at[0] > left - WARP_WORDS ||
          !restore_records(kernel, at + WARP_WORDS, at[0], last))
        return false;
      left -= WARP_WORDS + at[0];
      at += WARP_WORDS + at[0];
    }
  }
  return !left;
}

static Group *load_group(const StoredKernel *stored, size_t number, GError **error) {
  const WsWstGroup *entry = &stored->groups[number];
  uint64_t ctas =
      (number + 1 < stored->group_count ? entry[1].first_cta : stored->kernel.cta_count) - entry->first_cta;
  uint64_t offset = entry->offset;
  g_autoptr(GByteArray) content = g_byte_array_new();
  if (!ws_wst_read_frame(stored->file, &offset, (WsChunk){0}, content, error))
    return NULL;
  if (ctas <= content->len / sizeof(WsWstWarp)) {
    Group *group = g_atomic_rc_box_alloc(sizeof *group + ctas * sizeof group->ctas[0]);
    group->number = number;
    group->content = g_steal_pointer(&content);
    if (index_group(&stored->kernel, group, ctas))
      return group;
    release_group(group);
  }
  ws_wst_fail_damaged(stored->file, entry->offset, error);
  return NULL;
}

static Group *acquire_group(const StoredKernel *stored, size_t number, GError **error) {
  GroupCache *cache = stored->cache;
  Group **slot = &cache->groups[number % CACHED_GROUPS];
  g_mutex_lock(&cache->lock);
  Group *group = *slot && (*slot)->number == number ? g_atomic_rc_box_acquire(*slot) : NULL;
  g_mutex_unlock(&cache->lock);
  if (group)
    return group;
  group = load_group(stored, number, error);
  g_mutex_lock(&cache->lock);
  release_group(*slot);
  *slot = group ? g_atomic_rc_box_acquire(group) : NULL;
  g_mutex_unlock(&cache->lock);
  return group;
}

static void *open_cta(const WsKernel *kernel, uint64_t number, GError **error) {
  const StoredKernel *stored = (const StoredKernel *)kernel;
  size_t low = 0;
  for (size_t high = stored->group_count; high - low > 1;) {
    size_t middle = low + (high - low) / 2;
    *(stored->groups[middle].first_cta <= number ? &low : &high) = middle;
  }
  Group *group = acquire_group(stored, low, error);
  if (!group)
    return NULL;
  uint32_t warps = ws_launch_warps(&kernel->launch);
  OpenCta *cta = g_malloc(sizeof *cta + warps * sizeof(Cursor));
  cta->group = group;
  const uint32_t *at = group->ctas[number - stored->groups[low].first_cta];
  for (uint32_t i = 0; i < warps; i++) {
    const WsWstWarp *warp = (const WsWstWarp *)at;
    cta->cursors[i] =
        (Cursor){{at + WARP_WORDS, warp->words}, ws_address_get(warp->first_piece), warp->pieces, NULL};
    at += WARP_WORDS + warp->words;
  }
  return cta;
}

static gboolean next_chunk(const WsKernel *kernel, void *state, uint32_t warp, WsChunk *chunk,
                           GError **error) {
  Cursor *cursor = &((OpenCta *)state)->cursors[warp];
  *chunk = cursor->first;
  cursor->first.count = 0;
  if (chunk->count || !cursor->pieces_left)
    return TRUE;
  const StoredKernel *stored = (const StoredKernel *)kernel;
  cursor->pieces_left--;
  if (!cursor->piece)
    cursor->piece = g_byte_array_new();
  if (!ws_wst_read_frame(stored->file, &cursor->next_piece, stored->dictionary, cursor->piece, error))
    return FALSE;
  uint32_t last[WS_WST_DELTA_SLOTS] = {0}, *words = (void *)cursor->piece->data;
  *chunk = (WsChunk){words, cursor->piece->len / sizeof *words};
  return (chunk->count && restore_records(kernel, words, chunk->count, last)) ||
         ws_wst_fail_damaged(stored->file, cursor->next_piece, error);
}

static void close_cta(const WsKernel *kernel, void *state) {
  OpenCta *cta = state;
  for (uint32_t warp = 0; warp < ws_launch_warps(&kernel->launch); warp++)
    g_clear_pointer(&cta->cursors[warp].piece, g_byte_array_unref);
  release_group(cta->group);
  g_free(cta);
}

static void free_kernel(WsKernel *kernel) {
  StoredKernel *stored = (StoredKernel *)kernel;
  for (int i = 0; i < CACHED_GROUPS; i++)
    release_group(stored->cache->groups[i]);
  g_mutex_clear(&stored->cache->lock);
  g_free(stored->cache);
  g_free((void *)kernel->instructions);
  g_free((void *)kernel->launch.origin);
  g_free((void *)kernel->launch.range);
  g_free((void *)kernel->recorded);
  g_free((void *)kernel->call);
  ws_warnings_free(kernel->warnings);
  g_variant_unref(stored->description);
  ws_wst_file_unref(stored->file);
  g_free(stored);
}

const char *ws_wst_kernel_name(GVariant *description) {
  g_autoptr(GVariant) name = g_variant_get_child_value(description, WS_WST_NAME);
  return g_variant_get_bytestring(name);
}

static WsDim3 dim3_of(const uint32_t *parts) {
  return (WsDim3){parts[0], parts[1], parts[2]};
}

static bool load_launch(WsKernel *kernel, GVariant *description) {
  size_t count = 0;
  const WsWstLaunch *stored = ws_wst_member(description, WS_WST_LAUNCH, sizeof *stored, &count);
  if (!count)
    return false;
  kernel->launch = (WsLaunch){.name = ws_wst_kernel_name(description),
                              .arch = stored->arch,
                              .stream = stored->stream,
                              .grid = dim3_of(stored->grid),
                              .block = dim3_of(stored->block),
                              .cluster = dim3_of(stored->cluster),
                              .registers = stored->registers,
                              .shared_bytes = stored->shared_bytes,
                              .carveout_percent = (int32_t)MIN(stored->carveout_percent, 100)};
  kernel->cta_count = stored->cta_count;
  kernel->warp_instructions = stored->warp_instructions;
  kernel->code_hash = stored->code_hash;
  kernel->content_hash = stored->content_hash;
  return ws_launch_check(&kernel->launch, NULL) &&
         kernel->cta_count % ws_dim3_volume(kernel->launch.cluster) == 0;
}

static bool load_code(WsKernel *kernel, GVariant *description) {
  size_t count = 0, text_count = 0, file_count = 0;
  const WsWstInstruction *stored = ws_wst_member(description, WS_WST_INSTRUCTIONS, sizeof *stored, &count);
  g_autofree const char **texts = ws_wst_strings(description, WS_WST_TEXTS, &text_count);
  g_autofree const char **files = ws_wst_strings(description, WS_WST_SOURCE_FILES, &file_count);
  if (count > WS_MAX_INSTRUCTIONS || text_count != count || file_count != count)
    return false;
  WsInstruction *instructions = g_new(WsInstruction, count);
  kernel->instructions = instructions;
  kernel->instruction_count = (uint32_t)count;
  for (size_t i = 0; i < count; i++) {
    instructions[i] = (WsInstruction){
        .pc = stored[i].pc,
        .control = ws_control_from_encoding((uint64_t)stored[i].control << WS_WST_CONTROL_SHIFT),
        .source_line = stored[i].source_line,
        .source_file = *files[i] ? files[i] : NULL};
    if (!ws_decode_sass(texts[i], &instructions[i], NULL) ||
        (stored[i].flags ^ stored[0].flags) & WS_WST_HAS_CONTROL || (i && stored[i].pc < stored[i - 1].pc))
      return false;
    instructions[i].flags |= (stored[i].flags & WS_WST_HAS_CONTROL ? WS_FLAG_CONTROL : 0) |
                             (stored[i].flags & WS_WST_LISTED ? WS_FLAG_LISTED : 0);
  }
  return true;
}

static bool load_tables(StoredKernel *stored) {
  WsKernel *kernel = &stored->kernel;
  size_t count = 0;
  kernel->patterns = ws_wst_member(stored->description, WS_WST_PATTERNS, sizeof(WsLanePattern), &count);
  kernel->pattern_count = (uint32_t)count;
  kernel->awaited = ws_wst_member(stored->description, WS_WST_AWAITED, sizeof(uint64_t), &count);
  kernel->awaited_count = (uint32_t)count;
  stored->dictionary.words =
      ws_wst_member(stored->description, WS_WST_DICTIONARY, sizeof(uint32_t), &stored->dictionary.count);
  g_autofree const char **warnings = ws_wst_strings(stored->description, WS_WST_WARNINGS, &count);
  for (size_t i = 0; i < count; i++)
    ws_warn(kernel->warnings, "%s", warnings[i]);
  stored->groups =
      ws_wst_member(stored->description, WS_WST_GROUPS, sizeof(WsWstGroup), &stored->group_count);
  for (size_t i = 0; i < stored->group_count; i++) {
    uint64_t first = stored->groups[i].first_cta;
    if (first >= kernel->cta_count || (i ? first <= stored->groups[i - 1].first_cta : first != 0))
      return false;
  }
  return stored->group_count || !kernel->cta_count;
}

static void *copy_note(GVariant *notes, const char *name, size_t item_bytes, uint32_t *count) {
  g_autoptr(GVariant) note = g_variant_lookup_value(notes, name, G_VARIANT_TYPE("at"));
  *count = note ? (uint32_t)(g_variant_get_size(note) / item_bytes) : 0;
  return *count ? g_memdup2(g_variant_get_data(note), *count * item_bytes) : NULL;
}

static bool load_notes(WsKernel *kernel, GVariant *description) {
  if (g_variant_n_children(description) <= WS_WST_NOTES)
    return true;
  g_autoptr(GVariant) notes = g_variant_get_child_value(description, WS_WST_NOTES);
  g_variant_lookup(notes, "range", "^ay", &kernel->launch.range);
  g_variant_lookup(notes, "repeat_of", "u", &kernel->repeat_of);
  g_variant_lookup(notes, "priority", "i", &kernel->launch.priority);
  g_variant_lookup(notes, "order", "u", &kernel->launch.order);
  g_variant_lookup(notes, "shape_hash", "t", &kernel->shape_hash);
  g_variant_lookup(notes, "launch_instructions", "t", &kernel->launch_instructions);
  g_variant_lookup(notes, "barriers", "u", &kernel->launch.barriers);
  g_autofree const char **callers = NULL;
  g_variant_lookup(notes, "inlined_at", "^a&ay", &callers);
  for (uint32_t i = 0; callers && callers[i] && i < kernel->instruction_count; i++)
    ((WsInstruction *)kernel->instructions)[i].inlined_at = *callers[i] ? callers[i] : NULL;
  kernel->call = copy_note(notes, "call", sizeof(uint64_t), &kernel->call_words);
  kernel->recorded = copy_note(notes, "recorded", sizeof(WsCtaRange), &kernel->recorded_ranges);
  uint64_t end = 0, held = 0, grid = ws_dim3_volume(kernel->launch.grid);
  for (uint32_t i = 0; i < kernel->recorded_ranges; i++) {
    WsCtaRange range = kernel->recorded[i];
    if (range.first < end || range.first >= grid || !range.count || range.count > grid - range.first)
      return false;
    end = range.first + range.count;
    held += range.count;
  }
  return !kernel->recorded_ranges || held == kernel->cta_count;
}

static const WsKernelOps ops = {open_cta, next_chunk, close_cta, free_kernel};

const WsWstFile *ws_wst_kernel_section(const WsKernel *kernel, uint64_t *offset) {
  const StoredKernel *stored = (const StoredKernel *)kernel;
  if (kernel->ops != &ops || ws_wst_file_version(stored->file) != WS_WST_VERSION)
    return NULL;
  *offset = stored->offset;
  return stored->file;
}

GVariant *ws_wst_read_description(WsWstFile *file, uint64_t offset, GError **error) {
  return ws_wst_read_variant(
      file, offset, ws_wst_file_version(file) == 1 ? WS_WST_KERNEL_TYPE_1 : WS_WST_KERNEL_TYPE, error);
}

WsKernel *ws_wst_kernel_new(WsWstFile *file, GVariant *description, uint64_t offset, uint32_t number,
                            GError **error) {
  StoredKernel *stored = g_new(StoredKernel, 1);
  *stored = (StoredKernel){.kernel = {.ops = &ops, .warnings = ws_warnings_new()},
                           .file = ws_wst_file_ref(file),
                           .description = g_variant_ref(description),
                           .cache = g_new0(GroupCache, 1),
                           .offset = offset};
  g_mutex_init(&stored->cache->lock);
  g_atomic_ref_count_init(&stored->kernel.references);
  g_autoptr(WsKernel) kernel = &stored->kernel;
  if (!load_launch(kernel, description) || !load_code(kernel, description) || !load_tables(stored) ||
      !load_notes(kernel, description)) {
    ws_wst_fail_damaged(file, offset, error);
    return NULL;
  }
  kernel->launch.id = number;
  kernel->launch.origin = g_strdup_printf("%s, launch %u", ws_wst_file_path(file), number);
  return g_steal_pointer(&kernel);
}
