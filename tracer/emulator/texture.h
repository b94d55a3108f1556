/* Texture and surface objects. Their texels lie in ordinary device memory, row after row. */
#pragma once

#include "tracer/emulator/emulator.h"

#define WS_MAX_MIP_LEVELS 17
/* A handle is a place in the device's table, from 1. Compiled code may keep only these bits of it. */
#define WS_TEXTURE_HANDLE_MASK ((1U << 20) - 1)

/* These two are numbered as in the CUDA runtime. */
typedef enum { WS_TEXEL_SIGNED, WS_TEXEL_UNSIGNED, WS_TEXEL_FLOAT } WsTexelKind;
typedef enum { WS_ADDRESS_WRAP, WS_ADDRESS_CLAMP, WS_ADDRESS_MIRROR, WS_ADDRESS_BORDER } WsAddressMode;

typedef struct {
  uint64_t address;
  uint64_t pitch; /* bytes from a row to the next; slices and layers are whole rows apart */
} WsMipLevel;

typedef struct {
  uint32_t size[3]; /* width, height and depth of level 0, at least 1 each; halved from level to level */
  uint32_t layers;  /* 0 if it has none, else `size[2]` is 1. A cubemap has six for each cube */
  bool is_array;    /* a CUDA array, whose texels a GPU keeps in tiles, and not linear memory */
  WsTexelKind kind;
  uint32_t channels, channel_bits; /* 1, 2 or 4 of 8, 16 or 32 */
  WsAddressMode modes[3];
  bool normalised_coordinates, normalised_values, filters, filters_levels;
  float border[4];
  float level_bias, min_level, max_level;
  uint32_t level_count; /* at least 1 */
  WsMipLevel levels[WS_MAX_MIP_LEVELS];
} WsTexture;

/* Returns the handle that kernels take, for a texture or a surface; 0 if there are too many. */
uint64_t ws_texture_add(WsDevice *device, const WsTexture *texture);
/* False if there is none with this handle. */
bool ws_texture_remove(WsDevice *device, uint64_t handle);
/* NULL if there is none. */
const WsTexture *ws_texture_find(const WsDevice *device, uint64_t handle);
