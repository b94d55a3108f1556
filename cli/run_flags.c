#include "cli/run_flags.h"

#include "base/error.h"
#include "base/output_file.h"

void ws_run_flags_clear(WsRunFlags *flags) {
  g_free(flags->gpu);
  g_free(flags->clock);
  g_free(flags->cache);
  g_strfreev(flags->settings);
  g_strfreev(flags->plugins);
  ws_registry_free(flags->registry);
}

void ws_run_flags_add(WsRunFlags *flags, GOptionContext *context) {
  flags->threads = 1;
  /* As file names, values reach us byte for byte in any locale. */
  const GOptionEntry entries[] = {
      {"gpu", 0, 0, G_OPTION_ARG_FILENAME, &flags->gpu, "A name from `warpsim gpus`, or a config file",
       "GPU"},
      {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->settings, "Change a config key (repeatable)",
       "KEY=VALUE"},
      {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->plugins,
       "Load mechanisms from a shared object (repeatable)", "FILE"},
      {"clock", 0, 0, G_OPTION_ARG_FILENAME, &flags->clock, "The SM clock", "MHZ"},
      {"cache", 0, 0, G_OPTION_ARG_FILENAME, &flags->cache,
       "keep (a real program), cold (as under a profiler) or warm (a timing loop)", "MODE"},
      {"threads", 0, 0, G_OPTION_ARG_INT, &flags->threads, "Host threads; the result is the same for any",
       "N"},
      {"exact", 0, 0, G_OPTION_ARG_NONE, &flags->exact, "Simulate everything, with no sampling", NULL},
      {"json", 0, 0, G_OPTION_ARG_NONE, &flags->json, "Print one JSON object and nothing else", NULL},
      {NULL}};
  g_option_context_add_main_entries(context, entries, NULL);
}

static gboolean set_clock(WsGpu *gpu, const char *megahertz, GError **error) {
  char *end = NULL;
  if (!(g_ascii_strtod(megahertz, &end) > 0) || *end)
    return ws_fail(error, WS_ERROR_USAGE, "--clock takes a number of MHz, such as 1410, not '%s'", megahertz);
  g_autofree char *assignment = g_strconcat("sm.clock_mhz=", megahertz, NULL);
  gpu->clock_pinned = true;
  return ws_gpu_set(gpu, assignment, error);
}

gboolean ws_run_flags_load_gpu(WsRunFlags *flags, WsGpu *gpu, GError **error) {
  if (!flags->gpu)
    return ws_fail(error, WS_ERROR_USAGE, "name a GPU, as in --gpu h100; `warpsim gpus` lists them");
  if (flags->plugins && !flags->registry && !(flags->registry = ws_registry_new(flags->plugins, error)))
    return FALSE;
  return ws_gpu_load_with(gpu, flags->registry, flags->gpu, NULL, error) &&
         ws_gpu_set_each(gpu, flags->settings, error) &&
         (!flags->clock || set_clock(gpu, flags->clock, error)) && ws_gpu_check(gpu, error);
}

gboolean ws_run_flags_apply(const WsRunFlags *flags, WsJob *job, GError **error) {
  g_autofree char *threads = g_strdup_printf("%d", flags->threads);
  g_autoptr(GError) fault = NULL;
  if (!ws_job_set(job, "threads", threads, &fault))
    return ws_fail(error, WS_ERROR_USAGE, "--%s", fault->message);
  job->exact = flags->exact;
  job->options.sample &= !flags->exact;
  return !flags->cache || ws_job_set(job, "cache", flags->cache, error);
}

gboolean ws_protect_plugins(const WsRunFlags *flags, const char *const *outputs, size_t count,
                            GError **error) {
  return !flags->plugins || ws_protect_inputs(NULL, (const char **)flags->plugins,
                                              g_strv_length(flags->plugins), outputs, count, error);
}

gboolean ws_protect_inputs(const WsJob *job, const char *const *others, size_t other_count,
                           const char *const *outputs, size_t output_count, GError **error) {
  g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
  bool any_exists = false;
  for (size_t i = 0; i < output_count; i++)
    any_exists |= outputs[i] && g_file_test(outputs[i], G_FILE_TEST_IS_REGULAR);
  /* A trace that cannot be listed is reported when it is opened. */
  if (job && any_exists)
    ws_job_list_files(job, inputs, NULL);
  for (size_t i = 0; any_exists && i < other_count; i++)
    if (others[i])
      g_ptr_array_add(inputs, g_strdup(others[i]));
  return ws_check_outputs(outputs, output_count, inputs, error);
}
