#include "tracer/emulator/constants.h"

#include "tracer/emulator/lanes.h"

typedef enum {
  BLOCK,
  GRID,
  SHARED_WINDOW,
  LOCAL_WINDOW,
  STACK,
  DYNAMIC_SHARED,
  GRID_ID,
  ENVIRONMENT, /* %envreg0 to 2; the last two are the address of a cooperative launch's workspace */
  SM_COUNT,
  RESERVED_SHARED,
  RESERVED_PARTS, /* where reserved shared memory ends, and the scratch space of cooperative groups in it */
  DESCRIPTOR,
  IS_CLUSTER,
  CLUSTER,
  CLUSTER_RECIPROCAL,
  CLUSTER_GRID,
  CLUSTER_SIZE,
  BANK_ADDRESS,
  PARAMETER_ADDRESS,
  USER_BANK_ADDRESS,
  FIELD_COUNT,
} Field;

enum { ABSENT = 0xffff };

/* Read off kernels that each use one PTX special register. Offsets are for sm_8x, sm_90 and later ones. */
static const struct {
  uint16_t bytes, offsets[3];
} FIELDS[FIELD_COUNT] = {
    [BLOCK] = {12, {0x0, 0x0, 0x360}},
    [GRID] = {12, {0xc, 0xc, 0x370}},
    [SHARED_WINDOW] = {8, {0x18, 0x18, ABSENT}},
    [LOCAL_WINDOW] = {8, {0x20, 0x20, 0x2f8}},
    [STACK] = {4, {0x28, 0x28, 0x37c}},
    [DYNAMIC_SHARED] = {4, {0x2c, 0x2c, 0x2ac}},
    [GRID_ID] = {8, {0x30, 0x30, 0x140}},
    [ENVIRONMENT] = {12, {0x88, 0x40, 0x250}},
    [SM_COUNT] = {4, {0x10c, 0x10c, 0x2d0}},
    [RESERVED_SHARED] = {4, {0x114, 0x114, 0x16c}},
    [RESERVED_PARTS] = {8, {0x120, 0x68, 0x278}},
    [DESCRIPTOR] = {8, {0x118, 0x208, 0x358}},
    [IS_CLUSTER] = {4, {ABSENT, 0x140, 0x36c}},
    [CLUSTER] = {12, {ABSENT, 0x144, 0x2a0}},
    [CLUSTER_RECIPROCAL] = {12, {ABSENT, 0x150, 0x2b0}},
    [CLUSTER_GRID] = {12, {ABSENT, 0x15c, 0x2c0}},
    [CLUSTER_SIZE] = {4, {ABSENT, 0x188, 0x2cc}},
    [BANK_ADDRESS] = {8, {0x40, ABSENT, ABSENT}},
    [PARAMETER_ADDRESS] = {8, {ABSENT, 0x198, 0x348}},
    [USER_BANK_ADDRESS] = {8, {0x50, 0xd0, 0x120}},
};

static unsigned offset_of(uint32_t arch, Field field) {
  return FIELDS[field].offsets[(arch >= 90) + (arch >= 100)];
}

bool ws_constants_are_known(uint32_t arch, const WsKernelInfo *info, const WsEmuOp *op) {
  for (unsigned i = 0; i < WS_MAX_SOURCES; i++) {
    const WsEmuOperand *source = &op->sources[i];
    bool known = source->kind != WS_OPERAND_CONSTANT || source->bank || source->number != WS_SASS_ZERO ||
                 source->uniform != WS_SASS_ZERO ||
                 (info->parameter_base && source->value >= info->parameter_base);
    for (Field field = 0; field < FIELD_COUNT && !known; field++)
      known = source->value - offset_of(arch, field) < FIELDS[field].bytes;
    if (!known)
      return false;
  }
  return true;
}

bool ws_locates_reserved_shared(uint32_t arch, const WsEmuOp *op) {
  for (unsigned i = 0; i < op->source_count; i++) {
    const WsEmuOperand *source = &op->sources[i];
    if (source->kind == WS_OPERAND_CONSTANT && !source->bank &&
        source->value - offset_of(arch, RESERVED_PARTS) < FIELDS[RESERVED_PARTS].bytes)
      return true;
  }
  return false;
}

void ws_read_constant(const WsEmuWarp *warp, unsigned bank, uint32_t offset, void *value, unsigned bytes) {
  /* An index may carry into the bank's number. */
  bank += offset >> 16;
  offset &= 0xffff;
  WsConstantBank from = bank < WS_CONSTANT_BANKS ? warp->run->banks[bank] : (WsConstantBank){0};
  /* The compiler widens and hoists constant loads, counting on zeros past the end of a bank. */
  memset(value, 0, bytes);
  if (offset < from.size)
    memcpy(value, from.bytes + offset, MIN(bytes, from.size - offset));
}

static void put(WsEmuRun *run, Field field, const void *value) {
  unsigned offset = offset_of(run->launch.arch, field);
  if (offset != ABSENT)
    memcpy(run->bank0 + offset, value, FIELDS[field].bytes);
}

static void put_number(WsEmuRun *run, Field field, uint64_t value) {
  put(run, field, (uint64_t[2]){value});
}

/* Kernels divide by multiplying with this and truncating, so it must not be too small. */
static uint32_t reciprocal(uint32_t value) {
  return ws_format_round(WS_F32, 1.0 / value, WS_UP, false);
}

void ws_constants_fill(WsEmuRun *run, const WsEmulation *emulation, uint64_t grid_workspace) {
  const WsKernelInfo *info = &run->program->info;
  WsDim3 cluster = run->launch.cluster;
  put(run, BLOCK, &run->launch.block);
  put(run, GRID, &run->launch.grid);
  put_number(run, SHARED_WINDOW, WS_SHARED_WINDOW);
  put_number(run, LOCAL_WINDOW, WS_LOCAL_WINDOW);
  put_number(run, STACK, run->stack_bytes);
  put_number(run, DYNAMIC_SHARED, emulation->launch.shared_bytes);
  put_number(run, GRID_ID, run->launch.id);
  put(run, ENVIRONMENT, (uint32_t[]){0, (uint32_t)(grid_workspace >> 32), (uint32_t)grid_workspace});
  put_number(run, SM_COUNT, run->device->gpu.sm.count);
  put_number(run, RESERVED_SHARED, WS_RESERVED_SHARED);
  /* Before sm_90, reserved shared memory follows the kernel's own. */
  uint32_t end = run->launch.arch < 90
                     ? (uint32_t)ws_align(run->launch.shared_bytes, 128) + WS_RESERVED_SHARED
                     : WS_RESERVED_SHARED;
  put(run, RESERVED_PARTS, (uint32_t[]){end, end - WS_RESERVED_SHARED / 2});
  put_number(run, IS_CLUSTER, emulation->launch.cluster.x || info->cluster[0]);
  put(run, CLUSTER, &cluster);
  put(run, CLUSTER_RECIPROCAL,
      (uint32_t[]){reciprocal(cluster.x), reciprocal(cluster.y), reciprocal(cluster.z)});
  put(run, CLUSTER_GRID, &run->cluster_grid);
  put_number(run, CLUSTER_SIZE, run->cluster_size);
  put_number(run, BANK_ADDRESS, (uintptr_t)run->bank0);
  put_number(run, PARAMETER_ADDRESS, (uintptr_t)run->bank0 + info->parameter_base);
  put_number(run, USER_BANK_ADDRESS, (uintptr_t)run->program->banks[3].bytes);
  if (info->parameter_bytes)
    memcpy(run->bank0 + info->parameter_base, emulation->parameters, info->parameter_bytes);
}
