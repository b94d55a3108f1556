#include "generators/gemm/code.h"

#include "isa/decode.h"

#define INSTRUCTION_BYTES 16
#define FIRST_TEMPORARY 8
#define FIRST_UNIFORM_TEMPORARY 24
#define PARAMETER_BYTES 0x140

typedef struct {
  const char *text;
  WsGemmAction action;
} Deferred;

void ws_code_init(WsGemmCode *code, const WsGemmPlan *plan) {
  *code = (WsGemmCode){.plan = plan,
                       .instructions = g_array_new(FALSE, FALSE, sizeof(WsInstruction)),
                       .sites = g_array_new(FALSE, FALSE, sizeof(WsGemmSite)),
                       .patterns = g_array_new(FALSE, FALSE, sizeof(WsLanePattern)),
                       .deferred = g_array_new(FALSE, FALSE, sizeof(Deferred)),
                       .texts = g_string_chunk_new(1 << 14)};
}

void ws_code_clear(WsGemmCode *code) {
  g_array_unref(code->instructions);
  g_array_unref(code->sites);
  g_array_unref(code->patterns);
  g_array_unref(code->deferred);
  g_string_chunk_free(code->texts);
}

uint32_t ws_code_pc(const WsGemmCode *code, int offset) {
  return (code->instructions->len + (uint32_t)offset) * INSTRUCTION_BYTES;
}

void ws_code_section(WsGemmCode *code, WsGemmSection section) {
  code->section = section;
  code->section_pc = ws_code_pc(code, 0);
  for (unsigned later = section; later <= WS_SECTION_COUNT; later++)
    code->roles[code->role_count - 1].starts[later] = code->sites->len;
  code->site_open = false;
}

void ws_code_role(WsGemmCode *code, uint32_t first_warp, uint32_t warps, uint32_t consumers) {
  g_assert(code->role_count < WS_GEMM_MAX_ROLES);
  code->roles[code->role_count++] = (WsGemmRole){first_warp, warps, consumers};
  ws_code_section(code, WS_SECTION_SETUP);
}

void ws_code_if(WsGemmCode *code, WsGemmCondition *condition) {
  code->open_if = code->instructions->len;
  ws_code(code, "@P6 BRA 0x%x", ws_code_pc(code, 1));
  code->condition = condition;
  code->site_open = false;
}

void ws_code_if_peers(WsGemmCode *code, uint32_t least) {
  ws_code_if(code, NULL);
  code->least_peers = least;
}

void ws_code_end_if(WsGemmCode *code) {
  g_autofree char *branch = g_strdup_printf("@P6 BRA 0x%x", ws_code_pc(code, 0));
  g_array_index(code->instructions, WsInstruction, code->open_if).text =
      g_string_chunk_insert(code->texts, branch);
  code->least_peers = 0;
  code->condition = NULL;
  code->site_open = false;
}

static void add_site(WsGemmCode *code, WsGemmSite site) {
  /* The sections not begun yet are empty, and stay at the end. */
  if (code->role_count) {
    uint32_t *starts = code->roles[code->role_count - 1].starts;
    for (unsigned section = code->section + 1; section <= WS_SECTION_COUNT; section++)
      starts[section] = code->sites->len + 1;
  }
  g_array_append_val(code->sites, site);
}

static void append(WsGemmCode *code, const char *text, WsGemmAction action) {
  WsInstruction instruction = {.pc = code->instructions->len * INSTRUCTION_BYTES};
  if (!ws_decode_sass(text, &instruction, NULL) || instruction.flags & WS_FLAG_UNKNOWN)
    g_error("the GEMM generator wrote bad SASS: %s", text);
  WsGemmSite *last = code->site_open ? &g_array_index(code->sites, WsGemmSite, code->sites->len - 1) : NULL;
  if (last && !action.fill && last->count < WS_MAX_RUN)
    last->count++;
  else
    add_site(code, (WsGemmSite){code->instructions->len, 1, action, code->condition, code->least_peers});
  code->site_open = true;
  g_array_append_val(code->instructions, instruction);
}

G_GNUC_PRINTF(3, 0)
static void write_line(WsGemmCode *code, WsGemmAction action, const char *format, va_list arguments) {
  char line[160];
  g_vsnprintf(line, sizeof line, format, arguments);
  Deferred instruction = {g_string_chunk_insert(code->texts, line), action};
  if (code->deferring)
    g_array_append_val(code->deferred, instruction);
  else
    append(code, instruction.text, action);
}

void ws_code(WsGemmCode *code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(code, (WsGemmAction){0}, format, arguments);
  va_end(arguments);
}

void ws_code_with(WsGemmCode *code, WsGemmAction action, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_line(code, action, format, arguments);
  va_end(arguments);
}

void ws_code_release(WsGemmCode *code, uint32_t parts) {
  for (uint64_t left = ws_ceil_div(code->deferred->len - code->released, parts); left; left--) {
    const Deferred *instruction = &g_array_index(code->deferred, Deferred, code->released++);
    append(code, instruction->text, instruction->action);
  }
}

uint32_t ws_code_pattern(WsGemmCode *code, const WsLanePattern *pattern) {
  g_array_append_val(code->patterns, *pattern);
  return code->patterns->len - 1;
}

static void integer_instruction(WsGemmCode *code, uint32_t chains) {
  uint32_t turn = code->scalars++, r = FIRST_TEMPORARY + turn % chains;
  switch (turn % 7) {
  case 0:
  case 3:
  case 5: ws_code(code, "IMAD R%u, R%u, 0x10, R0", r, r); break;
  case 1: ws_code(code, "LOP3.LUT R%u, R%u, 0x70, RZ, 0xc0, !PT", r, r); break;
  case 2: ws_code(code, "IADD3 R%u, R%u, 0x40, RZ", r, r); break;
  case 4: ws_code(code, "SHF.R.U32.HI R%u, RZ, 0x3, R%u", r, r); break;
  default: ws_code(code, "LEA R%u, R%u, R1, 0x4", r, r); break;
  }
}

static uint32_t next_parameter(WsGemmCode *code) {
  uint32_t base = code->plan->arch >= 100 ? 0x380 : code->plan->arch >= 90 ? 0x210 : 0x160;
  code->parameter += 12;
  return base + code->parameter % PARAMETER_BYTES;
}

static void uniform_instruction(WsGemmCode *code) {
  uint32_t turn = code->scalars++, r = FIRST_UNIFORM_TEMPORARY + turn % 8;
  if (code->plan->arch < 75)
    integer_instruction(code, 8);
  else if (turn % 2)
    ws_code(code, "UMOV UR%u, 0x40000040", r);
  else
    ws_code(code, "UIADD3 UR%u, UR%u, 0x2, URZ", r, r);
}

static void control_instruction(WsGemmCode *code, uint32_t i) {
  if (i % 14 == 2)
    ws_code(code, "LDC R%u, c[0x0][0x%x]", FIRST_TEMPORARY + 3, next_parameter(code));
  else if (i % 14 == 9)
    ws_code(code, "ISETP.GE.AND P1, PT, R%u, R%u, PT", FIRST_TEMPORARY, FIRST_TEMPORARY + 3);
  else if (i % 14 == 13)
    ws_code(code, "@P1 BRA 0x%x", ws_code_pc(code, 1));
  else if (i % 4 == 0)
    uniform_instruction(code);
  else
    integer_instruction(code, 2);
}

void ws_code_filler(WsGemmCode *code, WsGemmFiller kind, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    if (kind == WS_FILLER_CONTROL)
      control_instruction(code, i);
    else if (kind == WS_FILLER_UNIFORM || (kind == WS_FILLER_LOOP && i % 3 == 2))
      uniform_instruction(code);
    else if (kind == WS_FILLER_SETUP && i % 12 == 3)
      ws_code(code, "IMAD R%u, R0, c[0x0][0x%x], R1", FIRST_TEMPORARY + i % 3, next_parameter(code));
    else
      integer_instruction(code, kind == WS_FILLER_LOOP ? 8 : 3);
  }
}

/* CUTLASS's swizzles and padding avoid bank conflicts, as consecutive addresses do. */
static void fill_shared(const WsGemmPlace *place G_GNUC_UNUSED, const WsGemmAction *action,
                        WsGemmIssue *issue) {
  WS_GEMM_PUT(issue, WsAccess, WS_FORM_STRIDE | WS_SPACE_SHARED << 8, action->a, {WS_GEMM_BARRIER_BYTES, 0});
}

WsGemmAction ws_action_shared(uint32_t lane_stride) {
  return (WsGemmAction){fill_shared, (int32_t)lane_stride};
}

static void fill_value(const WsGemmPlace *place G_GNUC_UNUSED, const WsGemmAction *action,
                       WsGemmIssue *issue) {
  issue->mask = 1;
  issue->payload[issue->words++] = (uint32_t)action->a;
}

WsGemmAction ws_action_value(int32_t value) {
  return (WsGemmAction){fill_value, value};
}

static void fill_barrier(const WsGemmPlace *place G_GNUC_UNUSED, const WsGemmAction *action,
                         WsGemmIssue *issue) {
  WS_GEMM_PUT(issue, WsBarrier, action->a, action->b);
}

WsGemmAction ws_action_barrier(uint32_t id, uint32_t threads) {
  return (WsGemmAction){fill_barrier, (int32_t)id, (int32_t)threads};
}
