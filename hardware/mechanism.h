/* A mechanism is a part of the GPU that a config key selects by name: a warp scheduler, a replacement policy.
 * It is one file that declares its name, its state, its config keys and its counters, and the functions of
 * its kind. The same file builds into warpsim or as a plug-in. docs/mechanisms.md is the manual. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Goes up whenever a struct that mechanisms see changes. */
#define WS_MECHANISM_VERSION 1

#define WS_MAX_KEYS_OF_MECHANISM 16

typedef enum {
  WS_KIND_SCHEDULER,
  WS_KIND_REPLACEMENT,
  WS_KIND_ADDRESS_MAP,
  WS_KIND_DISPATCHER,
  WS_KIND_DRAM_SCHEDULER,
  WS_KIND_PAGE_POLICY,
  WS_KIND_TOPOLOGY,
  WS_KIND_PLACEMENT,
  WS_KIND_PREFETCHER,
  WS_KIND_BYPASS,
  WS_KIND_COUNT,
} WsMechanismKind;

typedef struct {
  const char *name; /* "group.key" */
  double value;     /* the default */
  double minimum, maximum;
  const char *unit, *help;
  const char
      *source;     /* of the default: "documented: ...", "measured: ...", "fitted: ..." or "assumed: ..." */
  bool fractional; /* if not, it takes whole numbers */
} WsMechanismKey;

typedef struct {
  const char *name, *help;
} WsMechanismCounter;

/* One copy of a mechanism: an SM's scheduler, a cache's policy. Only one thread uses it at a time, but
 * different copies run at once, so all that changes must be in `state`. */
typedef struct {
  void *state;         /* `state_bytes` of zeros at first */
  const double *keys;  /* in the order of their declaration */
  uint64_t *counters;  /* likewise; those of the kernel that causes the call. Only ever add to them */
  const void *context; /* the mechanism's */
} WsInstance;

typedef struct {
  unsigned version; /* WS_MECHANISM_VERSION */
  WsMechanismKind kind;
  const char *name, *help;
  const void *ops; /* the struct of functions that its kind's header declares */
  size_t state_bytes;
  const WsMechanismKey *keys; /* both lists end with {0}, and may be NULL */
  const WsMechanismCounter *counters;
  /* May be NULL. Returns NULL, or why it cannot work with these values of its keys. */
  const char *(*check)(const double *keys);
  const void *context;
} WsMechanism;

/* WS_MECHANISM(NAME, .kind = ..., .name = ...) defines one. Built in, NAME is that of its file. */
#ifdef WS_BUILT_IN
#define WS_MECHANISM(id, ...) \
  const WsMechanism ws_mechanism_##id = {.version = WS_MECHANISM_VERSION, __VA_ARGS__}
#else
/* In a plug-in, the linker gathers them into one list, which this function returns. */
#define WS_MECHANISM(id, ...) \
  static const WsMechanism ws_mechanism_##id = {.version = WS_MECHANISM_VERSION, __VA_ARGS__}; \
  static const WsMechanism *const ws_entry_##id __attribute__((used, section("warpsim_list"))) = \
      &ws_mechanism_##id

extern const WsMechanism *const __start_warpsim_list[] __attribute__((weak, visibility("hidden")));
extern const WsMechanism *const __stop_warpsim_list[] __attribute__((weak, visibility("hidden")));

__attribute__((weak, visibility("default"))) const WsMechanism *const *warpsim_mechanisms(size_t *count);
const WsMechanism *const *warpsim_mechanisms(size_t *count) {
  *count = (size_t)(__stop_warpsim_list - __start_warpsim_list);
  return __start_warpsim_list;
}
#endif
