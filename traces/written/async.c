#include "traces/written/async.h"

#include "base/error.h"
#include "base/nearest.h"
#include "isa/sass_line.h"

#define MBARRIER_BYTES 8
#define TMA_ALIGNMENT 16
#define MAX_COUNT ((1 << 20) - 1) /* of an mbarrier's arrivals, and of its bytes */
#define MMA_K_BITS 256

typedef enum {
  NO_OPERAND,
  SHARED,
  GLOBAL,
  MBARRIER,
  ARRIVALS,
  BYTES,
  PARITY,
  ROW_BYTES,
  ROWS,
  PITCH,
  COLUMNS,
  M,
  N,
  K,
  OPERAND_KINDS,
} OperandKind;

static const struct {
  const char *name;
  int64_t least, most, multiple;
} kinds[OPERAND_KINDS] = {
    [SHARED] = {"[SHARED]", 0, G_MAXINT32, TMA_ALIGNMENT},
    [GLOBAL] = {"[GLOBAL]", 0, WS_GLOBAL_BYTES, TMA_ALIGNMENT},
    [MBARRIER] = {"[MBARRIER]", 0, G_MAXINT32, MBARRIER_BYTES},
    [ARRIVALS] = {"ARRIVALS", 1, MAX_COUNT, 1},
    [BYTES] = {"BYTES", 0, MAX_COUNT, 1},
    [PARITY] = {"PARITY", 0, 1, 1},
    [ROW_BYTES] = {"BYTES", TMA_ALIGNMENT, 1 << 20, TMA_ALIGNMENT},
    [ROWS] = {"ROWS", 1, 256, 1},
    [PITCH] = {"PITCH", 0, 1LL << 40, TMA_ALIGNMENT},
    [COLUMNS] = {"COLUMNS", 32, 16384, 32},
    [M] = {"M", 64, 128, 64},
    [N] = {"N", 8, 256, 8},
    [K] = {"K", 8, 64, 8},
};

struct WsAsyncForm {
  const char *name, *sass;
  OperandKind operands[WS_MAX_OPERANDS]; /* ROWS and PITCH come last, and may be left out together */
};

#define MMA_OPERANDS " gdesc[URZ], gdesc[URZ], tmem[URZ], tmem[URZ], idesc[URZ], UPT"

static const WsAsyncForm forms[] = {
    {"mbarrier.init", "SYNCS.EXCH.64 URZ, [URZ], URZ", {MBARRIER, ARRIVALS}},
    {"mbarrier.arrive", "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [URZ], RZ", {MBARRIER}},
    {"mbarrier.arrive.expect_tx", "SYNCS.ARRIVE.TRANS64 RZ, [URZ], RZ", {MBARRIER, BYTES}},
    /* With no result to wait for, the warp waits in the instruction itself. */
    {"mbarrier.wait", "SYNCS.PHASECHK.TRANS64.TRYWAIT PT, [URZ], RZ", {MBARRIER, PARITY}},
    {"tma.load", "UTMALDG.2D [URZ], [URZ]", {SHARED, GLOBAL, MBARRIER, ROW_BYTES, ROWS, PITCH}},
    {"tma.store", "UTMASTG.2D [URZ], [URZ]", {GLOBAL, SHARED, ROW_BYTES, ROWS, PITCH}},
    {"tma.reduce", "UTMAREDG.2D.ADD [URZ], [URZ]", {GLOBAL, SHARED, ROW_BYTES, ROWS, PITCH}},
    {"tma.prefetch", "UTMAPF.L2.2D [URZ], [URZ]", {GLOBAL, ROW_BYTES, ROWS, PITCH}},
    {"tcgen05.alloc", "UTCATOMSWS.FIND_AND_SET.ALIGN UPT, URZ, URZ", {COLUMNS}},
    {"tcgen05.dealloc", "UTCATOMSWS.AND URZ, URZ", {COLUMNS}},
    {"tcgen05.commit", "UTCBAR [URZ], URZ", {MBARRIER}},
    {"tcgen05.mma.f16", "UTCHMMA" MMA_OPERANDS, {M, N, K}},
    {"tcgen05.mma.bf16", "UTCHMMA.BF16" MMA_OPERANDS, {M, N, K}},
    {"tcgen05.mma.tf32", "UTCHMMA.TF32" MMA_OPERANDS, {M, N, K}},
    {"tcgen05.mma.s8", "UTCIMMA" MMA_OPERANDS, {M, N, K}},
    {"tcgen05.mma.fp8", "UTCQMMA" MMA_OPERANDS, {M, N, K}},
    {"tcgen05.mma.fp4", "UTCOMMA" MMA_OPERANDS, {M, N, K}},
};

bool ws_is_async_line(const char *text) {
  WsSassText word = {text, (unsigned)strcspn(text, ". \t")};
  return ws_sass_is(word, "mbarrier") || ws_sass_is(word, "tma") || ws_sass_is(word, "tcgen05");
}

static const WsAsyncForm *find_form(const char *name, GError **error) {
  WsNearest nearest = {.wanted = name};
  for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
    if (g_str_equal(name, forms[i].name))
      return &forms[i];
    ws_nearest_offer(&nearest, forms[i].name);
  }
  g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "there is no instruction '%.40s'; the nearest is '%s'", name,
              nearest.best);
  return NULL;
}

static gboolean explain_form(const WsAsyncForm *form, GError **error) {
  g_autoptr(GString) text = g_string_new(form->name);
  for (unsigned i = 0; i < WS_MAX_OPERANDS && form->operands[i]; i++)
    g_string_append_printf(text, "%s%s",
                           form->operands[i] == ROWS ? "`, perhaps with `, "
                           : i                       ? ", "
                                                     : " ",
                           kinds[form->operands[i]].name);
  return ws_fail(error, WS_ERROR_INPUT, "write this as `%s`", text->str);
}

gboolean ws_async_read(WsStatement *statement, const char *text, GString *sass, WsNameResolver *resolve,
                       void *data, GError **error) {
  size_t length = strcspn(text, " \t[");
  g_autofree char *name = g_ascii_strdown(text, (gssize)length);
  const WsAsyncForm *form = statement->form = find_form(name, error);
  if (!form)
    return FALSE;
  g_auto(GStrv) operands = g_strsplit(text + length, ",", -1);
  unsigned count = g_strv_length(operands);
  if (!count || count > WS_MAX_OPERANDS || !form->operands[count - 1] ||
      (count < WS_MAX_OPERANDS && form->operands[count] && form->operands[count] != ROWS))
    return explain_form(form, error);
  for (unsigned i = 0; i < count; i++) {
    char *operand = g_strstrip(operands[i]);
    bool bracketed = *operand == '[' && g_str_has_suffix(operand, "]");
    if (bracketed != (*kinds[form->operands[i]].name == '['))
      return explain_form(form, error);
    if (bracketed)
      *strrchr(operand++, ']') = '\0';
    statement->expressions[i] = ws_expression_parse(operand, resolve, data, error);
    if (!statement->expressions[i])
      return FALSE;
  }
  g_string_append_printf(sass, "%s // %s", form->sass, text);
  return TRUE;
}

static gboolean check_operand(OperandKind kind, int64_t value, GError **error) {
  if (value < kinds[kind].least || value > kinds[kind].most)
    return ws_fail(error, WS_ERROR_INPUT, "%s is %lld, but must be from %lld to %lld", kinds[kind].name,
                   (long long)value, (long long)kinds[kind].least, (long long)kinds[kind].most);
  return value % kinds[kind].multiple == 0 ||
         ws_fail(error, WS_ERROR_INPUT, "%s is %lld, which is not a multiple of %lld", kinds[kind].name,
                 (long long)value, (long long)kinds[kind].multiple);
}

static gboolean check_shared(OperandKind kind, int64_t first, int64_t bytes, uint32_t size, GError **error) {
  return first + bytes <= size ||
         ws_fail(error, WS_ERROR_INPUT,
                 "%s ends at %lld, outside the %u bytes of shared memory; `shared = BYTES` sets its size",
                 kinds[kind].name, (long long)first + bytes, size);
}

static uint32_t put(uint32_t *payload, const void *data, size_t bytes) {
  memcpy(payload, data, bytes);
  return (uint32_t)(bytes / sizeof *payload);
}
#define PUT(payload, type, ...) put(payload, &(type){__VA_ARGS__}, sizeof(type))

static uint32_t encode_transfer(WsOp op, const int64_t *given, uint32_t shared_bytes, uint32_t *payload,
                                GError **error) {
  int64_t rows = MAX(given[ROWS], 1), bytes = rows * given[ROW_BYTES];
  if (bytes > 1 << 20)
    return ws_fail(error, WS_ERROR_INPUT, "one transfer moves at most 1 MiB, not %lld bytes",
                   (long long)bytes);
  if (op != WS_OP_TMA_PREFETCH && !check_shared(SHARED, given[SHARED], bytes, shared_bytes, error))
    return 0;
  uint32_t count = PUT(payload, WsTransfer, op == WS_OP_TMA_LOAD ? (uint32_t)given[MBARRIER] : WS_NO_MBARRIER,
                       0, (uint32_t)bytes);
  return count + PUT(payload + count, WsTransferBox, ws_address_of((uint64_t)given[GLOBAL]),
                     (uint32_t)given[ROW_BYTES], (uint32_t)rows, ws_address_of((uint64_t)given[PITCH]));
}

static uint32_t encode_mma(WsType type, const int64_t *given, uint32_t *payload, GError **error) {
  uint32_t k = MMA_K_BITS / ws_type_bits(type);
  if (given[K] != k)
    return ws_fail(error, WS_ERROR_INPUT, "K is %u for this type; repeat the instruction for more", k);
  return PUT(payload, WsTcShape, (uint32_t)given[M], (uint32_t)given[N], k, type, 0);
}

bool ws_async_names_mbarrier(const WsStatement *statement) {
  return statement->form->operands[0] == MBARRIER || statement->instruction.op == WS_OP_TMA_LOAD;
}

uint32_t ws_async_encode(const WsStatement *statement, const int64_t values[WS_MAX_OPERANDS],
                         uint32_t shared_bytes, uint32_t payload[WS_MAX_ASYNC_WORDS], GError **error) {
  const WsAsyncForm *form = statement->form;
  int64_t given[OPERAND_KINDS] = {0};
  for (unsigned i = 0; i < WS_MAX_OPERANDS && statement->expressions[i]; i++) {
    if (!check_operand(form->operands[i], values[i], error))
      return 0;
    given[form->operands[i]] = values[i];
  }
  if (ws_async_names_mbarrier(statement) &&
      !check_shared(MBARRIER, given[MBARRIER], MBARRIER_BYTES, shared_bytes, error))
    return 0;
  uint32_t mbarrier = (uint32_t)given[MBARRIER];
  WsOp op = statement->instruction.op;
  switch (op) {
  case WS_OP_MBARRIER_INIT: return PUT(payload, WsMbarrierUpdate, mbarrier, (uint32_t)given[ARRIVALS], 0);
  case WS_OP_MBARRIER_ARRIVE: return PUT(payload, WsMbarrierUpdate, mbarrier, 1, (int32_t)given[BYTES]);
  case WS_OP_MBARRIER_WAIT: return PUT(payload, WsMbarrierWait, mbarrier, (uint32_t)given[PARITY]);
  case WS_OP_TC_COMMIT: return PUT(payload, WsTcCommit, mbarrier, 0);
  case WS_OP_TC_MMA: return encode_mma(statement->instruction.shape.type, given, payload, error);
  case WS_OP_TMEM_ALLOC:
    return PUT(payload, int32_t,
               (int32_t)(g_str_has_suffix(form->name, ".alloc") ? given[COLUMNS] : -given[COLUMNS]));
  default: return encode_transfer(op, given, shared_bytes, payload, error);
  }
}
