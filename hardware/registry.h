/* The mechanisms that a config can name, and the ones that it does name. */
#pragma once

#include "base/arena.h"
#include "hardware/counters.h"
#include "hardware/gpu.h"
#include "hardware/mechanism.h"

/* X(role, the key that selects its mechanism, that mechanism's kind) */
// clang-format off
#define WS_ROLES(X) \
  X(SCHEDULER, sm.scheduler, SCHEDULER) \
  X(DISPATCHER, launch.dispatcher, DISPATCHER) \
  X(L1_REPLACEMENT, l1.replacement, REPLACEMENT) \
  X(L1_PREFETCHER, l1.prefetcher, PREFETCHER) \
  X(L1_BYPASS, l1.bypass, BYPASS) \
  X(L2_PREFETCHER, l2.prefetcher, PREFETCHER) \
  X(L2_BYPASS, l2.bypass, BYPASS) \
  X(L2_REPLACEMENT, l2.replacement, REPLACEMENT) \
  X(L2_HASH, l2.hash, ADDRESS_MAP) \
  X(TOPOLOGY, noc.topology, TOPOLOGY) \
  X(PLACEMENT, dram.placement, PLACEMENT) \
  X(DRAM_HASH, dram.hash, ADDRESS_MAP) \
  X(DRAM_SCHEDULER, dram.scheduler, DRAM_SCHEDULER) \
  X(PAGE_POLICY, dram.page_policy, PAGE_POLICY)
// clang-format on

#define WS_ROLE_ENUM(role, key, kind) WS_ROLE_##role,
typedef enum { WS_ROLES(WS_ROLE_ENUM) WS_ROLE_COUNT } WsRole;

struct WsRegistry {
  GPtrArray *mechanisms; /* const WsMechanism; a later one hides an earlier one of its kind and name */
  WsConfigSchema schema; /* the keys of keys.h, each group followed by its mechanisms' */
  GArray *keys;          /* what `schema` points to */
  GPtrArray *declared;   /* const WsMechanismKey, by index in WsGpu.mechanism_keys */
  GPtrArray *plugins;    /* their handles */
  char *digest;          /* of their files' contents; NULL without any */
};

/* Of the mechanisms that are built in. Made on first use, and never changed. */
const WsRegistry *ws_built_in_registry(void);

/* The built-in mechanisms and those of `plugins`, a list of paths that ends with NULL, or is NULL. It must
 * outlive the GPUs that are loaded with it, and their results. */
WsRegistry *ws_registry_new(char *const *plugins, GError **error);
void ws_registry_free(WsRegistry *registry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsRegistry, ws_registry_free)

/* The mechanism that declares the key, if none of the GPU's roles has it; else NULL. */
const WsMechanism *ws_unselected_owner(const WsGpu *gpu, const WsConfigKey *key);
/* The key that selects the role's mechanism. */
const char *ws_role_key(WsRole role);
WsMechanismKind ws_role_kind(WsRole role);

/* The declaration of a key of the registry's schema; NULL if it is not a mechanism's. */
const WsMechanismKey *ws_registry_declaration(const WsRegistry *registry, const WsConfigKey *key);

/* Mechanisms with no keys or counters that a program adds for its own runs. They hide the registry's. */
typedef struct {
  const WsMechanism *mechanisms;
  size_t count;
} WsPolicies;

typedef struct {
  const WsMechanism *mechanism;
  double keys[WS_MAX_KEYS_OF_MECHANISM];
  unsigned first_counter; /* in WsCounters.mechanisms */
} WsChoice;

typedef struct {
  WsChoice roles[WS_ROLE_COUNT];
} WsChoices;

/* `extra` may be NULL. An unknown name is an error that lists the known ones. */
gboolean ws_choose_mechanisms(const WsGpu *gpu, const WsPolicies *extra, WsChoices *choices, GError **error);

/* The names of WsCounters.mechanisms on this GPU, such as "sm.scheduler.held_loads". */
GStrv ws_mechanism_counter_names(const WsGpu *gpu);

/* Whether any mechanism in any role has a counter of that name. */
bool ws_registry_has_counter(const WsRegistry *registry, const char *name);

/* An instance with what it takes to call it. */
typedef struct {
  WsInstance instance;
  const void *ops;
  unsigned first_counter;
} WsBinding;

/* `choice` must outlive the binding. */
void ws_bind(WsBinding *binding, WsArena *arena, const WsChoice *choice);

/* The instance, for a call that `counters` is to count. */
static inline WsInstance *ws_instance_for(WsBinding *binding, WsCounters *counters) {
  binding->instance.counters = counters->mechanisms + binding->first_counter;
  return &binding->instance;
}
