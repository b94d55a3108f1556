/* Reads traces back as text that a test can compare. */
#pragma once

#include "tests/scratch.h"
#include "traces/check.h"
#include "traces/open.h"
#include "traces/walk.h"

#include <inttypes.h>

static inline char *fixture_path(const char *name) {
  return g_build_filename(g_getenv("WS_SOURCE_DIR"), "tests", "fixtures", name, NULL);
}

static inline const uint32_t *dump_access(GString *text, const WsKernel *kernel, const uint32_t *words,
                                          uint32_t mask) {
  uint64_t addresses[WS_LANES] = {0};
  ws_access_expand((const WsAccess *)words, mask, kernel->patterns, addresses);
  g_string_append_printf(text, " %c", "GSLCK"[ws_access_space((const WsAccess *)words)]);
  for (uint32_t rest = mask; rest; rest &= rest - 1)
    g_string_append_printf(text, " %" PRIx64, addresses[__builtin_ctz(rest)]);
  return words + ws_access_words((const WsAccess *)words, mask);
}

/* A line for each instruction: "warp pc mask", then its addresses or its payload's words. */
static inline void dump_record(const WsKernel *kernel, uint32_t warp, const WsRecord *record, void *text) {
  g_assert_true(ws_payload_is_valid(kernel, record));
  for (uint32_t i = 0; i < record->count; i++) {
    const WsInstruction *instruction = &kernel->instructions[record->index + i];
    g_string_append_printf(text, "%u %x %x", warp, instruction->pc, record->mask);
    for (const uint32_t *at = record->payload;
         i == 0 && at && at < record->payload + record->payload_words;) {
      if (instruction->op >= WS_OP_LOAD && instruction->op <= WS_OP_ASYNC_COPY)
        at = dump_access(text, kernel, at, record->mask);
      else
        g_string_append_printf(text, " %x", *at++);
    }
    g_string_append_c(text, '\n');
  }
}

/* NULL, with `error` set, if any part cannot be read. */
static inline char *dump_trace_on(unsigned threads, const char *path, GError **error) {
  g_autoptr(WsWorkload) workload = ws_workload_open(path, &(WsOpenOptions){.threads = threads}, error);
  g_autoptr(GString) text = g_string_new(NULL);
  for (WsCommand command; workload && workload->next(workload, &command, error);) {
    g_autoptr(WsKernel) kernel = command.kernel;
    if (command.kind == WS_COMMAND_END)
      return g_string_free(g_steal_pointer(&text), FALSE);
    if (command.kind == WS_COMMAND_COPY)
      g_string_append_printf(text, "copy %" PRIx64 " %" PRIu64 "\n", command.address, command.bytes);
    for (uint64_t cta = 0; kernel && cta < kernel->cta_count; cta++)
      if (!ws_walk_cta(kernel, cta, dump_record, text, error))
        return NULL;
    for (unsigned i = 0; kernel && i < ws_warnings_count(kernel->warnings); i++)
      g_string_append_printf(text, "%s\n", ws_warnings_get(kernel->warnings, i));
  }
  return NULL;
}

static inline char *dump_trace(const char *path, GError **error) {
  return dump_trace_on(1, path, error);
}

static inline char *dump_sound_trace(const char *path) {
  g_autoptr(GError) error = NULL;
  char *text = dump_trace(path, &error);
  g_assert_no_error(error);
  return text;
}
