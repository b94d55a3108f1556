/* Copies and fills. */
#include "tracer/cuda/copies.h"

/* CUmemorytype */
enum { TYPE_HOST = 1, TYPE_DEVICE, TYPE_ARRAY };

static WsWork rows_work(uint64_t to, uint64_t to_pitch, uint64_t from, uint64_t from_pitch, uint64_t width,
                        uint64_t height, int kind) {
  return (WsWork){WS_WORK_COPY,
                  .copy = {{to, to_pitch, 0, kind == WS_HOST_TO_DEVICE || kind == WS_DEVICE_TO_DEVICE},
                           {from, from_pitch, 0, kind == WS_DEVICE_TO_HOST || kind == WS_DEVICE_TO_DEVICE},
                           width,
                           height,
                           1}};
}

WsWork ws_copy_work(uint64_t to, uint64_t from, uint64_t bytes, int kind) {
  return rows_work(to, bytes, from, bytes, bytes, 1, kind);
}

static WsCopySide side_of(WsPitchedPointer pointer, WsExtent corner, bool on_device) {
  return (WsCopySide){pointer.address + (corner.z * pointer.rows + corner.y) * pointer.pitch + corner.x,
                      pointer.pitch, pointer.rows * pointer.pitch, on_device};
}

/* The runtime counts in texels where there is an array. */
static WsCopySide runtime_side(const WsVolumeSide *side, bool on_device) {
  WsExtent corner = side->corner;
  corner.x *= side->array ? ws_texel_bytes(side->array) : 1;
  return side_of(side->array ? side->array->memory : side->pointer, corner, on_device || side->array);
}

static WsCopySide driver_side(const WsDriverVolumeSide *side) {
  WsPitchedPointer pointer = {side->memory_type == TYPE_HOST ? side->host : side->device, side->pitch, 0,
                              side->rows};
  return side_of(side->memory_type == TYPE_ARRAY ? side->array->memory : pointer, side->corner,
                 side->memory_type == TYPE_DEVICE);
}

WsWork ws_volume_work(const WsCuda *cuda, const void *description) {
  if (cuda->is_driver) {
    const WsDriverVolumeCopy *copy = description;
    return (WsWork){WS_WORK_COPY, .copy = {driver_side(&copy->to), driver_side(&copy->from), copy->extent.x,
                                           MAX(copy->extent.y, 1), MAX(copy->extent.z, 1)}};
  }
  const WsVolumeCopy *copy = description;
  const WsCudaArray *array = copy->to.array ? copy->to.array : copy->from.array;
  WsWork plain = ws_copy_work(0, 0, 0, copy->kind);
  return (WsWork){WS_WORK_COPY, .copy = {runtime_side(&copy->to, plain.copy.to.on_device),
                                         runtime_side(&copy->from, plain.copy.from.on_device),
                                         copy->extent.x * (array ? ws_texel_bytes(array) : 1), copy->extent.y,
                                         copy->extent.z}};
}

WsWork ws_fill_work(const WsFillParameters *fill) {
  uint32_t bytes = CLAMP(fill->value_bytes, 1, 4);
  return (WsWork){WS_WORK_FILL, .copy = {{fill->address, fill->pitch, 0, true},
                                         {0},
                                         fill->width * bytes,
                                         fill->height,
                                         1,
                                         fill->value & UINT32_MAX >> (32 - 8 * bytes),
                                         bytes}};
}

WsStatus ws_symbol_work(WsCuda *cuda, const void *symbol, uint64_t other, size_t bytes, size_t offset,
                        bool to_symbol, WsWork *work) {
  const WsEntry *variable = ws_cuda_entry(cuda, symbol);
  uint64_t address = 0, size = 0;
  if (!ws_entry_variable(&cuda->context, variable, &address, &size))
    return WS_CUDA_INVALID_SYMBOL;
  /* A module's variables share one allocation, so the copy itself would not notice. */
  if (offset > size || bytes > size - offset)
    ws_stop_program("out-of-bounds copy: %zu bytes at offset %zu of the variable %.300s, which has %zu",
                    bytes, offset, variable->name, (size_t)size);
  *work = ws_copy_work(to_symbol ? address + offset : other, to_symbol ? other : address + offset, bytes,
                       WS_ANY_DIRECTION);
  return WS_CUDA_OK;
}

static int submit(WsCuda *cuda, WsWork work, void *stream) {
  return ws_cuda_submit(cuda, stream, &work);
}

static bool is_device_memory(const WsCuda *cuda, uint64_t address) {
  const WsAllocation *allocation = ws_allocation_at(&cuda->context, address);
  return allocation && allocation->kind == WS_MEMORY_DEVICE;
}

/* In the default stream. The host waits, unless only device memory is involved. */
static int submit_and_wait(WsCuda *cuda, WsWork work) {
  int status = submit(cuda, work, NULL);
  if (status || (is_device_memory(cuda, work.copy.to.address) &&
                 (work.kind == WS_WORK_FILL || is_device_memory(cuda, work.copy.from.address))))
    return status;
  return ws_stream_synchronise(&cuda->context, ws_cuda_stream(cuda, NULL), false);
}

/* Defines a function and its asynchronous form, which takes a stream after the same parameters. */
#define COPY(define, name, async_name, work, ...) \
  define(name, __VA_ARGS__) { \
    return submit_and_wait(cuda, work); \
  } \
  define(async_name, __VA_ARGS__, (void *, stream)) { \
    return submit(cuda, work, stream); \
  }

COPY(WS_RUNTIME, cudaMemcpy, cudaMemcpyAsync, ws_copy_work(to, from, bytes, kind), (uint64_t, to),
     (uint64_t, from), (size_t, bytes), (int, kind))
COPY(WS_RUNTIME, cudaMemcpyPeer, cudaMemcpyPeerAsync, ws_copy_work(to, from, bytes, WS_DEVICE_TO_DEVICE),
     (uint64_t, to), (int, to_device), (uint64_t, from), (int, from_device), (size_t, bytes))
COPY(WS_RUNTIME, cudaMemcpy2D, cudaMemcpy2DAsync,
     rows_work(to, to_pitch, from, from_pitch, width, height, kind), (uint64_t, to), (size_t, to_pitch),
     (uint64_t, from), (size_t, from_pitch), (size_t, width), (size_t, height), (int, kind))
COPY(WS_RUNTIME, cudaMemcpy3D, cudaMemcpy3DAsync, ws_volume_work(cuda, copy), (const void *, copy))
COPY(WS_DRIVER, cuMemcpy3D_v2, cuMemcpy3DAsync_v2, ws_volume_work(cuda, copy), (const void *, copy))
COPY(WS_DRIVER, cuMemcpyPeer, cuMemcpyPeerAsync, ws_copy_work(to, from, bytes, WS_DEVICE_TO_DEVICE),
     (uint64_t, to), (void *, to_context), (uint64_t, from), (void *, from_context), (size_t, bytes))

#define DRIVER_COPY(name, async_name, kind) \
  COPY(WS_DRIVER, name, async_name, ws_copy_work(to, from, bytes, kind), (uint64_t, to), (uint64_t, from), \
       (size_t, bytes))

DRIVER_COPY(cuMemcpy, cuMemcpyAsync, WS_ANY_DIRECTION)
DRIVER_COPY(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, WS_HOST_TO_DEVICE)
DRIVER_COPY(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, WS_DEVICE_TO_HOST)
DRIVER_COPY(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, WS_DEVICE_TO_DEVICE)

/* CUDA_MEMCPY2D */
typedef struct {
  uint64_t x, y;
  uint32_t memory_type;
  uint64_t host, device;
  const WsCudaArray *array;
  uint64_t pitch;
} PlaneSide;

typedef struct {
  PlaneSide from, to;
  uint64_t width, height;
} PlaneCopy;

static WsCopySide plane_side(const PlaneSide *side) {
  return driver_side(&(WsDriverVolumeSide){
      {side->x, side->y}, 0, side->memory_type, side->host, side->device, side->array, 0, side->pitch});
}

static WsWork plane_work(const PlaneCopy *copy) {
  return (WsWork){WS_WORK_COPY,
                  .copy = {plane_side(&copy->to), plane_side(&copy->from), copy->width, copy->height, 1}};
}

COPY(WS_DRIVER, cuMemcpy2D_v2, cuMemcpy2DAsync_v2, plane_work(copy), (const PlaneCopy *, copy))
WS_ALSO(cuMemcpy2DUnaligned_v2, cuMemcpy2D_v2)

/* An array's rows have no padding, so a copy of many bytes goes on from one to the next. */
static uint64_t texel(const WsCudaArray *array, size_t x, size_t y) {
  return array->memory.address + y * array->memory.pitch + x;
}

COPY(WS_RUNTIME, cudaMemcpy2DToArray, cudaMemcpy2DToArrayAsync,
     rows_work(texel(to, x, y), to->memory.pitch, from, pitch, width, height, kind),
     (const WsCudaArray *, to), (size_t, x), (size_t, y), (uint64_t, from), (size_t, pitch), (size_t, width),
     (size_t, height), (int, kind))
COPY(WS_RUNTIME, cudaMemcpy2DFromArray, cudaMemcpy2DFromArrayAsync,
     rows_work(to, pitch, texel(from, x, y), from->memory.pitch, width, height, kind), (uint64_t, to),
     (size_t, pitch), (const WsCudaArray *, from), (size_t, x), (size_t, y), (size_t, width),
     (size_t, height), (int, kind))
COPY(WS_RUNTIME, cudaMemcpyToArray, cudaMemcpyToArrayAsync, ws_copy_work(texel(to, x, y), from, bytes, kind),
     (const WsCudaArray *, to), (size_t, x), (size_t, y), (uint64_t, from), (size_t, bytes), (int, kind))
COPY(WS_RUNTIME, cudaMemcpyFromArray, cudaMemcpyFromArrayAsync,
     ws_copy_work(to, texel(from, x, y), bytes, kind), (uint64_t, to), (const WsCudaArray *, from),
     (size_t, x), (size_t, y), (size_t, bytes), (int, kind))
COPY(WS_DRIVER, cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2,
     ws_copy_work(texel(to, x, 0), from, bytes, WS_HOST_TO_DEVICE), (const WsCudaArray *, to), (size_t, x),
     (uint64_t, from), (size_t, bytes))
COPY(WS_DRIVER, cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2,
     ws_copy_work(to, texel(from, x, 0), bytes, WS_DEVICE_TO_HOST), (uint64_t, to),
     (const WsCudaArray *, from), (size_t, x), (size_t, bytes))
WS_ALSO(cuMemcpyDtoA_v2, cuMemcpyHtoA_v2)
WS_ALSO(cuMemcpyAtoD_v2, cuMemcpyAtoH_v2)

WS_RUNTIME(cudaMemcpy2DArrayToArray, (const WsCudaArray *, to), (size_t, to_x), (size_t, to_y),
           (const WsCudaArray *, from), (size_t, x), (size_t, y), (size_t, width), (size_t, height)) {
  return cudaMemcpy2DToArray_body(cuda, to, to_x, to_y, texel(from, x, y), from->memory.pitch, width, height,
                                  WS_DEVICE_TO_DEVICE);
}

WS_RUNTIME(cudaMemcpyArrayToArray, (const WsCudaArray *, to), (size_t, to_x), (size_t, to_y),
           (const WsCudaArray *, from), (size_t, x), (size_t, y), (size_t, bytes)) {
  return cudaMemcpyToArray_body(cuda, to, to_x, to_y, texel(from, x, y), bytes, WS_DEVICE_TO_DEVICE);
}

WS_BOTH(cudaMemcpyBatchAsync, cuMemcpyBatchAsync_v2, (const uint64_t *, to), (const uint64_t *, from),
        (const size_t *, bytes), (size_t, count), (const void *, hints), (const size_t *, hinted),
        (size_t, hint_count), (void *, stream)) {
  int status = WS_CUDA_OK;
  for (size_t i = 0; !status && i < count; i++)
    status = submit(cuda, ws_copy_work(to[i], from[i], bytes[i], WS_ANY_DIRECTION), stream);
  return status;
}

WS_DRIVER(cuMemcpyBatchAsync, (const uint64_t *, to), (const uint64_t *, from), (const size_t *, bytes),
          (size_t, count), (const void *, hints), (const size_t *, hinted), (size_t, hint_count),
          (size_t *, failed), (void *, stream)) {
  return cudaMemcpyBatchAsync_body(cuda, to, from, bytes, count, hints, hinted, hint_count, stream);
}

#define SYMBOL_COPY(name, to_symbol, ...) \
  WS_RUNTIME(name, __VA_ARGS__, (size_t, bytes), (size_t, offset)) { \
    WsWork work; \
    int status = ws_symbol_work(cuda, symbol, other, bytes, offset, to_symbol, &work); \
    return status ? status : submit_and_wait(cuda, work); \
  } \
  WS_RUNTIME(name##Async, __VA_ARGS__, (size_t, bytes), (size_t, offset), (int, kind), (void *, stream)) { \
    WsWork work; \
    int status = ws_symbol_work(cuda, symbol, other, bytes, offset, to_symbol, &work); \
    return status ? status : submit(cuda, work, stream); \
  }

SYMBOL_COPY(cudaMemcpyToSymbol, true, (const void *, symbol), (uint64_t, other))
SYMBOL_COPY(cudaMemcpyFromSymbol, false, (uint64_t, other), (const void *, symbol))

static WsWork fill_rows(uint64_t to, size_t pitch, uint32_t value, uint32_t value_bytes, size_t width,
                        size_t height) {
  return ws_fill_work(&(WsFillParameters){to, pitch, value, value_bytes, width, height});
}

#define FILLS(define, name, async_name, name_2d, async_name_2d, value_bytes) \
  COPY(define, name, async_name, fill_rows(to, 0, value, value_bytes, count, 1), (uint64_t, to), \
       (uint32_t, value), (size_t, count)) \
  COPY(define, name_2d, async_name_2d, fill_rows(to, pitch, value, value_bytes, width, height), \
       (uint64_t, to), (size_t, pitch), (uint32_t, value), (size_t, width), (size_t, height))

FILLS(WS_RUNTIME, cudaMemset, cudaMemsetAsync, cudaMemset2D, cudaMemset2DAsync, 1)
FILLS(WS_DRIVER, cuMemsetD8_v2, cuMemsetD8Async, cuMemsetD2D8_v2, cuMemsetD2D8Async, 1)
FILLS(WS_DRIVER, cuMemsetD16_v2, cuMemsetD16Async, cuMemsetD2D16_v2, cuMemsetD2D16Async, 2)
FILLS(WS_DRIVER, cuMemsetD32_v2, cuMemsetD32Async, cuMemsetD2D32_v2, cuMemsetD2D32Async, 4)

static WsWork fill_volume(WsPitchedPointer to, uint32_t value, WsExtent extent) {
  WsWork work = fill_rows(to.address, to.pitch, value, 1, extent.x, extent.y);
  work.copy.to.slice_pitch = to.pitch * to.rows;
  work.copy.depth = extent.z;
  return work;
}

COPY(WS_RUNTIME, cudaMemset3D, cudaMemset3DAsync, fill_volume(to, value, extent), (WsPitchedPointer, to),
     (uint32_t, value), (WsExtent, extent))

WS_DRIVER(cuStreamWriteValue32_v2, (void *, stream), (uint64_t, address), (uint32_t, value)) {
  return submit(cuda, fill_rows(address, 0, value, sizeof value, 1, 1), stream);
}
WS_ALSO(cuStreamWriteValue32, cuStreamWriteValue32_v2)

WS_DRIVER(cuStreamWriteValue64_v2, (void *, stream), (uint64_t, address), (uint64_t, value)) {
  int status = cuStreamWriteValue32_v2_body(cuda, stream, address, (uint32_t)value);
  return status ? status
                : cuStreamWriteValue32_v2_body(cuda, stream, address + sizeof(uint32_t),
                                               (uint32_t)(value >> 32));
}
WS_ALSO(cuStreamWriteValue64, cuStreamWriteValue64_v2)
