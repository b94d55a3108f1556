#include "tracer/emulator/program.h"

#include "base/error.h"
#include "isa/decode.h"
#include "tracer/emulator/constants.h"

/* nvdisasm takes long to start, so up to this size a whole cubin is cheaper than one kernel at a time. */
#define WHOLE_CUBIN_BYTES (256 << 10)

/* Bounds, in instructions, on what is watched for polling. */
enum { MAX_POLLING_LOOP = 512, MAX_SHARED_POLLING_LOOP = 48, MAX_SHARED_POLLING_LOADS = 4, PEELED_PASS = 32 };

typedef struct {
  const WsModule *module;
  const WsCodeFunction *function;
  uint64_t base;
} Placed;

static bool resolve(const void *context, const char *name, uint64_t *address) {
  const Placed *placed = context;
  void *pc;
  if (g_hash_table_lookup_extended(placed->function->labels, name, NULL, &pc)) {
    *address = placed->base + GPOINTER_TO_UINT(pc);
    return true;
  }
  const WsSymbol *symbol = ws_cubin_symbol(placed->module->cubin, name);
  *address = ws_module_address(placed->module, symbol);
  return symbol != NULL;
}

static int compare_pcs(const void *key, const void *element) {
  uint64_t pc = *(const uint64_t *)key, other = ((const WsEmuOp *)element)->pc;
  return (pc > other) - (pc < other);
}

uint32_t ws_emu_program_find(const WsEmuProgram *program, uint64_t pc) {
  const WsEmuOp *found = bsearch(&pc, program->operations, program->count, sizeof *found, compare_pcs);
  return found ? (uint32_t)(found - program->operations) : WS_NO_TARGET;
}

static gboolean decode_function(WsEmuProgram *program, const Placed *placed, uint32_t *traits,
                                GError **error) {
  uint32_t arch = placed->module->cubin->arch;
  for (unsigned i = 0; i < placed->function->lines->len; i++, program->count++) {
    const WsCodeLine *line = &g_array_index(placed->function->lines, WsCodeLine, i);
    WsEmuOp *op = &program->operations[program->count];
    WsInstruction *instruction = &program->instructions[program->count];
    if (!ws_decode_sass(line->text, instruction, error))
      return FALSE;
    traits[program->count] = ws_operation_decode(op, line->text, line->encoding[0], resolve, placed);
    if (!ws_constants_are_known(arch, &program->info, op))
      op->run = ws_run_unsupported;
    op->pc = instruction->pc = (uint32_t)placed->base + line->pc;
    instruction->control = ws_control_from_encoding(line->encoding[1]);
    instruction->flags |= WS_FLAG_CONTROL;
    instruction->source_file = line->source_file;
    instruction->inlined_at = line->inlined_at;
    instruction->source_line = line->source_line;
    program->finds_reserved_shared |= ws_locates_reserved_shared(arch, op);
  }
  return TRUE;
}

/* Marks what could be polling in the loop from `first` to `last`. Nothing tells a volatile load of shared
 * memory from a plain one, so those count only in a loop that does little else. */
static void mark_loop(WsEmuProgram *program, const uint32_t *traits, uint32_t first, uint32_t last) {
  unsigned loads = 0, stores = 0;
  for (uint32_t i = first; i <= last; i++) {
    loads += (traits[i] & WS_MAY_POLL) && program->operations[i].destination.number != WS_SASS_ZERO;
    stores += (traits[i] & WS_STORES) != 0;
  }
  bool small = last - first < MAX_SHARED_POLLING_LOOP && loads <= MAX_SHARED_POLLING_LOADS && !stores;
  for (uint32_t i = first - MIN(first, PEELED_PASS); i <= last; i++) {
    WsEmuOp *op = &program->operations[i];
    if (!(traits[i] & WS_MAY_POLL) || op->destination.number == WS_SASS_ZERO)
      continue;
    bool shared = program->instructions[i].space == WS_SPACE_SHARED;
    bool atomic = program->instructions[i].op == WS_OP_ATOMIC,
         strong = WS_HAS(op, STRONG) || WS_HAS(op, MMIO);
    op->awaits |= !shared && !atomic && strong;
    if (i >= first && !op->loop && (atomic || strong || (shared && small))) {
      op->loop = last;
      program->polls_global_memory |= !shared;
    }
  }
}

static void link_branches(WsEmuProgram *program, const uint32_t *traits) {
  for (uint32_t i = 0; i < program->count; i++) {
    WsEmuOp *op = &program->operations[i];
    if (program->instructions[i].op != WS_OP_BRANCH || !op->source_count)
      continue;
    op->target = ws_emu_program_find(program, op->sources[op->source_count - 1].value);
    if (strstr(op->text, "BRA") && op->target < i && i - op->target < MAX_POLLING_LOOP)
      mark_loop(program, traits, op->target, i);
  }
}

static void find_banks(WsEmuProgram *program, const WsModule *module, const char *kernel) {
  for (unsigned bank = 1; bank < WS_CONSTANT_BANKS; bank++) {
    g_autofree char *name = g_strdup_printf(".nv.constant%u", bank);
    g_autofree char *own = g_strconcat(".", kernel, NULL);
    const WsSection *section = ws_cubin_section(module->cubin, name, own);
    section = section ? section : ws_cubin_section(module->cubin, name, "");
    if (section)
      program->banks[bank] = (WsConstantBank){ws_device_pointer(ws_module_section_address(module, section)),
                                              (uint32_t)section->size};
  }
}

static bool has_separate_functions(const WsModule *module) {
  for (unsigned i = 0; i < module->cubin->sections->len; i++)
    if (module->section_addresses[i] == WS_FUNCTIONS_BASE)
      return true;
  return false;
}

static int compare_bases(const void *a, const void *b) {
  uint64_t first = ((const Placed *)a)->base, second = ((const Placed *)b)->base;
  return (first > second) - (first < second);
}

/* The kernel, then the functions that have sections of their own. */
static GArray *place_functions(WsEmuProgram *program, WsModule *module, const char *kernel, GError **error) {
  if (!module->disassembly) {
    bool whole =
        g_bytes_get_size(module->cubin->image) <= WHOLE_CUBIN_BYTES || has_separate_functions(module);
    WsDisassembly **owner = whole ? &module->disassembly : &program->disassembly;
    *owner = ws_disassemble(module->cubin, whole ? NULL : kernel, error);
    if (!*owner)
      return NULL;
  }
  const GPtrArray *functions = (module->disassembly ? module->disassembly : program->disassembly)->functions;
  GArray *placed = g_array_new(FALSE, FALSE, sizeof(Placed));
  for (unsigned i = 0; i < functions->len; i++) {
    const WsCodeFunction *function = functions->pdata[i];
    const WsSection *section = ws_cubin_section(module->cubin, ".text.", function->name);
    Placed entry = {module, function, section ? ws_module_section_address(module, section) : 0};
    if (entry.base || !strcmp(function->name, kernel))
      g_array_append_val(placed, entry);
  }
  g_array_sort(placed, compare_bases);
  return placed;
}

static gboolean build(WsEmuProgram *program, WsModule *module, const char *kernel, GError **error) {
  if (!ws_cubin_kernel(module->cubin, kernel, &program->info))
    return ws_fail(error, WS_ERROR_INPUT, "the cubin has no kernel '%s'", kernel);
  g_autoptr(GArray) placed = place_functions(program, module, kernel, error);
  if (!placed)
    return FALSE;
  if (!placed->len || g_array_index(placed, Placed, 0).base)
    return ws_fail(error, WS_ERROR_INPUT, "nvdisasm printed no code for kernel '%s'", kernel);
  size_t total = 1;
  for (unsigned i = 0; i < placed->len; i++)
    total += g_array_index(placed, Placed, i).function->lines->len;
  program->operations = g_new0(WsEmuOp, total);
  program->instructions = g_new0(WsInstruction, total);
  g_autofree uint32_t *traits = g_new0(uint32_t, total);
  for (unsigned i = 0; i < placed->len; i++)
    if (!decode_function(program, &g_array_index(placed, Placed, i), traits, error))
      return FALSE;
  ws_operation_decode(&program->operations[program->count], "(past the end of the code)", 0, NULL, NULL);
  link_branches(program, traits);
  find_banks(program, module, kernel);
  const WsSymbol *books = ws_cubin_symbol(module->cubin, "__nv_reservedSMEM_tcgen05_partition");
  program->pair_mbarrier =
      books && books->value < WS_RESERVED_SHARED / 2 ? (uint32_t)ws_align(books->value, 8) + 8 : 0;
  return TRUE;
}

WsEmuProgram *ws_module_program(WsModule *module, const char *kernel, GError **error) {
  WsEmuProgram *program = g_hash_table_lookup(module->programs, kernel);
  if (program)
    return program;
  program = g_new0(WsEmuProgram, 1);
  if (!build(program, module, kernel, error)) {
    ws_emu_program_free(program);
    return NULL;
  }
  g_hash_table_insert(module->programs, g_strdup(kernel), program);
  return program;
}

void ws_emu_program_free(WsEmuProgram *program) {
  ws_kernel_info_clear(&program->info);
  ws_disassembly_free(program->disassembly);
  g_free(program->operations);
  g_free(program->instructions);
  g_free(program);
}
