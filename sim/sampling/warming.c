#include "sim/sampling/warming.h"

#include "mem/coalescer.h"
#include "sm_models/requests.h"
#include "traces/walk.h"

/* Requests are gathered and then served group by group, so that one group's tags stay in the host's cache. */
enum { REQUESTS_IN_A_BATCH = 1 << 16 };

typedef struct {
  WsMachine *machine;
  WsCounters *counters;
  WsEvent request; /* all but the line and its sectors */
  unsigned gathered;
} Warmer;

static void serve_batch(Warmer *warmer) {
  for (unsigned group = 0; group < warmer->machine->map.groups; group++)
    ws_l2_run_untimed(warmer->machine->l2[group], warmer->counters);
  warmer->gathered = 0;
}

static void touch(Warmer *warmer, uint64_t line, unsigned sectors) {
  const WsMachine *machine = warmer->machine;
  warmer->request.address = line;
  warmer->request.mask = sectors;
  ws_post(ws_l2_untimed_requests(machine->l2[ws_place_of(&machine->map, line).group]), &warmer->request);
  if (++warmer->gathered == REQUESTS_IN_A_BATCH)
    serve_batch(warmer);
}

static void touch_range(Warmer *warmer, uint64_t address, uint64_t bytes) {
  while (bytes) {
    unsigned offset = address % WS_LINE_BYTES;
    unsigned inside = MIN(bytes, WS_LINE_BYTES - offset);
    touch(warmer, address - offset, ws_sectors_of(offset, inside));
    address += inside;
    bytes -= inside;
  }
}

static void touch_lanes(Warmer *warmer, const WsKernel *kernel, const WsRecord *record) {
  const WsAccess *access = (const WsAccess *)record->payload;
  if (ws_access_space(access) != WS_SPACE_GLOBAL)
    return;
  unsigned width = ws_lane_bytes(&kernel->instructions[record->index]);
  if (record->mask == WS_ALL_LANES && ws_access_form(access) == WS_FORM_STRIDE &&
      access->parameter <= width) {
    touch_range(warmer, ws_address_get(access->base), (WS_LANES - 1) * access->parameter + width);
    return;
  }
  uint64_t addresses[WS_LANES];
  WsFootprint footprint;
  ws_access_expand(access, record->mask, kernel->patterns, addresses);
  ws_coalesce(addresses, record->mask, width, &footprint);
  for (unsigned i = 0; i < footprint.count; i++)
    touch(warmer, footprint.lines[i], footprint.sectors[i]);
}

static void touch_boxes(Warmer *warmer, const WsRecord *record) {
  uint32_t count;
  const WsTransferBox *boxes = ws_transfer_boxes(record->payload, record->payload_words, &count);
  if (!ws_boxes_are_plausible(boxes, count))
    return;
  for (const WsTransferBox *box = boxes; box < boxes + count; box++)
    for (uint32_t row = 0; box->row_bytes && row < box->rows; row++)
      touch_range(warmer, ws_address_get(box->base) + row * ws_address_get(box->pitch), box->row_bytes);
}

static void visit_record(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                         void *data) {
  Warmer *warmer = data;
  const WsInstruction *instruction = &kernel->instructions[record->index];
  if (!record->payload)
    return;
  ws_describe_request(&warmer->request, instruction);
  switch (instruction->op) {
  case WS_OP_LOAD:
  case WS_OP_STORE:
  case WS_OP_ATOMIC:
  case WS_OP_ASYNC_COPY: touch_lanes(warmer, kernel, record); break;
  case WS_OP_TMA_LOAD:
  case WS_OP_TMA_STORE:
  case WS_OP_TMA_REDUCE:
  case WS_OP_TMA_PREFETCH: touch_boxes(warmer, record); break;
  default: break;
  }
}

void ws_warm_l2(WsMachine *machine, const WsKernel *kernel, uint64_t first, uint64_t count,
                WsCounters *counters) {
  Warmer warmer = {.machine = machine, .counters = counters};
  for (uint64_t cta = first; cta < first + count && !machine->error; cta++) {
    /* Once the first wave is over, a CTA goes to whichever SM happens to be free. */
    warmer.request.node = ws_mix_below(cta, machine->gpu->sm.count);
    ws_walk_cta(kernel, cta, visit_record, &warmer, &machine->error);
  }
  serve_batch(&warmer);
}

void ws_warm_l2_by_copy(WsMachine *machine, const WsCommand *copy) {
  WsCounters unreported = {0};
  Warmer warmer = {machine, &unreported, .request = {.kind = WS_MESSAGE_COPY, .value = copy->left_by}};
  uint64_t kept = MIN(copy->bytes, machine->gpu->l2.size);
  touch_range(&warmer, copy->address + copy->bytes - kept, kept);
  serve_batch(&warmer);
}
