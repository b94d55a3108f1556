#include "isa/sass_line.h"
#include "traces/check.h"
#include "traces/text/payloads.h"

#define MBARRIER_COUNT_RANGE (1U << 20)

enum { PHASE_BIT = 31, FIRST_PHASE_BIT = 63 };
enum { TMA_LIST = 3, TMA_STEPS = 4 };

#define APPEND(parser, value) \
  g_array_append_vals((parser)->payload, &(value), sizeof(value) / sizeof(uint32_t))

static bool has(const WsCodeEntry *entry, const char *modifier) {
  const char *modifiers = entry->listed.opcode + strcspn(entry->listed.opcode, ".");
  return ws_sass_has((WsSassText){modifiers, (unsigned)strlen(modifiers)}, modifier);
}

/* Reads the lanes' values of one of the listed registers. False if the line has none. */
static bool read_values(WsFields *fields, unsigned position, uint64_t values[WS_LANES]) {
  while (ws_field_is_number(fields))
    ws_field_skip(fields);
  if (!ws_fields_start_with(fields, "Val", 3))
    return false;
  ws_field_skip(fields);
  for (unsigned i = 0; i <= position; i++) {
    if (!*fields->at)
      return false;
    uint64_t count = ws_field_number(fields);
    fields->bad |= count != 1 && count != WS_LANES;
    for (unsigned lane = 0; lane < WS_LANES; lane++)
      values[lane] = lane < count ? ws_field_hex(fields) : values[0];
  }
  return true;
}

static uint32_t name_mbarrier(WsTextParser *parser, uint64_t address) {
  /* Some tracers give the generic address. */
  uint32_t mbarrier = (uint32_t)(address > G_MAXUINT32 ? address - parser->header->shared_window : address);
  parser->ranks |= 1U << MIN(mbarrier >> WS_RANK_SHIFT, 31);
  return mbarrier;
}

static void read_barrier(WsTextParser *parser, const WsCodeEntry *entry, uint32_t mask, WsFields *fields) {
  uint64_t id = (uint64_t)entry->immediates[0], threads = (uint64_t)entry->immediates[1], values[WS_LANES];
  uint64_t block_threads = (uint64_t)ws_launch_warps(&parser->header->launch) * WS_LANES;
  bool in_register = entry->listed.result_count, known = !in_register;
  if (in_register && !threads && read_values(fields, 0, values)) {
    threads = id;
    id = values[__builtin_ctz(mask)];
    known = true;
  }
  known = known && id < WS_NAMED_BARRIERS && threads <= block_threads && (threads || !has(entry, "ARV"));
  /* Older tracers keep only the last immediate. A barrier for the whole block is safe under any number. */
  if (!known && !has(entry, "ARV") && !in_register && id == block_threads)
    return;
  /* Otherwise the warp is let through: it alone completes a barrier of one warp. */
  WsBarrier barrier =
      known ? (WsBarrier){(uint32_t)id, (uint32_t)threads} : (WsBarrier){WS_NAMED_BARRIERS - 1, WS_LANES};
  parser->lost |= known ? 0 : WS_LOST_BARRIER;
  if (barrier.id || barrier.threads)
    APPEND(parser, barrier);
}

static WsMbarrierUpdate update_of(const WsCodeEntry *entry, uint32_t value) {
  int32_t bytes = (int32_t)(value % WS_MAX_TRANSFER_BYTES);
  if (entry->op == WS_OP_MBARRIER_INIT)
    return (WsMbarrierUpdate){.arrivals = MBARRIER_COUNT_RANGE - (value >> 1) % MBARRIER_COUNT_RANGE};
  if (entry->op == WS_OP_ASYNC_ARRIVE)
    return (WsMbarrierUpdate){.arrivals = has(entry, "ARVCNT")};
  if (has(entry, "A1T0"))
    return (WsMbarrierUpdate){.arrivals = 1};
  if (has(entry, "ART0"))
    return (WsMbarrierUpdate){.arrivals = value % MBARRIER_COUNT_RANGE};
  if (has(entry, "A0TR") || has(entry, "A0TX"))
    return (WsMbarrierUpdate){.bytes = has(entry, "A0TX") ? -bytes : bytes};
  /* A0T1 holds a phase open for an ARRIVES.LDGSTSBAR.TRANSCNT, which gives its byte back. */
  return has(entry, "A0T1") ? (WsMbarrierUpdate){.bytes = 1}
                            : (WsMbarrierUpdate){.arrivals = 1, .bytes = bytes};
}

static void add_update(WsTextParser *parser, WsMbarrierUpdate update, bool adds_up) {
  WsMbarrierUpdate *updates = (void *)parser->payload->data;
  for (size_t i = 0; i < parser->payload->len / (sizeof update / sizeof(uint32_t)); i++) {
    if (updates[i].mbarrier == update.mbarrier) {
      updates[i].arrivals += adds_up ? update.arrivals : 0;
      updates[i].bytes += update.bytes;
      return;
    }
  }
  APPEND(parser, update);
}

static void read_mbarrier(WsTextParser *parser, const WsTextWarp *warp, const WsCodeEntry *entry,
                          uint32_t mask, WsFields *fields) {
  uint64_t addresses[WS_LANES] = {0}, values[WS_LANES] = {0};
  bool addressed = ws_field_number(fields) != 0, copies = entry->op == WS_OP_ASYNC_ARRIVE;
  if (addressed)
    ws_text_read_addresses(fields, mask, addresses);
  bool has_values =
      strstr(fields->at, "Val") && g_str_has_prefix(entry->listed.opcode, copies ? "ARRIVES" : "SYNCS");
  /* The operand is the second source, unless the address is in no listed register. */
  unsigned position = entry->listed.result_count + (entry->listed.source_count > 1);
  if (!addressed || !has_values || parser->header->launch.arch < 90 ||
      (!copies && !read_values(fields, position, values) && !has(entry, "A1T0") && !has(entry, "A0T1"))) {
    parser->lost |= WS_LOST_MBARRIER;
  } else if (entry->op == WS_OP_MBARRIER_WAIT) {
    int lane = __builtin_ctz(mask);
    WsMbarrierWait wait = {name_mbarrier(parser, addresses[lane]), values[lane] >> PHASE_BIT & 1};
    if (has(entry, "TRYWAIT") || warp->in_spin_loop)
      APPEND(parser, wait);
  } else {
    for (; mask; mask &= mask - 1) {
      WsMbarrierUpdate update = update_of(entry, (uint32_t)values[__builtin_ctz(mask)]);
      update.mbarrier = name_mbarrier(parser, addresses[__builtin_ctz(mask)]);
      update.bytes += entry->op == WS_OP_MBARRIER_INIT && values[__builtin_ctz(mask)] >> FIRST_PHASE_BIT;
      update.bytes -= copies && has(entry, "TRANSCNT");
      add_update(parser, update, entry->op != WS_OP_MBARRIER_INIT);
    }
  }
}

/* Makes a finished row the next of the last box, or the first of a new one. */
static void add_row(WsTextParser *parser, uint64_t start, uint32_t bytes) {
  GArray *payload = parser->payload;
  WsTransferBox box = {ws_address_of(start), bytes, 1, ws_address_of(bytes)};
  if (payload->len > sizeof(WsTransfer) / sizeof(uint32_t)) {
    WsTransferBox *last = (WsTransferBox *)&g_array_index(payload, uint32_t, payload->len) - 1;
    uint64_t distance = start - ws_address_get(last->base);
    if (last->row_bytes == bytes && last->rows == 1)
      last->pitch = ws_address_of(distance);
    if (last->row_bytes == bytes && distance == last->rows * ws_address_get(last->pitch)) {
      last->rows++;
      return;
    }
  }
  APPEND(parser, box);
}

/* The list's own count cannot be trusted, so it is whatever comes before the two immediates. */
static uint64_t count_elements(WsFields fields) {
  uint64_t count = 0;
  for (; ws_field_is_number(&fields); count++)
    ws_field_skip(&fields);
  return count - MIN(count, 2);
}

static void read_elements(WsTextParser *parser, WsFields *fields, uint32_t element_bytes) {
  uint64_t mode = ws_field_number(fields), address = mode == TMA_STEPS ? ws_field_hex(fields) : 0;
  ws_field_number(fields);
  uint64_t count = count_elements(*fields) + (mode == TMA_STEPS && address), start = 0, bytes = 0;
  fields->bad |= (mode != TMA_LIST && mode != TMA_STEPS) || count * element_bytes > WS_MAX_TRANSFER_BYTES;
  for (uint64_t i = 0; i < count && !fields->bad; i++) {
    if (mode == TMA_LIST)
      address = ws_field_hex(fields);
    else if (i)
      address += ws_field_number(fields);
    if (bytes && address != start + bytes) {
      add_row(parser, start, (uint32_t)bytes);
      bytes = 0;
    }
    start = bytes ? start : address;
    bytes += element_bytes;
  }
  if (bytes)
    add_row(parser, start, (uint32_t)bytes);
}

static void read_transfer(WsTextParser *parser, const WsCodeEntry *entry, WsFields *fields) {
  uint64_t element_bytes = ws_field_number(fields);
  /* Before Accel-Sim 2.0 an address mode comes here, and the line has no sizes. */
  if (!ws_fields_start_with(fields, "0x", 2)) {
    parser->lost |= WS_LOST_TRANSFER;
    return;
  }
  uint64_t mbarrier = ws_field_hex(fields), receivers = ws_field_number(fields) ? ws_field_hex(fields) : 0;
  uint64_t moved = ws_field_number(fields), outside = ws_field_number(fields);
  fields->bad |=
      MAX(element_bytes, MAX(moved, outside)) > WS_MAX_TRANSFER_BYTES / 2 || receivers > G_MAXUINT16;
  bool signals = mbarrier && (entry->op == WS_OP_TMA_LOAD || entry->op == WS_OP_TMA_REDUCE);
  WsTransfer transfer = {signals ? name_mbarrier(parser, mbarrier) : WS_NO_MBARRIER, (uint32_t)receivers,
                         (uint32_t)(moved + outside)};
  parser->ranks |= transfer.receivers;
  APPEND(parser, transfer);
  read_elements(parser, fields, (uint32_t)element_bytes);
}

void ws_text_read_synchronisation(WsTextParser *parser, const WsTextWarp *warp, const WsCodeEntry *entry,
                                  uint32_t mask, WsFields *fields) {
  g_array_set_size(parser->payload, 0);
  if (entry->op == WS_OP_SLEEP) {
    int32_t nanoseconds = (int32_t)CLAMP(entry->immediates[0], 0, G_MAXINT32);
    g_array_append_val(parser->payload, nanoseconds);
  } else if (entry->op == WS_OP_BARRIER) {
    read_barrier(parser, entry, mask, fields);
  } else if (entry->op >= WS_OP_TMA_LOAD) {
    read_transfer(parser, entry, fields);
  } else {
    read_mbarrier(parser, warp, entry, mask, fields);
  }
}
