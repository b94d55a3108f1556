#include "base/hash.h"
#include "traces/text/payloads.h"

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

/* Returns the space of `*address`, and makes it an address in that space. */
static WsSpace locate(WsTextParser *parser, WsSpace space, uint64_t *address) {
  const WsTextHeader *header = parser->header;
  if (space == WS_SPACE_GENERIC) {
    uint64_t shared = *address - header->shared_window,
             cluster_bytes = ws_dim3_volume(parser->cluster) * WINDOW_BYTES;
    if (header->local_window && *address - header->local_window < WINDOW_BYTES)
      space = WS_SPACE_LOCAL;
    else if (header->shared_window && shared < cluster_bytes)
      space = cluster_bytes > WINDOW_BYTES ? WS_SPACE_CLUSTER : WS_SPACE_SHARED;
    else
      space = WS_SPACE_GLOBAL;
  }
  if (space == WS_SPACE_CLUSTER) {
    *address =
        (*address > G_MAXUINT32 ? *address - header->shared_window : *address) % (WS_LANES * WINDOW_BYTES);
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
  if (!parser->steps)
    parser->steps = g_new0(WsStepCache, 1);
  const char *text = fields->at;
  size_t length = (size_t)(fields->end - text);
  StepSlot *slot =
      mode != MODE_LIST && length <= STEP_TEXT_BYTES
          ? &parser->steps->slots[ws_hash_bytes(mask, text, length) % (STEP_SLOTS / 2) * 2 + mode % 2]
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
