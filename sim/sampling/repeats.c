#include "sim/sampling/repeats.h"

#include "base/mix.h"
#include "generators/gemm/generator.h"
#include "sim/sampling/work.h"

enum { HISTORY = 3, MOST_REMEMBERED = 20000 };
/* Launches at other addresses stand for each other once two in a row agree this well, or after so many have
 * run. */
#define AGREEMENT 0.02
enum { MOST_RUNS = 8 };
/* The least errors of a reused result: at other addresses, and of a launch that was not recorded. */
#define ERROR_ELSEWHERE 0.01
#define ERROR_UNRECORDED 0.04

typedef struct {
  uint64_t key, content;
  unsigned runs;
  bool same_content;     /* in the last two runs */
  double spread;         /* between them, as a share */
  double widest;         /* of those */
  WsKernelResult result; /* of the last; its strings and detail are not to be used */
} Remembered;

typedef struct {
  uint64_t content, traffic;
} LastUse;

struct WsRepeats {
  bool sample, history_matters;
  uint64_t l2_bytes, traffic; /* to and from DRAM, so far */
  struct {
    uint64_t shape, bytes;
  } history[HISTORY]; /* the latest first */
  GHashTable *results, *uses;
  GHashTable *shapes;   /* Remembered, by shape alone */
  GHashTable *launches; /* from a launch's id to one of `shapes` */
};

static GHashTable *new_table(void) {
  return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

WsRepeats *ws_repeats_new(bool sample, bool history_matters, uint64_t l2_bytes) {
  WsRepeats *repeats = g_new(WsRepeats, 1);
  *repeats = (WsRepeats){sample,
                         history_matters,
                         l2_bytes,
                         .results = new_table(),
                         .uses = new_table(),
                         .shapes = new_table(),
                         .launches = g_hash_table_new(NULL, NULL)};
  return repeats;
}

void ws_repeats_free(WsRepeats *repeats) {
  g_hash_table_unref(repeats->results);
  g_hash_table_unref(repeats->uses);
  g_hash_table_unref(repeats->shapes);
  g_hash_table_unref(repeats->launches);
  g_free(repeats);
}

/* Other data can change a kernel's path or how well it coalesces, which its instructions and one CTA's lines
 * show. */
static uint64_t shape_of(const WsKernel *kernel, bool probe) {
  const WsLaunch *launch = &kernel->launch;
  WsCtaSize size = probe && kernel->cta_count && !launch->stands_for && !ws_gemm_plan_of(kernel)
                       ? ws_cta_size(kernel, kernel->cta_count / 2)
                       : (WsCtaSize){0};
  uint64_t facts[] = {ws_dim3_volume(launch->block),
                      ws_dim3_volume(launch->cluster),
                      launch->registers,
                      launch->shared_bytes,
                      (uint64_t)launch->carveout_percent,
                      kernel->cta_count,
                      kernel->warp_instructions,
                      kernel->instruction_count,
                      size.lines,
                      size.instructions};
  uint64_t shape = kernel->shape_hash ? kernel->shape_hash : kernel->code_hash;
  /* The code's hash may be of its name alone. A sum, as a table's order can follow that of the warps. */
  for (uint32_t i = 0; probe && !kernel->shape_hash && i < kernel->instruction_count; i++) {
    const WsInstruction *instruction = &kernel->instructions[i];
    shape += ws_mix((uint64_t)instruction->pc << 32 | g_str_hash(instruction->text ? instruction->text : ""));
  }
  for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
    shape = ws_mix(shape + facts[i]);
  return shape;
}

/* What came before the kernel's own last launch has no say in what it finds, and nor has what L2 has lost. */
static uint64_t key_of(const WsRepeats *repeats, uint64_t shape, uint64_t content) {
  if (!repeats->history_matters)
    return shape | 1;
  const LastUse *use = g_hash_table_lookup(repeats->uses, &content);
  uint64_t key = shape + (use && repeats->traffic - use->traffic < repeats->l2_bytes), bytes = 0;
  for (unsigned i = 0; i < HISTORY && bytes < repeats->l2_bytes; i++) {
    key = ws_mix(key + repeats->history[i].shape);
    bytes += repeats->history[i].bytes;
    if (repeats->history[i].shape == shape)
      break;
  }
  return key | 1;
}

/* Like a line in the cache, what comes again moves to the front. */
static void add_history(WsRepeats *repeats, uint64_t shape, uint64_t content, uint64_t bytes) {
  unsigned newer = 0;
  while (newer < HISTORY - 1 && repeats->history[newer].shape != shape)
    newer++;
  memmove(&repeats->history[1], &repeats->history[0], newer * sizeof repeats->history[0]);
  repeats->history[0].shape = shape;
  repeats->history[0].bytes = bytes;
  repeats->traffic += bytes;
  if (g_hash_table_size(repeats->uses) == MOST_REMEMBERED)
    g_hash_table_remove_all(repeats->uses);
  if (content)
    g_hash_table_add(repeats->uses, g_memdup2(&(LastUse){content, repeats->traffic}, sizeof(LastUse)));
}

static uint64_t fetched_bytes(const WsKernelResult *result) {
  return (result->counters.dram_read_sectors + result->counters.dram_write_sectors) * WS_SECTOR_BYTES;
}

/* A first run that fetched its data says nothing of later ones, which may find it in L2. */
static bool can_stand_for(const WsRepeats *repeats, const Remembered *known, uint64_t content) {
  if (content && content == known->content &&
      (known->same_content || !repeats->history_matters || !fetched_bytes(&known->result)))
    return true;
  return known->runs >= MOST_RUNS || (known->runs >= 2 && known->spread <= AGREEMENT);
}

static WsKernelResult *copy_result(WsRepeats *repeats, const Remembered *known, const WsKernel *kernel,
                                   uint64_t shape, double error) {
  WsKernelResult *result = g_memdup2(&known->result, sizeof *result);
  result->launch.name = g_strdup(kernel->launch.name);
  result->launch.range = g_strdup(kernel->launch.range);
  result->launch.stands_for = kernel->launch.stands_for;
  result->launch.id = kernel->launch.id;
  result->launch.stream = kernel->launch.stream;
  result->detail = NULL;
  result->sampled = true;
  result->error_cycles = MAX(result->error_cycles, (uint64_t)(error * (double)result->cycles));
  add_history(repeats, shape, kernel->content_hash, fetched_bytes(result));
  return result;
}

WsKernelResult *ws_repeats_reuse(WsRepeats *repeats, const WsKernel *kernel, bool alone, WsRepeatKey *key) {
  if (kernel->repeat_of) {
    const Remembered *known = g_hash_table_lookup(repeats->launches, GUINT_TO_POINTER(kernel->repeat_of));
    return known ? copy_result(repeats, known, kernel, known->key, ERROR_UNRECORDED) : NULL;
  }
  *key = (WsRepeatKey){shape_of(kernel, repeats->sample), 0, kernel->content_hash};
  if (!repeats->sample || !alone || !(kernel->content_hash || kernel->shape_hash))
    return NULL;
  key->key = key_of(repeats, key->shape, key->content);
  const Remembered *known = g_hash_table_lookup(repeats->results, &key->key);
  if (!known || !can_stand_for(repeats, known, key->content))
    return NULL;
  double error = known->spread > AGREEMENT ? known->widest : 2 * known->spread;
  return copy_result(repeats, known, kernel, key->shape,
                     MAX(error, key->content == known->content ? 0 : ERROR_ELSEWHERE));
}

static Remembered *remember(GHashTable *table, uint64_t key, uint64_t content, const WsKernelResult *result) {
  Remembered *known = g_hash_table_lookup(table, &key);
  if (!known) {
    known = g_memdup2(&(Remembered){key}, sizeof *known);
    g_hash_table_add(table, known);
  }
  known->same_content = known->runs && content == known->content;
  known->spread = known->runs++ ? ABS((double)result->cycles / (double)MAX(known->result.cycles, 1) - 1) : 0;
  known->widest = MAX(known->widest, known->spread);
  known->content = content;
  known->result = *result;
  return known;
}

void ws_repeats_remember(WsRepeats *repeats, const WsRepeatKey *key, const WsKernel *kernel,
                         const WsKernelResult *result) {
  add_history(repeats, key->shape, key->content, fetched_bytes(result));
  if (g_hash_table_size(repeats->results) == MOST_REMEMBERED)
    g_hash_table_remove_all(repeats->results);
  if (key->key)
    remember(repeats->results, key->key, key->content, result);
  /* Only the tracer records repeats, and it gives every kernel a shape. */
  if (kernel->shape_hash && !kernel->launch.stands_for)
    g_hash_table_insert(repeats->launches, GUINT_TO_POINTER(kernel->launch.id),
                        remember(repeats->shapes, key->shape, key->content, result));
}

void ws_repeats_note_copy(WsRepeats *repeats, uint64_t bytes) {
  add_history(repeats, ws_mix(bytes), 0, bytes);
}
