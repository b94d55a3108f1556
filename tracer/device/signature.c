#include "tracer/device/signature.h"

#include "base/hash.h"
#include "tracer/device/buffers.h"
#include "traces/walk.h"

static void note_reads(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED, const WsRecord *record,
                       void *data) {
  WsEntry *entry = data;
  for (uint32_t i = 0; record->mask && i < record->count; i++) {
    const WsInstruction *instruction = &kernel->instructions[record->index + i];
    if (!(instruction->flags & WS_FLAG_CONSTANT_OPERAND))
      continue;
    bool loads = instruction->op == WS_OP_CONSTANT;
    uint64_t address = loads && record->payload ? ws_address_get(((const WsAccess *)record->payload)->base)
                                                : instruction->constant;
    for (uint64_t at = address - entry->info.parameter_base, left = loads ? MAX(instruction->width, 4) : 4;
         left && at < entry->info.parameter_bytes; at++, left--)
      entry->read_parameters[at] = UINT8_MAX;
  }
}

void ws_entry_learn_parameters(WsEntry *entry, const WsKernel *kernel) {
  if (!entry->read_parameters)
    entry->read_parameters = g_malloc0(entry->info.parameter_bytes + sizeof(uint64_t));
  if (kernel->cta_count)
    ws_walk_cta(kernel, 0, note_reads, entry, NULL);
}

uint64_t ws_launch_signature(const WsContext *context, const WsEntry *entry, const WsLaunch *launch,
                             GBytes *parameters) {
  gsize size = 0;
  const uint8_t *bytes = g_bytes_get_data(parameters, &size);
  uint64_t hash = ws_hash_bytes(launch->shared_bytes, launch->name, strlen(launch->name));
  hash = ws_hash_bytes(hash, (WsDim3[]){launch->grid, launch->block, launch->cluster}, 3 * sizeof(WsDim3));
  for (gsize at = 0; entry->read_parameters && at < size; at += sizeof(uint64_t)) {
    uint64_t word = ws_little_endian(bytes + at, (unsigned)MIN(sizeof word, size - at));
    uint64_t mask = ws_little_endian(entry->read_parameters + at, sizeof mask);
    hash = ws_hash_word(hash, mask && ws_allocation_at(context, word) ? 1 : word & mask);
  }
  return hash | 1;
}
