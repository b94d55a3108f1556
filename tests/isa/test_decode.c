#include "isa/decode.h"
#include "isa/listed.h"

static WsInstruction decode(const char *text) {
  WsInstruction instruction = {0};
  g_assert_true(ws_decode_sass(text, &instruction, NULL));
  return instruction;
}

static char *describe(const WsRegisterRange *ranges, unsigned count) {
  GString *text = g_string_new(NULL);
  for (unsigned i = 0; i < count; i++) {
    ws_append_register(g_string_append(text, i ? " " : ""), ranges[i].first);
    if (ranges[i].count > 1)
      g_string_append_printf(text, "*%u", ranges[i].count);
  }
  return g_string_free(text, FALSE);
}

static void test_registers(void) {
  static const struct {
    const char *text;
    WsOp op;
    const char *writes, *reads;
  } cases[] = {
      {"@!P1 LDG.E.128 R4, desc[UR4][R2.64+0x10]", WS_OP_LOAD, "R4*4", "P1 R2*2 UR4*2"},
      {"STS.64 [R1+0x8], R6", WS_OP_STORE, "", "R1 R6*2"},
      {"LDGSTS.E.BYPASS.128 [R3], [R8.64], P2", WS_OP_ASYNC_COPY, "", "R3 R8*2 P2"},
      {"LDSM.16.MT88.4 R8, [R0]", WS_OP_LOAD, "R8*4", "R0"},
      {"ATOMG.E.ADD.64.STRONG.GPU PT, R2, [R4.64], R6", WS_OP_ATOMIC, "R2*2", "R4*2 R6*2"},
      {"IADD3 R0, P0, R1, R2, RZ", WS_OP_ALU, "R0 P0", "R1 R2"},
      {"IADD3.X R1, RZ, R3, RZ, P0, !PT", WS_OP_ALU, "R1", "R3 P0"},
      {"ISETP.GE.OR P0, PT, R0, UR4, P1", WS_OP_ALU, "P0", "R0 UR4 P1"},
      {"VOTE.ANY R0, PT, P3", WS_OP_ALU, "R0", "P3"},
      {"R2P PR, R9, 0x6", WS_OP_ALU, "P1*2", "R9"},
      {"IMAD.WIDE R2, R0, 0x4, R4", WS_OP_IMAD, "R2*2", "R0 R4*2"},
      {"SHF.R.U64 R0, R2, 0x3, R3", WS_OP_ALU, "R0", "R2 R3"},
      {"DFMA R0, R2, R4, R6", WS_OP_FP64, "R0*2", "R2*2 R4*2 R6*2"},
      {"F2F.F32.F64 R0, R2", WS_OP_FP64, "R0", "R2*2"},
      {"I2F.F64 R0, R2", WS_OP_FP64, "R0*2", "R2"},
      {"F2FP.PACK_AB R0, R1, R2", WS_OP_ALU, "R0", "R1 R2"},
      {"HMMA.16816.F32 R0, R4, R8, R0", WS_OP_MMA, "R0*4", "R4*4 R8*2 R0*4"},
      {"HMMA.16816.F16 R0, R4, R8, R0", WS_OP_MMA, "R0*2", "R4*4 R8*2 R0*2"},
      {"IMMA.8816.S8.S8 R0, R4.ROW, R8.COL, R0", WS_OP_MMA, "R0*2", "R4 R8 R0*2"},
      {"IMMA.SP.16864.S8.S8 R0, R4, R8, R0, R12, 0x0", WS_OP_MMA, "R0*4", "R4*4 R8*4 R0*4 R12"},
      {"OMMA.SF.16864.F32.E2M1.E2M1 R0, R4, R8, R0", WS_OP_MMA, "R0*4", "R4*4 R8*2 R0*4"},
      {"DMMA.884 R0, R4, R8, R0", WS_OP_MMA, "R0*4", "R4*2 R8*2 R0*4"},
      {"HGMMA.64x256x16.F32.BF16 R24, gdesc[UR4], R24, gsb0", WS_OP_WGMMA, "R24*128", "UR4*4 R24*128"},
      {"HGMMA.64x64x16.F32 R24, R8, gdesc[UR4], R24", WS_OP_WGMMA, "R24*32", "R8*4 UR4*4 R24*32"},
      {"SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R3", WS_OP_MBARRIER_WAIT, "P0", "UR4 R3"},
      {"UBLKCP.G.S [UR4], [UR6], UR8", WS_OP_TMA_STORE, "", "UR4*2 UR6*2 UR8"},
      {"LDTM.x32 R32, tmem[UR4]", WS_OP_TMEM_LOAD, "R32*32", "UR4"},
      {"ffma r0, r1, r2, r3", WS_OP_FP32, "R0", "R1 R2 R3"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_test_message("%s", cases[i].text);
    WsInstruction instruction = decode(cases[i].text);
    g_autofree char *writes = describe(instruction.writes, instruction.write_count);
    g_autofree char *reads = describe(instruction.reads, instruction.read_count);
    g_assert_cmpint(instruction.op, ==, cases[i].op);
    g_assert_cmpstr(writes, ==, cases[i].writes);
    g_assert_cmpstr(reads, ==, cases[i].reads);
    g_assert_false(instruction.flags & WS_FLAG_UNKNOWN);
  }
}

static void test_modifiers(void) {
  g_assert_cmpint(decode("LDG.E.S8 R0, [R2]").width, ==, 1);
  g_assert_cmpint(decode("STSM.16.M88.2 [R0], R4").width, ==, 8);
  g_assert_cmphex(decode("LDC R0, c[0x3][0x10]").constant, ==, 0x30010);
  WsInstruction wait = decode("DEPBAR.LE SB2, 0x3"),
                mma = decode("QMMA.SP.16864.F32.E4M3.E4M3 R0, R4, R8, R0");
  g_assert_cmpint(wait.wait_counter, ==, 2);
  g_assert_cmpint(wait.immediate, ==, 3);
  g_assert_true(mma.shape.m == 16 && mma.shape.n == 8 && mma.shape.k == 64 && mma.shape.type == WS_TYPE_FP8);
  g_assert_cmphex(mma.flags, ==, WS_FLAG_SPARSE);
}

static void test_unknown_opcodes(void) {
  WsInstruction guess = decode("DFMA9 R0, R2, R4, R6");
  g_assert_cmphex(guess.flags, ==, WS_FLAG_UNKNOWN);
  g_assert_cmpint(guess.op, ==, WS_OP_FP64);
  g_assert_cmpint(decode("BARX 0x1").op, ==, WS_OP_ALU);
}

static void test_register_lists(void) {
  static const WsListed code[] = {
      {"S2UR", 0x20},
      {"IMAD", 0x30, 1, 2, {7, 7, 0}},
      {"ISETP.GE.AND", 0x40, 0, 1, {7}, .immediate = 5},
      {"EXIT", 0x50, .ever_off = true},
      {"SHFL.BFLY", 0x60, 0, 2, {5, 7}},
      {"UTMALDG.3D", 0x70, 0, 2, {0, 0}},
      {"HGMMA.64x8x16.F32", 0x80, 1, 1, {24, 24}, .commit = -1},
      {"HGMMA.64x8x16.F32", 0x90, 1, 2, {24, 8, 24}, .commit = -1},
      {"WARPGROUP.DEPBAR.LE", 0xa0},
      {"EXIT", 0xb0},
  };
  const WsListed *pointers[G_N_ELEMENTS(code)];
  for (size_t i = 0; i < G_N_ELEMENTS(code); i++)
    pointers[i] = &code[i];
  g_auto(GStrv) texts = ws_listed_spell(90, pointers, G_N_ELEMENTS(code));
  g_autofree char *joined = g_strjoinv("; ", texts);
  g_assert_cmpstr(joined, ==,
                  "S2UR UR4; IMAD R7, R7, UR4, R0; ISETP.GE.AND P0, PT, R7, 0x5; @P0 EXIT; SHFL.BFLY R5, R7; "
                  "UTMALDG.3D; HGMMA.64x8x16.F32 R24, gdesc[URZ], R24; "
                  "HGMMA.64x8x16.F32 R24, R8, gdesc[URZ], R24, gsb0; WARPGROUP.DEPBAR.LE gsb0, 0x0; EXIT");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/decode/registers", test_registers);
  g_test_add_func("/decode/modifiers", test_modifiers);
  g_test_add_func("/decode/unknown-opcodes", test_unknown_opcodes);
  g_test_add_func("/decode/register-lists", test_register_lists);
  return g_test_run();
}
