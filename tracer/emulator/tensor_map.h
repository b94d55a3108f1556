/* The 128 bytes that describe a tensor to TMA. The fields that tensormap.replace can change are where ptxas
 * puts them, so kernels that build their own maps work too. */
#pragma once

#include "tracer/emulator/formats.h"

#define WS_TENSOR_MAP_BYTES 128
#define WS_TENSOR_MAX_RANK 5

/* Element types, numbered as in PTX. */
enum { WS_MAP_TF32 = 11, WS_MAP_TF32_FTZ, WS_ELEMENT_NIBBLES, WS_ELEMENT_TYPES = 16 };

typedef struct {
  uint64_t address;
  uint32_t rank, element_type, interleave;
  uint32_t swizzle; /* 0 for none; else over 16 << swizzle bytes */
  bool fills_nan;
  uint64_t sizes[WS_TENSOR_MAX_RANK];
  uint64_t strides[WS_TENSOR_MAX_RANK]; /* bytes; the first is unused */
  uint32_t box[WS_TENSOR_MAX_RANK], steps[WS_TENSOR_MAX_RANK];
  /* With the 128-byte swizzle, what moves as one. 0: 16 bytes; 1: 32; 2: 32, with halves of 16 flipped in odd
   * rows; 3: 64. */
  uint32_t swizzle_atom;
  /* im2col maps have no `box`. Their corners are offsets from each end of W, H and D, in that order. */
  bool im2col;
  int32_t lower[3], upper[3];
  uint32_t channels, pixels; /* channelsPerPixel and pixelsPerColumn */
} WsTensorMap;

void ws_tensor_map_encode(const WsTensorMap *map, uint8_t bytes[WS_TENSOR_MAP_BYTES]);
WsTensorMap ws_tensor_map_decode(const uint8_t bytes[WS_TENSOR_MAP_BYTES]);
WsFormat ws_tensor_map_format(const WsTensorMap *map);

/* Where a shared address lies when rows of 16 << `swizzle` bytes are swizzled in atoms of 16 << `atom`. */
static inline uint32_t ws_swizzle(uint32_t address, uint32_t swizzle, uint32_t atom) {
  return address ^ (address >> 7 & ((1U << swizzle) - 1) >> atom) << (4 + atom);
}
