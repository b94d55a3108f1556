/* The scheduler and replacement policies that a config may name. */
#pragma once

#include "mem/replacement.h"
#include "sm_models/scheduler.h"

#include <glib.h>

/* Policies beyond the built-in ones. */
typedef struct {
  const WsSchedulerPolicy *schedulers;
  size_t scheduler_count;
  const WsReplacementPolicy *replacements;
  size_t replacement_count;
} WsPolicies;

/* `extra` may be NULL. An unknown name is an error that lists the known ones. */
const WsSchedulerPolicy *ws_find_scheduler(const WsPolicies *extra, const char *name, GError **error);
const WsReplacementPolicy *ws_find_replacement(const WsPolicies *extra, const char *key, const char *name,
                                               GError **error);
