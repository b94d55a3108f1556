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
};

/* Of the mechanisms that are built in. Made on first use, and never changed. */
const WsRegistry *ws_built_in_registry(void);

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
