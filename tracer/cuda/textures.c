/* CUDA arrays, and texture and surface objects. */
#include "tracer/cuda/copies.h"

enum { LAYERED = 1, CUBEMAP = 4 };
enum { RESOURCE_ARRAY, RESOURCE_MIPMAP, RESOURCE_LINEAR, RESOURCE_PITCHED };
enum { READ_AS_INTEGER = 1, NORMALISED_COORDINATES = 2 };

/* cudaChannelFormatDesc */
typedef struct {
  int32_t bits[4], kind;
} ChannelFormat;

/* CUarray_format and a count of channels. */
typedef struct {
  uint32_t format, channels;
} DriverFormat;

/* CUDA_ARRAY3D_DESCRIPTOR */
typedef struct {
  WsExtent extent;
  DriverFormat format;
  uint32_t flags;
} DriverArray;

/* CUDA_ARRAY_DESCRIPTOR */
typedef struct {
  uint64_t width, height;
  DriverFormat format;
} DriverPlane;

/* The part of cudaResourceDesc, or of CUDA_RESOURCE_DESC, that is used. Linear memory has bytes in
 * `extent.x`, and pitched memory its pitch in `extent.z`. */
typedef struct {
  uint32_t type;
  union {
    const WsCudaArray *array;
    uint64_t address;
  };
  union {
    struct {
      ChannelFormat format;
      WsExtent extent;
    } runtime;
    struct {
      DriverFormat format;
      WsExtent extent;
    } driver;
  };
} TextureResource;

/* cudaTextureDesc, or the start of CUDA_TEXTURE_DESC. */
typedef struct {
  int32_t modes[3], filters;
  union {
    struct {
      int32_t normalised_values, srgb;
      float border[4];
      int32_t normalised_coordinates, anisotropy, filters_levels;
      float level_bias, min_level, max_level;
      int32_t rest[2];
    } runtime;
    struct {
      uint32_t flags, anisotropy, filters_levels;
      float level_bias, min_level, max_level, border[4];
    } driver;
  };
} TextureSampler;

typedef struct {
  TextureResource resource;
  TextureSampler sampler;
} TextureDescriptions;

WS_EXPORT ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w, int kind);
ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
  return (ChannelFormat){{x, y, z, w}, kind};
}

static WsCudaArray texels_of(const ChannelFormat *format) {
  if (format->kind > WS_TEXEL_FLOAT + 1)
    ws_cuda_unsupported("compressed, planar and packed texture formats");
  WsCudaArray array = {.kind = (WsTexelKind)format->kind, .channel_bits = (uint32_t)format->bits[0]};
  while (array.channels < 4 && format->bits[array.channels] == format->bits[0])
    array.channels++;
  return array;
}

/* The integers of 8, 16 and 32 bits are 1 to 3 unsigned and 8 to 10 signed; f16 and f32 are 16 and 32. */
static WsCudaArray driver_texels_of(DriverFormat format) {
  uint32_t code = format.format;
  if (code != 16 && code != 32 && code - 1 > 2 && code - 8 > 2)
    ws_cuda_unsupported("compressed, planar and packed texture formats");
  return (WsCudaArray){.kind = code >= 16  ? WS_TEXEL_FLOAT
                               : code >= 8 ? WS_TEXEL_SIGNED
                                           : WS_TEXEL_UNSIGNED,
                       .channels = format.channels,
                       .channel_bits = code >= 16 ? code : 8U << (code >= 8 ? code - 8 : code - 1)};
}

static bool has_valid_texels(const WsCudaArray *array) {
  uint32_t bits = array->channel_bits;
  return array->kind <= WS_TEXEL_FLOAT && array->channels && array->channels <= 4 && array->channels != 3 &&
         (bits == 32 || bits == 16 || (bits == 8 && array->kind != WS_TEXEL_FLOAT));
}

static uint64_t halved(uint64_t size, unsigned level) {
  return size ? MAX(size >> level, 1) : 0;
}

WS_BOTH(cudaFreeArray, cuArrayDestroy, (WsCudaArray *, array)) {
  for (unsigned i = 0; array && i < array->level_count; i++)
    ws_buffer_free(&cuda->context, array[i].memory.address);
  g_free(array);
  return WS_CUDA_OK;
}
WS_ALSO(cudaFreeMipmappedArray, cudaFreeArray)
WS_ALSO(cuMipmappedArrayDestroy, cuArrayDestroy)

static int new_array(WsCuda *cuda, WsCudaArray **made, WsCudaArray texels, WsExtent extent, unsigned levels,
                     unsigned flags) {
  enum { LARGEST = 1 << 17 };
  if (!has_valid_texels(&texels))
    return cuda->is_driver ? WS_CUDA_INVALID_VALUE : WS_CUDA_INVALID_CHANNELS;
  if (!made || !extent.x || MAX(MAX(extent.x, extent.y), extent.z) > LARGEST)
    return WS_CUDA_INVALID_VALUE;
  levels = CLAMP(levels, 1, WS_MAX_MIP_LEVELS);
  WsCudaArray *array = g_new0(WsCudaArray, levels);
  int status = WS_CUDA_OK;
  for (unsigned i = 0; !status && i < levels; i++) {
    WsExtent size = {halved(extent.x, i), halved(extent.y, i),
                     halved(extent.z, flags & (LAYERED | CUBEMAP) ? 0 : i)};
    uint64_t pitch = size.x * ws_texel_bytes(&texels), rows = MAX(size.y, 1);
    array[i] = (WsCudaArray){{0, pitch, pitch, rows}, size,  texels.kind,   texels.channels,
                             texels.channel_bits,     flags, i ? 1 : levels};
    status = ws_buffer_allocate(&cuda->context,
                                (WsBuffer){.bytes = pitch * rows * MAX(size.z, 1), .kind = WS_MEMORY_DEVICE},
                                &array[i].memory.address);
  }
  if (status)
    cudaFreeArray_body(cuda, g_steal_pointer(&array));
  *made = array;
  return status;
}

WS_RUNTIME(cudaMallocArray, (WsCudaArray **, array), (const ChannelFormat *, format), (size_t, width),
           (size_t, height), (unsigned, flags)) {
  return new_array(cuda, array, texels_of(format), (WsExtent){width, height}, 1, flags);
}

WS_RUNTIME(cudaMalloc3DArray, (WsCudaArray **, array), (const ChannelFormat *, format), (WsExtent, extent),
           (unsigned, flags)) {
  return new_array(cuda, array, texels_of(format), extent, 1, flags);
}

WS_RUNTIME(cudaMallocMipmappedArray, (WsCudaArray **, array), (const ChannelFormat *, format),
           (WsExtent, extent), (unsigned, levels), (unsigned, flags)) {
  return new_array(cuda, array, texels_of(format), extent, levels, flags);
}

WS_DRIVER(cuMipmappedArrayCreate, (WsCudaArray **, array), (const DriverArray *, wanted),
          (unsigned, levels)) {
  return new_array(cuda, array, driver_texels_of(wanted->format), wanted->extent, levels, wanted->flags);
}

WS_DRIVER(cuArray3DCreate_v2, (WsCudaArray **, array), (const DriverArray *, wanted)) {
  return cuMipmappedArrayCreate_body(cuda, array, wanted, 1);
}

WS_DRIVER(cuArrayCreate_v2, (WsCudaArray **, array), (const DriverPlane *, wanted)) {
  return cuMipmappedArrayCreate_body(cuda, array,
                                     &(DriverArray){{wanted->width, wanted->height}, wanted->format}, 1);
}

WS_BOTH(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel, (WsCudaArray **, level), (WsCudaArray *, array),
        (unsigned, number)) {
  return array && number < array->level_count ? WS_GIVE(level, array + number) : WS_CUDA_INVALID_VALUE;
}

WS_RUNTIME(cudaArrayGetInfo, (ChannelFormat *, format), (WsExtent *, extent), (unsigned *, flags),
           (const WsCudaArray *, array)) {
  ChannelFormat found = {.kind = (int32_t)array->kind};
  for (unsigned i = 0; i < array->channels; i++)
    found.bits[i] = (int32_t)array->channel_bits;
  WS_PUT(format, found);
  WS_PUT(extent, array->extent);
  WS_PUT(flags, array->flags);
  return WS_CUDA_OK;
}

WS_RUNTIME(cudaGetChannelDesc, (ChannelFormat *, format), (const WsCudaArray *, array)) {
  return cudaArrayGetInfo_body(cuda, format, NULL, NULL, array);
}

static DriverFormat driver_format_of(const WsCudaArray *array) {
  uint32_t size = array->channel_bits / 16;
  return (DriverFormat){array->kind == WS_TEXEL_FLOAT ? array->channel_bits
                                                      : size + (array->kind == WS_TEXEL_SIGNED ? 8 : 1),
                        array->channels};
}

WS_DRIVER(cuArray3DGetDescriptor_v2, (DriverArray *, found), (const WsCudaArray *, array)) {
  return WS_GIVE(found, ((DriverArray){array->extent, driver_format_of(array), array->flags}));
}

WS_DRIVER(cuArrayGetDescriptor_v2, (DriverPlane *, found), (const WsCudaArray *, array)) {
  return WS_GIVE(found, ((DriverPlane){array->extent.x, array->extent.y, driver_format_of(array)}));
}

/* Linear and pitched memory as an array of one level. */
static WsCudaArray view_of(const WsCuda *cuda, const TextureResource *resource) {
  WsCudaArray view =
      cuda->is_driver ? driver_texels_of(resource->driver.format) : texels_of(&resource->runtime.format);
  WsExtent extent = cuda->is_driver ? resource->driver.extent : resource->runtime.extent;
  bool is_linear = resource->type == RESOURCE_LINEAR;
  view.extent =
      is_linear ? (WsExtent){extent.x / MAX(ws_texel_bytes(&view), 1)} : (WsExtent){extent.x, extent.y};
  view.memory = (WsPitchedPointer){resource->address, is_linear ? extent.x : extent.z};
  view.level_count = 1;
  return view;
}

static void set_sampler(WsTexture *texture, const TextureSampler *sampler, bool is_driver) {
  for (unsigned i = 0; i < 3; i++)
    texture->modes[i] = (WsAddressMode)(sampler->modes[i] & 3);
  texture->filters = sampler->filters;
  bool can_be_normalised = texture->kind != WS_TEXEL_FLOAT && texture->channel_bits < 32;
  texture->normalised_values = can_be_normalised && (is_driver ? !(sampler->driver.flags & READ_AS_INTEGER)
                                                               : sampler->runtime.normalised_values);
  texture->normalised_coordinates = is_driver ? sampler->driver.flags & NORMALISED_COORDINATES
                                              : (uint32_t)sampler->runtime.normalised_coordinates;
  texture->filters_levels =
      is_driver ? sampler->driver.filters_levels : (uint32_t)sampler->runtime.filters_levels;
  texture->level_bias = is_driver ? sampler->driver.level_bias : sampler->runtime.level_bias;
  texture->min_level = is_driver ? sampler->driver.min_level : sampler->runtime.min_level;
  texture->max_level = is_driver ? sampler->driver.max_level : sampler->runtime.max_level;
  memcpy(texture->border, is_driver ? sampler->driver.border : sampler->runtime.border,
         sizeof texture->border);
}

WS_BOTH(cudaCreateTextureObject, cuTexObjectCreate, (uint64_t *, handle), (const TextureResource *, resource),
        (const TextureSampler *, sampler), (const void *, view)) {
  if (!handle || !resource || resource->type > RESOURCE_PITCHED || !resource->address)
    return WS_CUDA_INVALID_VALUE;
  if (view)
    ws_cuda_unsupported("a texture with a resource view");
  bool is_array = resource->type <= RESOURCE_MIPMAP;
  WsCudaArray memory = is_array ? *resource->array : view_of(cuda, resource);
  if (!has_valid_texels(&memory))
    return WS_CUDA_INVALID_CHANNELS;
  bool has_layers = memory.flags & (LAYERED | CUBEMAP);
  uint32_t depth = (uint32_t)MAX(memory.extent.z, 1);
  WsTexture texture = {
      {(uint32_t)MAX(memory.extent.x, 1), (uint32_t)MAX(memory.extent.y, 1), has_layers ? 1 : depth},
      has_layers ? depth : 0,
      is_array,
      memory.kind,
      memory.channels,
      memory.channel_bits,
      .level_count = resource->type == RESOURCE_MIPMAP ? memory.level_count : 1};
  for (unsigned i = 0; i < texture.level_count; i++) {
    const WsCudaArray *level = i ? &resource->array[i] : &memory;
    texture.levels[i] = (WsMipLevel){level->memory.address, level->memory.pitch};
  }
  if (sampler)
    set_sampler(&texture, sampler, cuda->is_driver);
  *handle = ws_texture_add(&cuda->context.device, &texture);
  TextureDescriptions kept = {.resource = *resource};
  if (sampler)
    kept.sampler = *sampler;
  g_hash_table_insert(cuda->textures, ws_device_pointer(*handle), g_memdup2(&kept, sizeof kept));
  return *handle ? WS_CUDA_OK : WS_CUDA_OUT_OF_MEMORY;
}

WS_BOTH(cudaCreateSurfaceObject, cuSurfObjectCreate, (uint64_t *, handle),
        (const TextureResource *, resource)) {
  return cudaCreateTextureObject_body(cuda, handle, resource, NULL, NULL);
}

WS_BOTH(cudaDestroyTextureObject, cuTexObjectDestroy, (uint64_t, handle)) {
  g_hash_table_remove(cuda->textures, ws_device_pointer(handle));
  return !handle || ws_texture_remove(&cuda->context.device, handle) ? WS_CUDA_OK : WS_CUDA_INVALID_VALUE;
}
WS_ALSO(cudaDestroySurfaceObject, cudaDestroyTextureObject)
WS_ALSO(cuSurfObjectDestroy, cuTexObjectDestroy)

WS_BOTH(cudaGetTextureObjectResourceDesc, cuTexObjectGetResourceDesc, (TextureResource *, resource),
        (void *, handle)) {
  const TextureDescriptions *kept = g_hash_table_lookup(cuda->textures, handle);
  return kept ? WS_GIVE(resource, kept->resource) : WS_CUDA_INVALID_VALUE;
}
WS_ALSO(cudaGetSurfaceObjectResourceDesc, cudaGetTextureObjectResourceDesc)
WS_ALSO(cuSurfObjectGetResourceDesc, cuTexObjectGetResourceDesc)

WS_BOTH(cudaGetTextureObjectTextureDesc, cuTexObjectGetTextureDesc, (TextureSampler *, sampler),
        (void *, handle)) {
  const TextureDescriptions *kept = g_hash_table_lookup(cuda->textures, handle);
  return kept ? WS_GIVE(sampler, kept->sampler) : WS_CUDA_INVALID_VALUE;
}
