/* How the two APIs describe copies, which the nodes of graphs use too, and CUDA arrays. */
#pragma once

#include "tracer/cuda/api.h"
#include "tracer/emulator/texture.h"

/* cudaMemcpyKind */
enum { WS_HOST_TO_DEVICE = 1, WS_DEVICE_TO_HOST, WS_DEVICE_TO_DEVICE, WS_ANY_DIRECTION };

/* cudaPitchedPtr */
typedef struct {
  uint64_t address, pitch, width, rows;
} WsPitchedPointer;

/* cudaExtent or cudaPos */
typedef struct {
  uint64_t x, y, z;
} WsExtent;

/* A CUDA array: rows of texels in device memory. */
typedef struct WsCudaArray {
  WsPitchedPointer memory;
  WsExtent extent; /* as the program gave it, with 0 for a dimension that it lacks */
  WsTexelKind kind;
  uint32_t channels, channel_bits, flags;
  uint32_t level_count; /* a mipmapped array is its first level, which the others follow in memory */
} WsCudaArray;

static inline uint64_t ws_texel_bytes(const WsCudaArray *array) {
  return array->channels * array->channel_bits / 8;
}

/* cudaMemcpy3DParms */
typedef struct {
  const WsCudaArray *array;
  WsExtent corner;
  WsPitchedPointer pointer;
} WsVolumeSide;

typedef struct {
  WsVolumeSide from, to;
  WsExtent extent;
  int kind;
} WsVolumeCopy;

/* CUDA_MEMCPY3D */
typedef struct {
  WsExtent corner;
  uint64_t level;
  uint32_t memory_type;
  uint64_t host, device;
  const WsCudaArray *array;
  uint64_t reserved, pitch, rows;
} WsDriverVolumeSide;

typedef struct {
  WsDriverVolumeSide from, to;
  WsExtent extent;
} WsDriverVolumeCopy;

/* cudaMemsetParams */
typedef struct {
  uint64_t address, pitch;
  uint32_t value, value_bytes;
  uint64_t width, height; /* the first in values */
} WsFillParameters;

WsWork ws_copy_work(uint64_t to, uint64_t from, uint64_t bytes, int kind);
/* `description` is a WsVolumeCopy or a WsDriverVolumeCopy, by the API that was called. */
WsWork ws_volume_work(const WsCuda *cuda, const void *description);
WsWork ws_fill_work(const WsFillParameters *fill);
/* A copy to the variable if `to_symbol`, else from it. */
WsStatus ws_symbol_work(WsCuda *cuda, const void *symbol, uint64_t other, size_t bytes, size_t offset,
                        bool to_symbol, WsWork *work);
