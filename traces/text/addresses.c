#include "traces/check.h"
#include "traces/text/payloads.h"

#include <xxhash.h>

#define WINDOW_BYTES ((uint64_t)1 << WS_RANK_SHIFT)
#define STEP_SLOTS 256
#define STEP_TEXT_BYTES 240

enum { MODE_LIST, MODE_STRIDE, MODE_STEPS };

/* Most lines repeat the steps of an earlier one, and then only their base needs reading. */
typedef struct {
  uint32_t mask, length;
  WsAccess access; /* for a first address of 0, in no space */
  char text[STEP_TEXT_BYTES];
} StepSlot;

struct WsStepCache {
  StepSlot slots[STEP_SLOTS];
};

static void read_others(WsFields *fields, uint64_t mode, uint32_t mask, uint64_t address,
                        uint64_t addresses[WS_LANES]) {
  uint64_t step = mode == MODE_STRIDE ? ws_field_number(fields) : 0;
  fields->bad |= mode > MODE_STEPS;
  addresses[__builtin_ctz(mask)] = address;
  for (mask &= mask - 1; mask; mask &= mask - 1) {
    address = mode == MODE_LIST ? ws_field_hex(fields)
                                : address + (mode == MODE_STEPS ? ws_field_number(fields) : step);
    addresses[__builtin_ctz(mask)] = address;
  }
}

void ws_text_read_addresses(WsFields *fields, uint32_t mask, uint64_t addresses[WS_LANES]) {
  uint64_t mode = ws_field_number(fields);
  read_others(fields, mode, mask, ws_field_hex(fields), addresses);
}

static WsSpace space_of_generic(const WsTextParser *parser, uint64_t address) {
  const WsTextHeader *header = parser->header;
  if (header->local_window && address - header->local_window < WINDOW_BYTES)
    return WS_SPACE_LOCAL;
  /* GPUs that have clusters keep 4 GiB for shared memory, with a window for each rank. */
  bool may_have_peers = parser->rank != WS_RANK_UNSTATED && header->launch.arch >= 90;
  uint64_t rank = (address - header->shared_window) / WINDOW_BYTES;
  if (!header->shared_window || rank >= (may_have_peers ? WS_MAX_CLUSTER_CTAS : 1))
    return WS_SPACE_GLOBAL;
  return may_have_peers && rank != parser->rank ? WS_SPACE_CLUSTER : WS_SPACE_SHARED;
}

/* Returns the space of `*address`, and makes it an address in that space. */
static WsSpace locate(WsTextParser *parser, WsSpace space, uint64_t *address) {
  const WsTextHeader *header = parser->header;
  if (space == WS_SPACE_GENERIC)
    space = space_of_generic(parser, *address);
  if (space == WS_SPACE_CLUSTER) {
    *address = (*address > G_MAXUINT32 ? *address - header->shared_window : *address) %
               (WS_MAX_CLUSTER_CTAS * WINDOW_BYTES);
    parser->ranks |= 1U << (*address >> WS_RANK_SHIFT);
  } else if (space != WS_SPACE_GLOBAL) {
    *address %= WINDOW_BYTES;
  }
  return space;
}

static uint32_t place(WsAccess access, WsSpace space, uint64_t first, uint32_t *words) {
  access.kind |= (uint32_t)space << 8;
  access.base = ws_address_of(ws_address_get(access.base) + first);
  *(WsAccess *)words = access;
  return sizeof access / sizeof *words;
}

uint32_t ws_text_read_access(WsTextParser *parser, WsSpace space, uint32_t mask, WsFields *fields,
                             uint32_t *words) {
  uint64_t mode = ws_field_number(fields), written = ws_field_hex(fields), first = written;
  space = locate(parser, space, &first);
  parser->has_global_access |= space == WS_SPACE_GLOBAL;
  parser->has_address |= space == WS_SPACE_GLOBAL && written;
  if (!parser->steps)
    parser->steps = g_new0(WsStepCache, 1);
  const char *text = fields->at;
  size_t length = (size_t)(fields->end - text);
  StepSlot *slot =
      mode != MODE_LIST && length <= STEP_TEXT_BYTES
          ? &parser->steps->slots[XXH3_64bits_withSeed(text, length, mask) % (STEP_SLOTS / 2) * 2 + mode % 2]
          : NULL;
  if (slot && slot->mask == mask && slot->length == length && mode <= MODE_STEPS &&
      memcmp(slot->text, text, length) == 0)
    return place(slot->access, space, first, words);

  uint64_t addresses[WS_LANES] = {0};
  read_others(fields, mode, mask, written, addresses);
  /* From version 5 an immediate follows, which a short list of steps would have swallowed. */
  fields->bad |= parser->header->version >= 5 && !*fields->at;
  for (int lane = 0; lane < WS_LANES; lane++)
    addresses[lane] += first - written;
  uint32_t count = ws_recorder_encode_access(parser->recorder, space, mask, addresses, words);
  const WsAccess *access = (const WsAccess *)words;
  if (slot && ws_access_form(access) <= WS_FORM_PATTERN) {
    slot->mask = mask;
    slot->length = (uint32_t)length;
    slot->access = (WsAccess){ws_access_form(access), access->parameter,
                              ws_address_of(ws_address_get(access->base) - first)};
    memcpy(slot->text, text, length);
  }
  return count;
}
