#include "tracer/emulator/program.h"

#include "base/error.h"
#include "isa/decode.h"
#include "tracer/emulator/check/check.h"
#include "tracer/emulator/constants.h"

/* nvdisasm takes long to start, so up to this size a whole cubin is cheaper than one kernel at a time. */
#define WHOLE_CUBIN_BYTES (256 << 10)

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

static void note_registers(WsEmuProgram *program, const WsRegisterRange *ranges, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (ranges[i].first < WS_REGISTER_UR0)
      program->register_rows = MAX(program->register_rows, ranges[i].first + ranges[i].count + 1U);
}

/* `placed` is NULL for code of our own. */
static gboolean add_line(WsEmuProgram *program, uint32_t arch, const Placed *placed, const WsCodeLine *line,
                         uint32_t *traits, GError **error) {
  WsEmuOp *op = &program->operations[program->count];
  WsInstruction *instruction = &program->instructions[program->count];
  if (!ws_decode_sass(line->text, instruction, error))
    return FALSE;
  traits[program->count++] = ws_operation_decode(op, line->text, line->encoding[0], program->vectors,
                                                 placed ? resolve : NULL, placed);
  if (!ws_constants_are_known(arch, &program->info, op)) {
    op->run = ws_run_unsupported;
    op->computes = false;
  }
  op->pc = instruction->pc = (placed ? (uint32_t)placed->base : 0) + line->pc;
  instruction->control = ws_control_from_encoding(line->encoding[1]);
  instruction->flags |= WS_FLAG_CONTROL;
  instruction->source_file = line->source_file;
  instruction->inlined_at = line->inlined_at;
  instruction->source_line = line->source_line;
  program->finds_reserved_shared |= ws_locates_reserved_shared(arch, op);
  program->claims_work |= strstr(line->text, "UGETNEXTWORKID") != NULL;
  note_registers(program, instruction->writes, instruction->write_count);
  note_registers(program, instruction->reads, instruction->read_count);
  return TRUE;
}

/* The lines that stand in for the driver's routines which the module calls, at the addresses of those. */
static GArray *routine_lines(WsEmuProgram *program, const WsModule *module) {
  /* A stall of 4 cycles and no scoreboard, in the encoding's high word. */
  const uint64_t control = UINT64_C(4) << 41 | UINT64_C(7) << 46 | UINT64_C(7) << 49;
  GArray *lines = g_array_new(FALSE, FALSE, sizeof(WsCodeLine));
  program->routines = g_string_chunk_new(256);
  for (unsigned i = 0; i < module->cubin->symbols->len; i++) {
    const WsSymbol *symbol = &g_array_index(module->cubin->symbols, WsSymbol, i);
    if (symbol->section || !symbol->is_function)
      continue;
    program->allocates |= !strcmp(symbol->name, "malloc") || !strcmp(symbol->name, "free");
    g_auto(GStrv) code = ws_system_routine_code(symbol->name);
    for (unsigned n = 0; code && code[n]; n++) {
      WsCodeLine line = {.pc = (uint32_t)ws_module_address(module, symbol) + 16 * n,
                         .encoding = {0, control},
                         .text = g_string_chunk_insert(program->routines, code[n])};
      g_array_append_val(lines, line);
    }
  }
  return lines;
}

/* Reductions into global memory can run in any order if all are the same integer operation. */
static void mark_ordered(WsEmuProgram *program) {
  const WsEmuOp *first = NULL;
  bool commute = true;
  for (uint32_t i = 0; i < program->count; i++) {
    WsEmuOp *op = &program->operations[i];
    const WsInstruction *instruction = &program->instructions[i];
    bool global = instruction->space == WS_SPACE_GLOBAL || instruction->space == WS_SPACE_GENERIC;
    bool access = instruction->op == WS_OP_LOAD || instruction->op == WS_OP_STORE;
    op->ordered =
        instruction->op == WS_OP_TMA_REDUCE ||
        (global && (instruction->op == WS_OP_ATOMIC || (access && instruction->flags & WS_FLAG_STRONG)));
    if (!op->ordered)
      continue;
    first = first ? first : op;
    commute &= instruction->op == WS_OP_ATOMIC && !(instruction->flags & WS_FLAG_TEXTURE) &&
               op->destination.number == WS_SASS_ZERO && !ws_format_is_float(op->formats[1]) &&
               (op->k == 4 || op->k == 8) && op->k == first->k && op->formats[1] == first->formats[1] &&
               (WS_HAS(op, ADD) || WS_HAS(op, MIN) || WS_HAS(op, MAX) || WS_HAS(op, AND) || WS_HAS(op, OR) ||
                WS_HAS(op, XOR)) &&
               !memcmp(op->modifiers, first->modifiers, sizeof op->modifiers);
  }
  for (uint32_t i = 0; commute && i < program->count; i++)
    program->operations[i].ordered = false;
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
  g_autoptr(GArray) routines = routine_lines(program, module);
  size_t total = 1 + routines->len;
  for (unsigned i = 0; i < placed->len; i++)
    total += g_array_index(placed, Placed, i).function->lines->len;
  program->vectors = ws_vector_set_chosen();
  program->operations = g_new0(WsEmuOp, total);
  program->instructions = g_new0(WsInstruction, total);
  g_autofree uint32_t *traits = g_new0(uint32_t, total);
  for (unsigned i = 0; i <= placed->len; i++) {
    const Placed *function = i < placed->len ? &g_array_index(placed, Placed, i) : NULL;
    const GArray *lines = function ? function->function->lines : routines;
    for (unsigned n = 0; n < lines->len; n++)
      if (!add_line(program, module->cubin->arch, function, &g_array_index(lines, WsCodeLine, n), traits,
                    error))
        return FALSE;
  }
  ws_operation_decode(&program->operations[program->count], "(past the end of the code)", 0, program->vectors,
                      NULL, NULL);
  program->register_rows = MIN(MAX(program->register_rows, program->info.registers), WS_SASS_ZERO);
  ws_emu_program_link(program, traits);
  mark_ordered(program);
  for (uint32_t i = 0; i < program->count; i++)
    ws_definedness_prepare(&program->operations[i], &program->instructions[i]);
  find_banks(program, module, kernel);
  const WsSymbol *partition = ws_cubin_symbol(module->cubin, "__nv_reservedSMEM_tcgen05_partition");
  program->pair_mbarrier = partition && partition->value < WS_RESERVED_SHARED / 2
                               ? (uint32_t)ws_align(partition->value, 8) + 8
                               : 0;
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
  g_clear_pointer(&program->routines, g_string_chunk_free);
  g_free(program->operations);
  g_free(program->instructions);
  g_free(program);
}
