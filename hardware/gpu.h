/* The description of a GPU: plain data with one field for each key, such as `gpu.l2.size`. */
#pragma once

#include "base/config_file.h"
#include "hardware/keys.h"
#include "isa/instruction.h"

#define WS_LINE_BYTES 128U
#define WS_SECTOR_BYTES 32U

#define WS_KEY_FIELD(group, name, type, minimum, maximum, unit, help) WsConfig##type name;
#define WS_KEY_GROUP(group, KEYS) \
  struct { \
    KEYS(WS_KEY_FIELD) \
  } group;

#define WS_MAX_MECHANISM_KEYS 96

typedef union {
  WsConfigCOUNT count;
  WsConfigREAL real;
} WsMechanismValue;

typedef struct WsRegistry WsRegistry;

/* Costs that an explanation takes away, to see what a better kernel would gain. No config sets them. */
enum {
  WS_LIFT_CONFLICTS = 1,    /* of shared memory's banks */
  WS_LIFT_BARRIERS = 2,     /* named ones */
  WS_LIFT_OUTPUT = 4,       /* loads from TMEM, and stores to global memory */
  WS_LIFT_SHARED_LOADS = 8, /* every second one in the code */
};

typedef struct {
  WsConfigTEXT name;
  WS_KEY_GROUPS(WS_KEY_GROUP)
  bool clock_pinned;          /* sm.clock_mhz holds whatever the load, as with --clock */
  const WsRegistry *registry; /* the mechanisms that it can name; not owned */
  WsMechanismValue mechanism_keys[WS_MAX_MECHANISM_KEYS];
  uint32_t lifted; /* WS_LIFT_* */
} WsGpu;

/* Every key of the GPU, its mechanisms' included, for getting and setting fields by name with
 * base/config_schema.h. With NULL, those that every GPU has. */
const WsConfigSchema *ws_gpu_keys(const WsGpu *gpu);
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `key`
#define WS_FOR_EACH_KEY(key, gpu) \
  for (const WsConfigKey *key = ws_gpu_keys(gpu)->keys; \
       key < ws_gpu_keys(gpu)->keys + ws_gpu_keys(gpu)->count; key++)

/* `name` is a shipped GPU, an alias such as sm_90, or a config file's path. */
gboolean ws_gpu_load(WsGpu *gpu, const char *name, GError **error);

typedef struct {
  char *path;
  unsigned line; /* 0 for a mechanism's default */
  char *comment;
} WsKeyOrigin;

/* With the mechanisms of `registry` (NULL for the built-in ones). `origins`, if not NULL, gets the
 * WsKeyOrigin of each key, by its index in the schema. */
gboolean ws_gpu_load_with(WsGpu *gpu, const WsRegistry *registry, const char *name, GArray **origins,
                          GError **error);
/* Applies "KEY=VALUE". Call ws_gpu_check() after the last change. */
gboolean ws_gpu_set(WsGpu *gpu, const char *assignment, GError **error);
/* The same for each of `assignments`, which ends with NULL or is NULL. */
gboolean ws_gpu_set_each(WsGpu *gpu, char *const *assignments, GError **error);

/* Checks the rules that involve several keys. */
gboolean ws_gpu_check(const WsGpu *gpu, GError **error);

/* The SMs in each GPC: a GArray of uint32_t that adds up to sm.count. */
GArray *ws_gpu_gpc_sizes(const WsGpu *gpu);
double ws_gpu_dram_bytes_per_second(const WsGpu *gpu);
/* Dense mma.sync multiply-adds a cycle in one SM; 0 if the GPU lacks the type. */
double ws_gpu_mma_rate(const WsGpu *gpu, WsType type, bool half_accumulator);
