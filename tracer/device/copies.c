/* Executes and records copies and fills. */
#include "tracer/device/buffers.h"
#include "tracer/device/streams.h"

#include <sys/mman.h>

#define PAGE_BYTES 65536ULL /* a multiple of every host's page size */

static uint64_t span_of(const WsCopyWork *copy, const WsCopySide *side) {
  return (copy->depth - 1) * side->slice_pitch + (copy->height - 1) * side->pitch + copy->width;
}

/* What is on the device must lie within one allocation. Returns its kind, or 0 for pageable memory. */
static WsMemoryKind locate(const WsContext *context, const WsCopyWork *copy, const WsCopySide *side) {
  const WsAllocation *allocation = ws_allocation_at(context, side->address);
  uint64_t bytes = span_of(copy, side), launches = context->channel.session->all_launches;
  if (copy->height > 1 && copy->width > side->pitch)
    ws_stop_program("a copy or memset after %" G_GUINT64_FORMAT " launches has rows of %" G_GUINT64_FORMAT
                    " bytes, which is more than their pitch",
                    launches, copy->width);
  if (allocation ? !ws_context_holds(context, side->address, bytes) : side->on_device || !side->address)
    ws_stop_program("out-of-bounds copy or memset after %" G_GUINT64_FORMAT
                    " launches: no allocation holds %" G_GUINT64_FORMAT " bytes at 0x%" G_GINT64_MODIFIER
                    "x. Check its size and direction",
                    launches, bytes, side->address);
  return allocation ? allocation->kind : 0;
}

/* Whole pages of zeros go back to the system, so that clearing a large buffer takes no memory. */
static void clear(const WsContext *context, uint64_t start, uint64_t end) {
  const WsBuffer *buffer = ws_buffer_at(context, start);
  uint64_t first = ws_align(start, PAGE_BYTES), last = end & ~(PAGE_BYTES - 1);
  if (!context->options->emulator.skip_values || !buffer || buffer->registered || buffer->physical ||
      first >= last || madvise(ws_device_pointer(first), last - first, MADV_DONTNEED))
    first = last = end;
  memset(ws_device_pointer(start), 0, first - start);
  memset(ws_device_pointer(last), 0, end - last);
}

static void fill(const WsContext *context, const WsCopyWork *copy, uint64_t to) {
  if (!copy->value)
    clear(context, to, to + copy->width);
  else if (copy->value_bytes == 1)
    memset(ws_device_pointer(to), (int)copy->value, copy->width);
  else
    for (uint64_t at = 0; at < copy->width; at += copy->value_bytes)
      memcpy(ws_device_pointer(to + at), &copy->value, copy->value_bytes);
}

/* With values skipped, most memory was never touched, and a copy of it should touch none either. */
static void move(const WsContext *context, uint64_t to, uint64_t from, uint64_t bytes) {
  if (!context->options->emulator.skip_values || MAX(to, from) - MIN(to, from) < bytes) {
    memmove(ws_device_pointer(to), ws_device_pointer(from), bytes);
    return;
  }
  for (uint64_t at = 0; at < bytes; at += PAGE_BYTES)
    if (memcmp(ws_device_pointer(to + at), ws_device_pointer(from + at), MIN(PAGE_BYTES, bytes - at)) != 0)
      memcpy(ws_device_pointer(to + at), ws_device_pointer(from + at), MIN(PAGE_BYTES, bytes - at));
}

bool ws_copy_has_null(const WsWork *work) {
  const WsCopyWork *copy = &work->copy;
  return copy->width && copy->height && copy->depth &&
         (!copy->to.address || (work->kind == WS_WORK_COPY && !copy->from.address));
}

void ws_run_copy(WsContext *context, WsCudaStream *stream, const WsWork *work) {
  const WsCopyWork *copy = &work->copy;
  if (!copy->width || !copy->height || !copy->depth)
    return;
  bool fills = work->kind == WS_WORK_FILL;
  WsMemoryKind target = locate(context, copy, &copy->to),
               source = fills ? 0 : locate(context, copy, &copy->from);
  bool to_device = target > WS_MEMORY_HOST, from_device = source > WS_MEMORY_HOST;
  WsDeviceMemory *memory = context->device.memory;
  for (uint64_t row = 0; row < copy->height * copy->depth; row++) {
    uint64_t y = row % copy->height, z = row / copy->height;
    uint64_t to = copy->to.address + z * copy->to.slice_pitch + y * copy->to.pitch;
    uint64_t from = copy->from.address + z * copy->from.slice_pitch + y * copy->from.pitch;
    if (fills)
      fill(context, copy, to);
    else
      move(context, to, from, copy->width);
    /* Structs with padding are copied whole, so a check cannot ask that all of the source was written. */
    if (to_device && (!from_device || !context->options->emulator.skip_values ||
                      ws_device_is_written(memory, from, copy->width)))
      ws_device_mark_written(memory, to, copy->width);
  }
  WsCopyKind kind = fills         ? WS_COPY_FILL
                    : !to_device  ? WS_COPY_TO_HOST
                    : from_device ? WS_COPY_ON_DEVICE
                                  : WS_COPY_FROM_HOST;
  const WsCopySide *side = to_device ? &copy->to : &copy->from;
  if (context->profiling && (to_device || from_device))
    ws_stream_record(context, stream,
                     (WsCommand){to_device ? WS_COMMAND_COPY : WS_COMMAND_READ_BACK, NULL, side->address,
                                 span_of(copy, side), .copy = kind,
                                 .source = kind == WS_COPY_ON_DEVICE ? copy->from.address : 0,
                                 .pageable = !fills && (!target || !source)});
  ws_context_send_findings(context);
  /* A copy to pageable memory returns only when it is complete. */
  if (from_device && !target)
    ws_stream_synchronise(context, stream, false);
}
