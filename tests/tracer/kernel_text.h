/* Runs a kernel that is given as lines of SASS, with no compiler and no disassembler. Its one parameter, at
 * c[0x0][0x210], points to `memory`. Labels are lines that end with a colon. */
#pragma once

#include "tracer/emulator/module.h"
#include "tracer/emulator/program.h"

#define MEMORY_WORDS (1 << 18)

typedef struct {
  WsDevice device;
  uint32_t *memory;
  WsLaunch launch;
  bool sample;
  WsKernel *kernel;
  GError *error;
} TextRun;

static inline TextRun text_run_new(WsEmulatorOptions options, uint32_t ctas, uint32_t threads) {
  TextRun run = {.launch = {"k", .grid = {ctas, 1, 1}, .block = {threads, 1, 1}, .shared_bytes = 8192}};
  g_assert_true(ws_gpu_load(&run.device.gpu, "h100", NULL));
  options.max_instructions = 1 << 26;
  run.device.options = options;
  run.device.memory = ws_device_memory_new(1 << 24, NULL);
  run.device.hazards = ws_warnings_new();
  run.device.warnings = ws_warnings_new();
  ws_device_track_writes(run.device.memory);
  run.memory = (void *)ws_device_pointer(
      ws_device_allocate(run.device.memory, MEMORY_WORDS * 4 - 64, WS_MEMORY_DEVICE));
  return run;
}

static inline void text_run_clear(TextRun *run) {
  ws_kernel_unref(run->kernel);
  g_clear_error(&run->error);
  ws_warnings_free(run->device.hazards);
  ws_warnings_free(run->device.warnings);
  ws_device_memory_free(run->device.memory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TextRun, text_run_clear)

/* What nvdisasm would print. Every instruction counts on scoreboard 0. */
static inline WsDisassembly *listing_of(const char *code) {
  g_autoptr(GString) listing = g_string_new(".section .text.k,\n");
  g_auto(GStrv) lines = g_strsplit(code, ";", -1);
  for (unsigned i = 0, pc = 0; lines[i]; i++) {
    if (g_str_has_suffix(g_strstrip(lines[i]), ":"))
      g_string_append_printf(listing, "%s\n", lines[i]);
    else if (*lines[i])
      g_string_append_printf(listing, "/*%04x*/ %s ; /* 0x0 */\n/* 0x000e000000000000 */\n", 16 * pc++,
                             lines[i]);
  }
  return ws_disassembly_parse(listing->str);
}

/* An sm_90 cubin's facts about one kernel, with no file behind them. */
static inline WsCubin *cubin_of_one_kernel(void) {
  static const uint8_t info[] = {4, 0x0a, 8, 0, 0, 0, 0, 0, 0x10, 0x02, 8, 0,
                                 4, 0x2f, 8, 0, 1, 0, 0, 0, 32,   0,    0, 0};
  WsCubin *cubin = g_new0(WsCubin, 1);
  *cubin = (WsCubin){.image = g_bytes_new(NULL, 0),
                     .arch = 90,
                     .sections = g_array_new(FALSE, TRUE, sizeof(WsSection)),
                     .symbols = g_array_new(FALSE, TRUE, sizeof(WsSymbol)),
                     .relocations = g_array_new(FALSE, TRUE, sizeof(WsRelocation)),
                     .section_indices = g_hash_table_new(g_str_hash, g_str_equal),
                     .symbol_indices = g_hash_table_new(g_str_hash, g_str_equal)};
  g_array_append_vals(cubin->sections, (WsSection[]){{""}, {".nv.info.k", info, sizeof info}}, 2);
  g_array_append_vals(cubin->symbols,
                      (WsSymbol[]){{""}, {"k", .section = 1, .is_function = true, .is_kernel = true}}, 2);
  g_hash_table_insert(cubin->section_indices, ".nv.info.k", GUINT_TO_POINTER(1));
  g_hash_table_insert(cubin->symbol_indices, "k", GUINT_TO_POINTER(1));
  return cubin;
}

/* Before `code`: R0 is the thread's number in its CTA, R1 in the grid, and R2.64 the address of memory[R1].
 */
static inline bool text_run(TextRun *run, const char *code) {
  g_autofree char *whole = g_strconcat("S2R R0, SR_TID.X; S2R R1, SR_CTAID.X; IMAD R1, R1, c[0x0][0x0], R0;"
                                       "LDC.64 R2, c[0x0][0x210]; IMAD.WIDE R2, R1, 0x4, R2;",
                                       code, "; EXIT", NULL);
  g_autoptr(WsModule) module = g_new(WsModule, 1);
  *module =
      (WsModule){&run->device, cubin_of_one_kernel(), g_new0(uint64_t, 2), listing_of(whole),
                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ws_emu_program_free)};
  g_clear_pointer(&run->kernel, ws_kernel_unref);
  return ws_emulate(&(WsEmulation){module, run->launch, &run->memory, .sample = run->sample}, &run->kernel,
                    &run->error);
}

static inline bool mentions(const WsWarnings *warnings, const char *words) {
  for (unsigned i = 0; i < ws_warnings_count(warnings); i++)
    if (strstr(ws_warnings_get(warnings, i), words))
      return true;
  return false;
}
