/* Texture and surface instructions. Filtering is as the CUDA programming guide gives it, with weights of 8
 * bits. */
#include "tracer/emulator/polling.h"
#include "tracer/emulator/texture.h"

enum { SAMPLE, FETCH, GATHER, SAMPLE_WITH_GRADIENTS, QUERY };

/* What the prepare functions leave in `m`: the number of coordinates, and flags. */
enum { DIMENSIONS = 3, LAYERED = 4, CUBE = 8 };

/* The handle is source `k`: a register, a uniform one or, before sm_90, a constant that is named by its bank
 * and its word. */
static void find_handle(WsEmuOp *op, unsigned source) {
  WsEmuOperand *handle = &op->sources[source];
  op->k = source;
  if (handle->kind == WS_OPERAND_IMMEDIATE)
    *handle = (WsEmuOperand){.kind = WS_OPERAND_CONSTANT,
                             .bank = handle->value % WS_CONSTANT_BANKS,
                             .number = WS_SASS_ZERO,
                             .uniform = WS_SASS_ZERO,
                             .value = 4 * handle[1].value};
}

/* Leaves the mask of channels in `n`. With .B the handle is one of the arguments, and `k` is 0. */
static bool prepare_texture(WsEmuOp *op, const WsSassLine *line) {
  static const char *const shapes[] = {[1] = "1D",
                                       "2D",
                                       "3D",
                                       [1 | LAYERED] = "ARRAY_1D",
                                       "ARRAY_2D",
                                       [3 | CUBE] = "CUBE",
                                       [3 | CUBE | LAYERED] = "ARRAY_CUBE"};
  const WsSassOperand *last = &line->operands[MAX(line->operand_count, 1) - 1];
  op->n = last->kind == WS_SASS_INTEGER ? last->value & 15 : 15;
  for (unsigned i = 0; i < line->operand_count; i++) {
    for (unsigned shape = 0; shape < G_N_ELEMENTS(shapes); shape++)
      op->m = shapes[shape] && ws_sass_is(line->operands[i].name, shapes[shape]) ? shape : op->m;
    op->m |= op->variant == QUERY && ws_sass_is(line->operands[i].name, "TEX_HEADER_DIMENSION");
  }
  unsigned source = op->variant == QUERY || op->sources[2].kind == WS_OPERAND_REGISTER ? 3 : 2;
  /* TLD4.B is also the gather of the blue channel, which names its handle. */
  if (!WS_HAS(op, B) || op->source_count > source + 2U || op->sources[source].kind == WS_OPERAND_UNIFORM)
    find_handle(op, source);
  return op->m && op->n;
}

static const WsTexture *texture_of(WsEmuWarp *warp, uint32_t handle) {
  const WsTexture *texture = ws_texture_find(warp->run->device, handle & WS_TEXTURE_HANDLE_MASK);
  if (!texture)
    ws_fault(warp, WS_ERROR_INPUT,
             "%u is no texture or surface object. Make one with cudaCreateTextureObject or "
             "cudaCreateSurfaceObject",
             handle);
  return texture;
}

static uint32_t extent(const WsTexture *texture, unsigned level, unsigned axis) {
  return axis == 2 && texture->layers ? texture->layers : MAX(texture->size[axis] >> level, 1);
}

typedef struct {
  WsEmuWarp *warp;
  const WsTexture *texture;
  unsigned level;
  uint64_t recorded; /* the first texel that was read; 0 before that */
} Lookup;

/* `x` counts bytes. A GPU keeps arrays in tiles of 8 rows of 64 bytes, which is what the trace records. */
static uint8_t *locate(Lookup *lookup, uint64_t x, uint64_t y, uint64_t z, unsigned bytes, WsUse use) {
  const WsTexture *texture = lookup->texture;
  WsMipLevel level = texture->levels[lookup->level];
  uint64_t height = extent(texture, lookup->level, 1), row = z * height + y, offset = row * level.pitch + x;
  bool tiled = texture->is_array && y < height / 8 * 8 && x < level.pitch / 64 * 64;
  if (!lookup->recorded)
    lookup->recorded =
        level.address + (tiled ? (row - y % 8) * level.pitch + x / 64 * 512 + y % 8 * 64 + x % 64 : offset);
  return ws_global_range(lookup->warp, level.address + offset, bytes, use);
}

/* Channels that a texel lacks are 0. */
static void read_texel(Lookup *lookup, const int64_t place[3], uint32_t channels[4]) {
  const WsTexture *texture = lookup->texture;
  unsigned bits = texture->channel_bits, bytes = texture->channels * bits / 8;
  bool is_signed = texture->kind == WS_TEXEL_SIGNED,
       as_float = texture->kind == WS_TEXEL_FLOAT || texture->normalised_values;
  memset(channels, 0, 4 * sizeof *channels);
  for (unsigned axis = 0; axis < 3; axis++) {
    if ((uint64_t)place[axis] >= extent(texture, lookup->level, axis)) {
      for (unsigned i = 0; i < texture->channels; i++)
        channels[i] = as_float ? ws_raw_bits(texture->border[i]) : (uint32_t)(int32_t)texture->border[i];
      return;
    }
  }
  const uint8_t *texel =
      locate(lookup, (uint64_t)place[0] * bytes, (uint64_t)place[1], (uint64_t)place[2], bytes, WS_READ);
  for (size_t i = 0; texel && i < texture->channels; i++) {
    int64_t value = (int64_t)ws_extend(ws_little_endian(texel + i * bits / 8, bits / 8), bits, is_signed);
    if (texture->kind == WS_TEXEL_FLOAT)
      channels[i] = bits == 16 ? ws_raw_bits(ws_half((uint32_t)value)) : (uint32_t)value;
    else
      channels[i] = as_float ? ws_raw_bits(MAX((float)value / (float)((1LL << (bits - is_signed)) - 1), -1))
                             : (uint32_t)value;
  }
}

/* Wrapping and mirroring need normalised coordinates, and else clamp. */
static int64_t apply_mode(const Lookup *lookup, const WsEmuOp *op, unsigned axis, int64_t index) {
  const WsTexture *texture = lookup->texture;
  int64_t size = extent(texture, lookup->level, axis), wrapped = (index % (2 * size) + 2 * size) % (2 * size);
  WsAddressMode mode =
      op->m & CUBE || (axis && size == 1 && !texture->is_array) ? WS_ADDRESS_CLAMP : texture->modes[axis];
  if (mode == WS_ADDRESS_BORDER && (size > 1 || !axis))
    return index;
  if (mode == WS_ADDRESS_CLAMP || mode == WS_ADDRESS_BORDER || !texture->normalised_coordinates)
    return CLAMP(index, 0, size - 1);
  return mode == WS_ADDRESS_WRAP ? wrapped % size : MIN(wrapped, 2 * size - 1 - wrapped);
}

static void sample_level(Lookup *lookup, const WsEmuOp *op, const float *coordinates, uint32_t layer,
                         uint32_t result[4]) {
  const WsTexture *texture = lookup->texture;
  unsigned axes = op->m & CUBE ? 2 : op->m & DIMENSIONS;
  bool gathers = op->variant == GATHER, filters = texture->filters || gathers;
  int64_t below[3];
  double weights[3], sums[4] = {0};
  for (unsigned axis = 0; axis < axes; axis++) {
    double x =
        coordinates[axis] *
        (texture->normalised_coordinates || op->m & CUBE ? (double)extent(texture, lookup->level, axis) : 1);
    x = isnan(x) ? 0 : CLAMP(x, -0x1p40, 0x1p40);
    x = filters ? floor((x - 0.5) * 256 + 0.5) / 256 : x;
    below[axis] = (int64_t)floor(x);
    weights[axis] = x - floor(x);
  }
  for (unsigned corner = 0; corner < (filters ? 1U << axes : 1); corner++) {
    int64_t place[3] = {0, 0, layer};
    double weight = 1;
    for (unsigned axis = 0; axis < axes; axis++) {
      place[axis] = apply_mode(lookup, op, axis, below[axis] + (corner >> axis & 1));
      weight *= corner >> axis & 1 ? weights[axis] : 1 - weights[axis];
    }
    uint32_t texel[4];
    read_texel(lookup, place, filters ? texel : result);
    /* A gather goes round from the lower left texel. */
    if (gathers)
      result[(uint8_t[]){3, 2, 0, 1}[corner % 4]] = texel[WS_HAS(op, G)   ? 1
                                                          : WS_HAS(op, A) ? 3
                                                          : WS_HAS(op, R) ? 0
                                                                          : 2];
    for (unsigned i = 0; filters && !gathers && i < 4; i++) {
      sums[i] += weight ? weight * ws_float(texel[i]) : 0;
      result[i] = ws_float_bits((float)sums[i]);
    }
  }
}

/* Turns a direction into coordinates on a face of the cube, and returns the face. */
static uint32_t project(float *xyz) {
  float x = xyz[0], y = xyz[1], z = xyz[2];
  unsigned axis = fabsf(z) >= fabsf(x) && fabsf(z) >= fabsf(y) ? 2 : fabsf(y) >= fabsf(x);
  float length = fabsf(xyz[axis]), sign = xyz[axis] < 0 ? -1 : 1;
  xyz[0] = ((axis == 0 ? -sign * z : axis == 1 ? x : sign * x) / length + 1) / 2;
  xyz[1] = ((axis == 1 ? sign * z : -y) / length + 1) / 2;
  return 2 * axis + (sign < 0);
}

static void sample(Lookup *lookup, const WsEmuOp *op, float *coordinates, uint32_t layer, float level,
                   uint32_t result[4]) {
  const WsTexture *texture = lookup->texture;
  if (op->m & CUBE)
    layer = 6 * MIN(layer, MAX(texture->layers / 6, 1) - 1) + project(coordinates);
  layer = MIN(layer, MAX(texture->layers, 1) - 1);
  level = fminf(fmaxf(level + texture->level_bias, texture->min_level), texture->max_level);
  level = fminf(fmaxf(level, 0), (float)texture->level_count - 1);
  lookup->level = (unsigned)(level + (texture->filters_levels ? 0 : 0.5F));
  sample_level(lookup, op, coordinates, layer, result);
  float weight = floorf((level - (float)lookup->level) * 256) / 256;
  if (!texture->filters_levels || weight <= 0)
    return;
  uint32_t coarser[4];
  lookup->level++;
  sample_level(lookup, op, coordinates, layer, coarser);
  for (unsigned i = 0; i < 4; i++)
    result[i] = ws_float_bits(ws_float(result[i]) * (1 - weight) + ws_float(coarser[i]) * weight);
}

/* `gradients` has those of each coordinate along x and y. */
static float level_of(const WsTexture *texture, unsigned axes, const uint32_t *gradients) {
  float lengths[2] = {0};
  for (unsigned axis = 0; axis < axes; axis++)
    for (unsigned i = 0; i < 2; i++)
      lengths[i] = hypotf(lengths[i], ws_float(gradients[2 * axis + i]) * (float)texture->size[axis]);
  return log2f(MAX(lengths[0], lengths[1]));
}

/* A lane's arguments: any layer, the coordinates, any handle, and then the level or the gradients. They are
 * in two runs of registers, split after the coordinates or, with .SCR, in the middle. */
static void read_arguments(const WsEmuWarp *warp, const WsEmuOp *op, unsigned lane, uint32_t arguments[12]) {
  unsigned first = (op->m & DIMENSIONS) + !!(op->m & LAYERED), total = first + !op->k + WS_HAS(op, LL);
  if (WS_HAS(op, SCR))
    first = (total + 1) / 2;
  if (op->sources[2].kind != WS_OPERAND_REGISTER || op->variant == QUERY)
    first = 4;
  for (unsigned i = 0; i < 12; i++)
    arguments[i] = warp->registers[i < first ? op->sources[1].number + i
                                             : MIN(op->sources[2].number + i - first, WS_SASS_ZERO)][lane];
}

/* Returns the address to record. */
static uint64_t look_up(WsEmuWarp *warp, const WsEmuOp *op, const uint32_t *arguments, uint32_t handle,
                        uint32_t result[4]) {
  unsigned axes = op->m & DIMENSIONS;
  uint32_t layer = op->m & LAYERED ? *arguments++ & 0xffff : 0;
  const uint32_t *rest = arguments + axes + !op->k;
  Lookup lookup = {warp, texture_of(warp, op->k ? handle : arguments[op->variant == QUERY ? 0 : axes])};
  if (!lookup.texture)
    return 0;
  if (op->variant == QUERY) {
    for (unsigned axis = 0; axis < 3; axis++)
      result[axis] = extent(lookup.texture, MIN(arguments[!op->k], WS_MAX_MIP_LEVELS), axis);
    result[3] = lookup.texture->level_count;
  } else if (op->variant == FETCH) {
    int64_t place[3] = {0, 0, layer};
    for (unsigned axis = 0; axis < axes; axis++)
      place[axis] = lookup.texture->is_array ? apply_mode(&lookup, op, axis, (int32_t)arguments[axis])
                                             : (int32_t)arguments[axis];
    read_texel(&lookup, place, result);
  } else {
    float coordinates[3] = {ws_float(arguments[0]), ws_float(arguments[1]), ws_float(arguments[2])};
    sample(&lookup, op, coordinates, layer,
           op->variant == SAMPLE_WITH_GRADIENTS ? level_of(lookup.texture, axes, rest)
           : WS_HAS(op, LL)                     ? ws_float(*rest)
                                                : 0,
           result);
  }
  return lookup.recorded ? lookup.recorded : lookup.texture->levels[0].address;
}

/* The first two channels that are wanted go to the second operand, and the others to the first. */
static void run_texture(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access = {.lanes = warp->mask, .space = WS_SPACE_GLOBAL};
  WsLanes results[4] = {0};
  uint32_t handle = op->k ? ws_read_scalar(warp, &op->sources[op->k]) : 0, count = 0;
  WS_EACH_BIT(lane, warp->mask) {
    uint32_t arguments[12], result[4] = {0};
    read_arguments(warp, op, lane, arguments);
    access.addresses[lane] = look_up(warp, op, arguments, handle, result) & ~UINT64_C(3);
    for (unsigned i = 0; i < 4; i++)
      results[i][lane] = result[i];
  }
  WS_EACH_BIT(channel, op->n) {
    ws_write_at(warp, count < 2 ? &op->sources[0] : &op->destination, count % 2, results[channel]);
    count++;
  }
  if (op->variant != QUERY)
    ws_add_access(warp, &access);
}

static bool prepare_surface(WsEmuOp *op, const WsSassLine *line) {
  static const char *const shapes[] = {[1] = "1D", "2D", "3D", [1 | LAYERED] = "1D_ARRAY", "2D_ARRAY"};
  for (unsigned shape = 0; shape < G_N_ELEMENTS(shapes); shape++)
    op->m = shapes[shape] && ws_sass_has(line->modifiers, shapes[shape]) ? shape : op->m;
  op->n = ws_operation_bytes(op);
  find_handle(op, op->variant == WS_READ ? 1 : 2);
  return op->m;
}

/* The coordinates, of which x counts bytes, are followed by any layer. NULL if the lane is outside. */
static uint8_t *locate_in_surface(Lookup *lookup, const WsEmuOp *op, unsigned lane) {
  const WsTexture *texture = lookup->texture;
  unsigned axes = op->m & DIMENSIONS;
  int64_t place[3] = {0};
  for (unsigned axis = 0; axis < 3; axis++) {
    int64_t last =
        axis
            ? extent(texture, 0, axis) - 1
            : ((int64_t)texture->size[0] * texture->channels * texture->channel_bits / 8 / op->n - 1) * op->n;
    if (axis < axes || (axis == 2 && op->m & LAYERED))
      place[axis] = (int32_t)lookup->warp->registers[op->sources[0].number + MIN(axis, axes)][lane];
    bool outside = place[axis] < 0 || place[axis] > last;
    if (outside && WS_HAS(op, TRAP))
      ws_fault(lookup->warp, WS_ERROR_INPUT,
               "out-of-bounds access to a surface, whose x counts bytes. Fix the coordinates, or choose "
               "another boundary mode");
    if (outside && (WS_HAS(op, TRAP) || WS_HAS(op, IGN) || last < 0))
      return NULL;
    place[axis] = CLAMP(place[axis], 0, last);
  }
  return locate(lookup, (uint64_t)place[0], (uint64_t)place[1], (uint64_t)place[2], op->n, op->variant);
}

/* `variant` is the WsUse. */
static void run_surface(WsEmuWarp *warp, const WsEmuOp *op) {
  WsEmuAccess access = {.lanes = warp->mask, .space = WS_SPACE_GLOBAL};
  WS_RAW(handles, op->k);
  WS_EACH_BIT(lane, warp->mask) {
    Lookup lookup = {warp, texture_of(warp, handles[lane])};
    if (!lookup.texture)
      return;
    uint8_t *place = locate_in_surface(&lookup, op, lane), value[16] = {0};
    access.addresses[lane] = place ? lookup.recorded : lookup.texture->levels[0].address;
    if (op->variant == WS_READ) {
      ws_load_lane(warp, op->destination.number, lane, place ? memcpy(value, place, op->n) : value,
                   MAX(op->n, 4));
    } else if (place) {
      ws_store_lane(warp, op->sources[1].number, lane, op->variant == WS_WRITE ? place : value, op->n);
      if (op->variant == WS_UPDATE)
        ws_reduce(op, op->format_count ? op->formats[0] : op->n == 8 ? WS_U64 : WS_U32, place, value, op->n);
      ws_observe_global_write(warp, (uintptr_t)place, op->n, false);
    }
  }
  if (op->variant != WS_READ)
    ws_note_progress(warp);
  ws_add_access(warp, &access);
}

#define TEXTURE "SCR B NODEP NDV "
#define SURFACE "D BA 1D 2D 3D 1D_ARRAY 2D_ARRAY TRAP IGN NEAR STRONG WEAK CTA SM GPU SYS U8 U16 64 128 "

const WsOpcodeSemantics ws_sampling_semantics[] = {
    {"TEX", run_texture, WS_WRITES, TEXTURE "LL LZ", SAMPLE, prepare_texture},
    {"TLD", run_texture, WS_WRITES, TEXTURE "LZ", FETCH, prepare_texture},
    {"TLD4", run_texture, WS_WRITES, TEXTURE "R G A", GATHER, prepare_texture},
    {"TXD", run_texture, WS_WRITES, "NODEP", SAMPLE_WITH_GRADIENTS, prepare_texture},
    {"TXQ", run_texture, WS_WRITES, TEXTURE, QUERY, prepare_texture},
    {"SULD", run_surface, WS_WRITES, SURFACE, WS_READ, prepare_surface},
    {"SUST", run_surface, WS_STORES, SURFACE, WS_WRITE, prepare_surface},
    {"SURED", run_surface, WS_STORES, SURFACE "ADD MIN MAX AND OR S32 U64 S64", WS_UPDATE, prepare_surface},
    {0},
};
