/* The flags that every simulating subcommand shares: --gpu, --plugin, --set, --clock, --threads, --exact,
 * --cache and
 * --json. */
#pragma once

#include "library/job.h"

/* Start from zero; a `gpu` set beforehand must be allocated. */
typedef struct {
  char *gpu, *clock, *cache;
  char **settings, **plugins;
  WsRegistry *registry; /* made with the first GPU */
  int threads;
  gboolean exact, json;
} WsRunFlags;

void ws_run_flags_clear(WsRunFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WsRunFlags, ws_run_flags_clear)

void ws_run_flags_add(WsRunFlags *flags, GOptionContext *context);
/* After parsing: loads the GPU, applies --set and --clock, and checks the outcome. */
gboolean ws_run_flags_load_gpu(WsRunFlags *flags, WsGpu *gpu, GError **error);
/* After parsing: changes the job's options as --threads, --exact and --cache ask. */
gboolean ws_run_flags_apply(const WsRunFlags *flags, WsJob *job, GError **error);

/* Refuses outputs that would overwrite each other, the job's trace or one of `others` (a config, say). All
 * paths may be NULL. */
gboolean ws_protect_inputs(const WsJob *job, const char *const *others, size_t other_count,
                           const char *const *outputs, size_t output_count, GError **error);
gboolean ws_protect_plugins(const WsRunFlags *flags, const char *const *outputs, size_t count,
                            GError **error);
