#include "tracer/emulator/tensor_map.h"

typedef struct {
  uint64_t address;
  uint32_t flags;
  uint32_t strides[4];      /* in units of 16 bytes */
  uint32_t stride_tops;     /* four more bits of each */
  uint32_t last_indices[5]; /* sizes - 1 */
  uint16_t steps;           /* 3 bits each, less one */
  uint8_t unused, box[5];   /* less one */
  /* From here on the layout is our own. */
  uint16_t channels, pixels; /* not 0 in an im2col map */
  int16_t lower[3], upper[3];
  uint8_t rest[52];
} MapLayout;

_Static_assert(sizeof(MapLayout) == WS_TENSOR_MAP_BYTES, "no padding");

enum {
  RANK_SHIFT = 4,
  TYPE_SHIFT = 7,
  INTERLEAVE_SHIFT = 11,
  SWIZZLE_SHIFT = 13,
  FILL_SHIFT = 15,
  ATOM_SHIFT = 19
};

void ws_tensor_map_encode(const WsTensorMap *map, uint8_t bytes[WS_TENSOR_MAP_BYTES]) {
  MapLayout layout = {map->address, (map->rank - 1) << RANK_SHIFT | map->element_type << TYPE_SHIFT |
                                        map->interleave << INTERLEAVE_SHIFT | map->swizzle << SWIZZLE_SHIFT |
                                        (uint32_t)map->fills_nan << FILL_SHIFT |
                                        map->swizzle_atom << ATOM_SHIFT};
  layout.channels = map->im2col ? (uint16_t)map->channels : 0;
  layout.pixels = map->im2col ? (uint16_t)map->pixels : 0;
  for (unsigned i = 0; i < 3; i++) {
    layout.lower[i] = (int16_t)map->lower[i];
    layout.upper[i] = (int16_t)map->upper[i];
  }
  for (unsigned i = 0; i < map->rank; i++) {
    layout.last_indices[i] = (uint32_t)(map->sizes[i] - 1);
    layout.steps |= (map->steps[i] - 1) << 3 * i;
    layout.box[i] = (uint8_t)(map->box[i] - 1);
    if (i) {
      layout.strides[i - 1] = (uint32_t)(map->strides[i] >> 4);
      layout.stride_tops |= (uint32_t)(map->strides[i] >> 36) << 4 * (i - 1);
    }
  }
  memcpy(bytes, &layout, sizeof layout);
}

WsTensorMap ws_tensor_map_decode(const uint8_t bytes[WS_TENSOR_MAP_BYTES]) {
  MapLayout layout;
  memcpy(&layout, bytes, sizeof layout);
  WsTensorMap map = {.address = layout.address,
                     .rank = (layout.flags >> RANK_SHIFT & 7) + 1,
                     .element_type = layout.flags >> TYPE_SHIFT & 15,
                     .interleave = layout.flags >> INTERLEAVE_SHIFT & 3,
                     .swizzle = layout.flags >> SWIZZLE_SHIFT & 3,
                     .fills_nan = layout.flags >> FILL_SHIFT & 1,
                     .swizzle_atom = layout.flags >> ATOM_SHIFT & 3,
                     .im2col = layout.pixels != 0,
                     .channels = layout.channels,
                     .pixels = layout.pixels};
  for (unsigned i = 0; i < 3; i++) {
    map.lower[i] = layout.lower[i];
    map.upper[i] = layout.upper[i];
  }
  for (unsigned i = 0; i < WS_TENSOR_MAX_RANK; i++) {
    map.sizes[i] = layout.last_indices[i] + 1ULL;
    map.steps[i] = (layout.steps >> 3 * i & 7) + 1U;
    map.box[i] = layout.box[i] + 1U;
    if (i)
      map.strides[i] = ((uint64_t)(layout.stride_tops >> 4 * (i - 1) & 15) << 32 | layout.strides[i - 1])
                       << 4;
  }
  return map;
}

WsFormat ws_tensor_map_format(const WsTensorMap *map) {
  static const uint8_t formats[WS_ELEMENT_TYPES] = {WS_U8,  WS_U16, WS_U32, WS_S32, WS_U64,  WS_S64,
                                                    WS_F16, WS_F32, WS_F32, WS_F64, WS_BF16, WS_F32,
                                                    WS_F32, WS_U4,  WS_U4,  WS_E3M2};
  return formats[map->element_type];
}
