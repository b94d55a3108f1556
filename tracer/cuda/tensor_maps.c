/* Tensor maps for TMA, with the driver's rules for what it accepts. */
#include "tracer/cuda/api.h"

#include "tracer/emulator/tensor_map.h"

/* CUtensorMapDataType and CUtensorMapSwizzle */
enum { TYPE_FIRST_FLOAT = 6, TYPE_PACKED_4 = 13, TYPE_PADDED_4, TYPE_PADDED_6, TYPE_COUNT };
enum { SWIZZLE_128 = 3, SWIZZLE_COUNT = 7, INTERLEAVE_32 = 2, MAP_ALIGNMENT = 64 };

typedef struct {
  uint8_t *bytes;
  uint32_t type, rank;
  uint64_t address;
  const uint64_t *sizes, *strides;
  const uint32_t *steps;
  uint32_t interleave, swizzle, promotion, fill;
} MapArguments;

/* Checks and sets what tiled and im2col maps share. `inner` is the elements of a box's row. */
static bool describe(const WsCuda *cuda, const MapArguments *given, uint32_t inner, WsTensorMap *map) {
  /* The driver numbers three types differently from PTX. */
  static const uint8_t types[TYPE_COUNT] = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12, 13, 14, 15};
  static const uint8_t bits[TYPE_COUNT] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 8, 8};
  uint32_t type = given->type, arch = cuda->context.device.gpu.gpu.arch;
  if (!given->bytes || (uintptr_t)given->bytes % MAP_ALIGNMENT ||
      type >= (arch >= 100 ? TYPE_COUNT : TYPE_PACKED_4) || given->rank - 1 >= WS_TENSOR_MAX_RANK ||
      given->interleave > INTERLEAVE_32 || given->promotion > 3 ||
      given->swizzle >= (arch >= 100 ? SWIZZLE_COUNT : SWIZZLE_128 + 1) || given->fill > 1 ||
      (given->fill && (type < TYPE_FIRST_FLOAT || type >= TYPE_PACKED_4)))
    return false;
  *map = (WsTensorMap){.address = given->address,
                       .rank = given->rank,
                       .element_type = types[type],
                       .interleave = given->interleave,
                       .swizzle = MIN(given->swizzle, SWIZZLE_128),
                       .fills_nan = given->fill,
                       .swizzle_atom = MAX(given->swizzle, SWIZZLE_128) - SWIZZLE_128};
  bool padded = type >= TYPE_PADDED_4;
  uint64_t alignment = padded || given->interleave == INTERLEAVE_32 ? 32 : 16,
           row_bits = (uint64_t)inner * bits[type];
  bool valid = map->address % alignment == 0 && (!padded || (given->sizes[0] % 128 == 0 && inner == 128)) &&
               (type != TYPE_PACKED_4 || given->sizes[0] % 2 == 0) &&
               (map->interleave ? map->rank >= 3 && (map->interleave != INTERLEAVE_32 || map->swizzle == 1)
                                : row_bits % 128 == 0 && (!map->swizzle || row_bits <= 128U << map->swizzle));
  for (unsigned i = 0; i < map->rank; i++) {
    map->sizes[i] = given->sizes[i];
    map->strides[i] = i ? given->strides[i - 1] : 0;
    map->steps[i] = given->steps[i];
    map->box[i] = 1;
    valid &= !((map->sizes[i] - 1) >> 32) && map->strides[i] % alignment == 0 && !(map->strides[i] >> 40) &&
             map->steps[i] - 1 < 8;
  }
  return valid;
}

WS_DRIVER(cuTensorMapEncodeTiled, (uint8_t *, bytes), (uint32_t, type), (uint32_t, rank), (uint64_t, address),
          (const uint64_t *, sizes), (const uint64_t *, strides), (const uint32_t *, box),
          (const uint32_t *, steps), (uint32_t, interleave), (uint32_t, swizzle), (uint32_t, promotion),
          (uint32_t, fill)) {
  if (cuda->context.device.gpu.gpu.arch < 90)
    return WS_CUDA_NOT_SUPPORTED;
  WsTensorMap map;
  MapArguments given = {bytes, type,       rank,    address,   sizes, strides,
                        steps, interleave, swizzle, promotion, fill};
  if (!rank || !describe(cuda, &given, box[0], &map))
    return WS_CUDA_INVALID_VALUE;
  for (unsigned i = 0; i < rank; i++) {
    map.box[i] = box[i];
    if (box[i] - 1 > 255)
      return WS_CUDA_INVALID_VALUE;
  }
  ws_tensor_map_encode(&map, bytes);
  return WS_CUDA_OK;
}

WS_DRIVER(cuTensorMapEncodeIm2col, (uint8_t *, bytes), (uint32_t, type), (uint32_t, rank),
          (uint64_t, address), (const uint64_t *, sizes), (const uint64_t *, strides), (const int *, lower),
          (const int *, upper), (uint32_t, channels), (uint32_t, pixels), (const uint32_t *, steps),
          (uint32_t, interleave), (uint32_t, swizzle), (uint32_t, promotion), (uint32_t, fill)) {
  if (cuda->context.device.gpu.gpu.arch < 90)
    return WS_CUDA_NOT_SUPPORTED;
  WsTensorMap map;
  MapArguments given = {bytes, type,       rank,    address,   sizes, strides,
                        steps, interleave, swizzle, promotion, fill};
  if (rank < 3 || channels - 1 > 255 || pixels - 1 > 1023 || !describe(cuda, &given, channels, &map))
    return WS_CUDA_INVALID_VALUE;
  map.im2col = true;
  map.channels = channels;
  map.pixels = pixels;
  /* The corners share 16 bits. */
  int limit = 1 << (16 / (rank - 2) - 1);
  for (unsigned i = 0; i < rank - 2; i++) {
    map.lower[i] = lower[i];
    map.upper[i] = upper[i];
    if (MIN(lower[i], upper[i]) < -limit || MAX(lower[i], upper[i]) >= limit)
      return WS_CUDA_INVALID_VALUE;
  }
  ws_tensor_map_encode(&map, bytes);
  return WS_CUDA_OK;
}

WS_DRIVER(cuTensorMapReplaceAddress, (uint8_t *, bytes), (uint64_t, address)) {
  if (!bytes || address % 16)
    return WS_CUDA_INVALID_VALUE;
  WsTensorMap map = ws_tensor_map_decode(bytes);
  map.address = address;
  ws_tensor_map_encode(&map, bytes);
  return WS_CUDA_OK;
}
