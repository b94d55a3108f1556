/* What the fuzz targets share. */
#pragma once

#include "hardware/gpu.h"
#include "traces/check.h"
#include "traces/open.h"
#include "traces/walk.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the path of a new temporary file, which the caller removes. */
static inline char *fuzz_file(const void *data, size_t size) {
  char *path = NULL;
  int descriptor = g_file_open_tmp("fuzz-XXXXXX", &path, NULL);
  g_assert_cmpint(write(descriptor, data, size), ==, (ssize_t)size);
  close(descriptor);
  return path;
}

static inline void fuzz_check_record(const WsKernel *kernel, uint32_t warp G_GNUC_UNUSED,
                                     const WsRecord *record, void *data G_GNUC_UNUSED) {
  g_assert_cmpuint(record->index + record->count, <=, kernel->instruction_count);
  g_assert_true(ws_payload_is_valid(kernel, record));
}

/* A trace is either refused with a message, or all of its records are fit for the timing model. Returns the
 * message, or the hashes of the kernels. */
static inline char *fuzz_trace_at(const char *path, const WsOpenOptions *options) {
  g_autoptr(GError) error = NULL;
  g_autoptr(WsWorkload) workload = ws_workload_open(path, options, &error);
  GString *outcome = g_string_new(NULL);
  WsCommand command = {WS_COMMAND_SYNC};
  while (!error && command.kind != WS_COMMAND_END && workload->next(workload, &command, &error)) {
    g_autoptr(WsKernel) kernel = command.kernel;
    for (uint64_t cta = 0; kernel && cta < kernel->cta_count && !error; cta++)
      ws_walk_cta(kernel, cta, fuzz_check_record, NULL, &error);
    g_string_append_printf(outcome, "%" G_GUINT64_FORMAT " ", kernel ? kernel->content_hash : 0);
  }
  g_assert_true(error || command.kind == WS_COMMAND_END);
  return g_string_free(g_string_append(outcome, error ? error->message : ""), FALSE);
}

/* Loads a shipped GPU on its first use, as that takes longer than most runs. */
static inline const WsGpu *fuzz_gpu(WsGpu *kept, const char *name) {
  if (!*kept->name)
    g_assert_true(ws_gpu_load(kept, name, NULL));
  return kept;
}
