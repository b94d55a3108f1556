#include "traces/check.h"

#include "base/error.h"

#define WORDS(type) ((uint32_t)(sizeof(type) / sizeof(uint32_t)))
#define MAX_TC_EXTENT 4096U

static gboolean check_dim(const char *name, WsDim3 dim, WsDim3 most, uint64_t volume, GError **error) {
  if (dim.x - 1 < most.x && dim.y - 1 < most.y && dim.z - 1 < most.z && ws_dim3_volume(dim) <= volume)
    return TRUE;
  return ws_fail(
      error, WS_ERROR_INPUT,
      "a %s of (%u,%u,%u) is outside the limits: from (1,1,1) to (%u,%u,%u), and %" G_GUINT64_FORMAT
      " in all",
      name, dim.x, dim.y, dim.z, most.x, most.y, most.z, volume);
}

gboolean ws_launch_check(const WsLaunch *launch, GError **error) {
  const uint32_t threads = WS_MAX_BLOCK_THREADS, ctas = WS_MAX_CLUSTER_CTAS;
  return check_dim("grid", launch->grid, (WsDim3){G_MAXINT32, G_MAXUINT16, G_MAXUINT16}, G_MAXUINT32,
                   error) &&
         check_dim("block", launch->block, (WsDim3){threads, threads, threads}, threads, error) &&
         check_dim("cluster", launch->cluster, (WsDim3){ctas, ctas, ctas}, ctas, error);
}

const uint32_t *ws_record_read_checked(const WsKernel *kernel, const uint32_t *words, const uint32_t *end,
                                       WsRecord *record) {
  bool has_payload = *words & WS_RECORD_HAS_PAYLOAD;
  ptrdiff_t header = 1 + !!(*words & WS_RECORD_HAS_MASK) + has_payload;
  if (end - words < header || (has_payload && words[header - 1] > (size_t)(end - words - header)))
    return NULL;
  words = ws_record_read(words, record);
  return record->index + record->count <= kernel->instruction_count ? words : NULL;
}

/* Returns its length, or 0 if it is not valid. */
static uint32_t access_words(const WsKernel *kernel, const uint32_t *words, uint32_t count, uint32_t mask) {
  const WsAccess *access = (const WsAccess *)words;
  if (count < WORDS(WsAccess) || ws_access_form(access) > WS_FORM_LIST ||
      ws_access_space(access) >= WS_SPACE_GENERIC ||
      (ws_access_form(access) == WS_FORM_PATTERN && access->parameter >= kernel->pattern_count))
    return 0;
  return ws_access_words(access, mask) <= count ? ws_access_words(access, mask) : 0;
}

static bool is_mbarrier(const WsKernel *kernel, uint32_t address) {
  return address >> WS_RANK_SHIFT < ws_dim3_volume(kernel->launch.cluster);
}

static bool are_receivers(const WsKernel *kernel, uint32_t ranks) {
  return (uint64_t)ranks >> ws_dim3_volume(kernel->launch.cluster) == 0;
}

static bool are_updates(const WsKernel *kernel, const uint32_t *words, uint32_t count) {
  for (uint32_t i = 0; i < count; i += WORDS(WsMbarrierUpdate))
    if (!is_mbarrier(kernel, words[i]))
      return false;
  return count % WORDS(WsMbarrierUpdate) == 0;
}

static bool is_claim(const WsKernel *kernel, const uint32_t *words, uint32_t count) {
  uint64_t clusters = ws_dim3_volume(kernel->launch.grid) / ws_dim3_volume(kernel->launch.cluster);
  bool names_tile = ws_claim_names_tile(count);
  return are_updates(kernel, words, count - names_tile) &&
         (!names_tile || words[count - 1] == WS_NO_TILE || words[count - 1] < clusters);
}

static bool is_await(const WsKernel *kernel, const uint32_t *words, uint32_t count) {
  if (count != WORDS(WsAwait))
    return false;
  return ws_kernel_awaits(kernel, ws_address_get(((const WsAwait *)words)->sector), 1);
}

static bool is_access(const WsKernel *kernel, WsOp op, const WsRecord *record) {
  uint32_t length = access_words(kernel, record->payload, record->payload_words, record->mask);
  const uint32_t *rest = record->payload + length;
  uint32_t left = record->payload_words - length;
  if (!length || !left)
    return length;
  if (op == WS_OP_ASYNC_COPY)
    return access_words(kernel, rest, left, record->mask) == left;
  return op == WS_OP_STORE ? are_updates(kernel, rest, left) : is_await(kernel, rest, left);
}

static bool is_transfer(const WsKernel *kernel, const uint32_t *words, uint32_t count) {
  const WsTransfer *transfer = (const WsTransfer *)words;
  if (count < WORDS(WsTransfer) || (count - WORDS(WsTransfer)) % WORDS(WsTransferBox))
    return false;
  uint64_t bytes = 0;
  for (uint32_t i = WORDS(WsTransfer); i < count && bytes <= WS_MAX_TRANSFER_BYTES;
       i += WORDS(WsTransferBox)) {
    const WsTransferBox *box = (const WsTransferBox *)(words + i);
    bytes += (uint64_t)box->rows * MAX(box->row_bytes, 1);
  }
  return MAX(bytes, transfer->bytes) <= WS_MAX_TRANSFER_BYTES && are_receivers(kernel, transfer->receivers) &&
         (transfer->mbarrier == WS_NO_MBARRIER || is_mbarrier(kernel, transfer->mbarrier));
}

static bool is_tc_shape(const uint32_t *words, uint32_t count) {
  const WsTcShape *shape = (const WsTcShape *)words;
  return count == WORDS(WsTcShape) && MAX(shape->m, MAX(shape->n, shape->k)) <= MAX_TC_EXTENT &&
         shape->type < WS_TYPE_COUNT && shape->sparse <= 1;
}

bool ws_payload_is_valid(const WsKernel *kernel, const WsRecord *record) {
  const uint32_t *words = record->payload;
  uint32_t count = record->payload_words;
  if (!count || !record->mask)
    return !count;
  WsOp op = kernel->instructions[record->index].op;
  switch (op) {
  case WS_OP_CONSTANT:
  case WS_OP_LOAD:
  case WS_OP_STORE:
  case WS_OP_ATOMIC:
  case WS_OP_ASYNC_COPY: return is_access(kernel, op, record);
  case WS_OP_ASYNC_ARRIVE:
  case WS_OP_MBARRIER_INIT:
  case WS_OP_MBARRIER_ARRIVE: return are_updates(kernel, words, count);
  case WS_OP_CLAIM: return is_claim(kernel, words, count);
  case WS_OP_MBARRIER_WAIT:
    return count == WORDS(WsMbarrierWait) && is_mbarrier(kernel, words[0]) && words[1] <= 1;
  case WS_OP_BARRIER:
    return count == WORDS(WsBarrier) && words[0] < WS_NAMED_BARRIERS && words[1] <= WS_MAX_BLOCK_THREADS;
  case WS_OP_TMA_LOAD:
  case WS_OP_TMA_STORE:
  case WS_OP_TMA_REDUCE:
  case WS_OP_TMA_PREFETCH: return is_transfer(kernel, words, count);
  case WS_OP_TC_MMA: return is_tc_shape(words, count);
  case WS_OP_TC_COMMIT:
    return count == WORDS(WsTcCommit) && is_mbarrier(kernel, words[0]) && are_receivers(kernel, words[1]);
  case WS_OP_SLEEP:
  case WS_OP_TC_COPY:
  case WS_OP_TMEM_ALLOC: return count == 1;
  default: return false;
  }
}
