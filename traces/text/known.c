#include "traces/text/known.h"

#include "base/byte_source.h"

#include <xxhash.h>

#define NUMBER_LINE "-kernel id"

enum { BLOCK_BYTES = 1 << 16, LEAST_READ_BYTES = 16 };
/* Files that start alike and then differ cost a reading each for nothing, so only a few are tried. */
enum { MOST_MISSES = 2 };
/* The memory that remembered kernels may take. A kernel's streams take a few bytes an instruction, until they
 * move to a file. */
enum {
  BUDGET_BYTES = 256 << 20,
  KERNEL_BYTES = 1 << 17,
  STREAM_BYTES = 8,
  MOST_STREAM_BYTES = 16 << 20,
  CTA_BYTES = 40
};

typedef struct {
  uint64_t start;  /* the digest of its first block */
  uint64_t digest; /* of all of it; 0 until it is needed */
  char *path;
  WsKernel *kernel;
  unsigned misses;
} Known;

struct WsKnownKernels {
  GHashTable *by_start; /* Known */
  uint64_t bytes;
  uint64_t new_start; /* of the file last looked for; 0 if it is not to be kept */
};

/* Another launch of a kernel. */
typedef struct {
  WsKernel kernel;
  WsKernel *first;
} Again;

static const WsKernel *first_of(const WsKernel *kernel) {
  return ((const Again *)kernel)->first;
}

static void *open_cta(const WsKernel *kernel, uint64_t cta, GError **error) {
  return first_of(kernel)->ops->open_cta(first_of(kernel), cta, error);
}

static gboolean next_chunk(const WsKernel *kernel, void *cta, uint32_t warp, WsChunk *chunk, GError **error) {
  return first_of(kernel)->ops->next_chunk(first_of(kernel), cta, warp, chunk, error);
}

static void close_cta(const WsKernel *kernel, void *cta) {
  first_of(kernel)->ops->close_cta(first_of(kernel), cta);
}

static void free_again(WsKernel *kernel) {
  ws_kernel_unref(((Again *)kernel)->first);
  g_free((char *)kernel->launch.origin);
  g_free(kernel);
}

static WsKernel *launch_again(WsKernel *first, const WsLaunch *launch) {
  static const WsKernelOps ops = {open_cta, next_chunk, close_cta, free_again};
  Again *again = g_new0(Again, 1);
  /* Another thread may be changing the count of references, so that is not copied. */
  size_t from = offsetof(WsKernel, launch);
  memcpy((char *)again + from, (const char *)first + from, sizeof *first - from);
  g_atomic_ref_count_init(&again->kernel.references);
  again->kernel.ops = &ops;
  again->kernel.launch.id = launch->id;
  again->kernel.launch.origin = g_strdup(launch->origin);
  again->first = ws_kernel_ref(first);
  return &again->kernel;
}

/* Adds to the `*length` bytes in `block` until it holds a whole block, or the rest of the file. */
static bool fill(WsByteSource *source, char *block, size_t *length) {
  gssize got = 1;
  while (*length < BLOCK_BYTES &&
         (got = ws_byte_source_read(source, block + *length, BLOCK_BYTES + LEAST_READ_BYTES - *length,
                                    NULL)) > 0)
    *length += (size_t)got;
  return got >= 0;
}

static void drop(char *block, size_t *length, size_t from, size_t count) {
  *length -= count;
  memmove(block + from, block + from + count, *length - from);
}

/* Of the file's first `blocks` blocks, without the launch's number. 0 if it cannot be read. */
static uint64_t digest_of(const char *path, uint64_t blocks) {
  g_autoptr(WsByteSource) source = ws_byte_source_open(path, NULL);
  g_autofree char *block = g_malloc(BLOCK_BYTES + LEAST_READ_BYTES);
  size_t length = 0;
  if (!source || !fill(source, block, &length))
    return 0;
  const char *number = g_strstr_len(block, (gssize)length, NUMBER_LINE);
  const char *line_end = number ? memchr(number, '\n', length - (size_t)(number - block)) : NULL;
  if (line_end)
    drop(block, &length, (size_t)(number - block), (size_t)(line_end - number));
  uint64_t digest = 0;
  for (; blocks > 0; blocks--) {
    if (!fill(source, block, &length))
      return 0;
    if (!length)
      break;
    digest = XXH3_64bits_withSeed(block, MIN(length, BLOCK_BYTES), digest);
    drop(block, &length, 0, MIN(length, BLOCK_BYTES));
  }
  return digest | 1;
}

static bool has_same_content(Known *earlier, const char *path) {
  if (g_str_equal(earlier->path, path))
    return true;
  if (earlier->misses == MOST_MISSES)
    return false;
  if (!earlier->digest)
    earlier->digest = digest_of(earlier->path, UINT64_MAX);
  bool same = earlier->digest && earlier->digest == digest_of(path, UINT64_MAX);
  earlier->misses = same ? 0 : earlier->misses + 1;
  return same;
}

WsKernel *ws_known_kernels_find(WsKnownKernels *known, const char *path, const WsLaunch *launch) {
  /* A pipe can be read only once. */
  uint64_t start = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? digest_of(path, 1) : 0;
  Known *earlier = g_hash_table_lookup(known->by_start, &start);
  known->new_start = earlier ? 0 : start;
  return earlier && has_same_content(earlier, path) ? launch_again(earlier->kernel, launch) : NULL;
}

void ws_known_kernels_add(WsKnownKernels *known, const char *path, WsKernel *kernel) {
  if (!known->new_start)
    return;
  uint64_t bytes = KERNEL_BYTES + MIN(kernel->warp_instructions * STREAM_BYTES, MOST_STREAM_BYTES) +
                   kernel->cta_count * CTA_BYTES + kernel->instruction_count * sizeof(WsInstruction);
  if (known->bytes + bytes > BUDGET_BYTES) {
    g_hash_table_remove_all(known->by_start);
    known->bytes = 0;
  }
  known->bytes += bytes;
  Known entry = {.start = known->new_start, .path = g_strdup(path), .kernel = ws_kernel_ref(kernel)};
  g_hash_table_add(known->by_start, g_memdup2(&entry, sizeof entry));
}

static void free_known(void *data) {
  Known *entry = data;
  ws_kernel_unref(entry->kernel);
  g_free(entry->path);
  g_free(entry);
}

WsKnownKernels *ws_known_kernels_new(void) {
  WsKnownKernels *known = g_new0(WsKnownKernels, 1);
  known->by_start = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_known, NULL);
  return known;
}

void ws_known_kernels_free(WsKnownKernels *known) {
  if (!known)
    return;
  g_hash_table_unref(known->by_start);
  g_free(known);
}
