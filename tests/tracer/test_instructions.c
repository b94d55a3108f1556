/* Each family of instructions, on values worked out by hand, in every vector set of this host. */
#include "tests/tracer/kernel_text.h"

#include "tracer/emulator/vector/sets.h"

#define SHARED_HOLDS_BYTES \
  "IMAD R8, R0, 0x4, RZ; IMAD R9, R8, 0x1010101, RZ; IADD3 R9, R9, 0x3020100, RZ; STS [R8+0x400], R9; " \
  "BAR.SYNC 0x0;"
#define ROWS "IMAD R10, R0, 0x10, RZ;"
#define ONES "MOV R8, 0x3c003c00; MOV R9, R8; MOV R10, R8; MOV R11, R8;"

/* The code leaves `wanted` in R4 of lane 5. */
static const struct {
  const char *code;
  uint32_t wanted;
} CASES[] = {
    {"MOV R5, -0x3; IADD3 R6, P0, R5, R0, RZ; IADD3.X R4, R6, 0x10, RZ, P0, !PT", 2 + 16 + 1},
    {"MOV R5, -0x2; IMAD.WIDE R6, R5, R0, RZ; LEA.HI R4, R6, R0, R7, 0x4", 4},
    {"MOV R5, -0x7; VIMNMX R6, R5, R0, PT; VIMNMX.U32 R7, R5, R0, PT; IADD3 R4, R6, R7, RZ", -2U},
    {"MOV R5, -0x20; SHF.R.S32.HI R4, RZ, 0x28, R5", -1U},
    {"MOV R5, 0x80402010; PRMT R4, R5, 0xb410, R0", 0xff052010},
    {"LOP3.LUT R4, R0, 0xc, RZ, 0x3c, !PT", 9},
    {"MOV R5, 0x3f800000; FFMA.RP R4, R5, R5, 1e-30", 0x3f800001},
    {"MOV R5, 0x3f800000; FADD.RM R4, R5, -R5", 0x80000000},
    {"MOV R5, 0x7fffffff; FMNMX R4, R5, 2, PT", 0x40000000},
    {"I2FP.F32.S32 R5, R0; MUFU.EX2 R6, R5; MUFU.LG2 R4, R6", 0x40a00000},
    {"MOV R5, 0x3f400000; MUFU.SIN R4, R5", 0xbf800000},
    {"MOV R5, 0xc0200000; F2I.FLOOR R4, R5", -3U},
    {"MOV R5, -0x1; I2F.U32.RZ R4, R5", 0x4f7fffff},
    /* 1.0078125 * 1.5 is halfway between two bf16, so even a tiny addend decides. */
    {"MOV R5, 0x3f813f81; MOV R6, 0x3fc03fc0; MOV R7, 0x00808080; HFMA2.BF16_V2 R4, R5, R6, R7", 0x3fc23fc1},
    {"MOV R5, 0x44000000; MOV R6, 0xbfc00000; F2FP.SATFINITE.E4M3.F32.PACK_AB_MERGE_C R4, R5, R6, RZ",
     0x7ebc},
    {"MOV R5, 0x3f804000; MOV R6, 0xc000bfff; F2FP.BF16.F32.PACK_AB.RS R4, R5, R5, R6", 0x3f813f80},
    {"I2F.F64 R6, R0; DMUL R6, R6, R6; F2I.F64.TRUNC R4, R6", 25},
    {"SHFL.BFLY PT, R4, R0, 0x3, 0x1f", 6},
    {"REDUX.SUM UR4, R0; MOV.SPILL R5, UR4; R2UR.FILL UR5, R5; MOV R4, UR5", 496},
    /* Lanes reach a shuffle at two places, with their values in different registers. */
    {"MOV R9, -0x1; IADD3 R6, R0, 0x64, RZ; ISETP.LT.AND P0, PT, R0, 0x6, PT; @P0 BRA `(.A);"
     "WARPSYNC.COLLECTIVE R9, `(.B); SHFL.BFLY PT, R4, R6, 0x10, 0x1f; ENDCOLLECTIVE; BRA `(.B); .A:;"
     "WARPSYNC.COLLECTIVE R9, `(.B); SHFL.BFLY PT, R4, R0, 0x10, 0x1f; ENDCOLLECTIVE; .B:",
     121},
    {"MOV R4, RZ; MOV R5, R0; .L:; IADD3 R4, R4, R5, RZ; IADD3 R5, R5, -0x1, RZ; ISETP.GT.AND P0, PT, R5, "
     "RZ, PT; @P0 BRA `(.L)",
     15},
    {"UMOV UR4, 0x1; ULDC.S8 UR5, c[0x0][UR4+-0x1]; MOV R4, UR5", 32},
    {"MOV R5, 0x2; ATOMS.ADD R4, [0x400], R5", 10},
    {SHARED_HOLDS_BYTES "LDS.S8 R4, [R0+0x420]", 0x25},
    {SHARED_HOLDS_BYTES ROWS "LDSM.16.MT88 R4, [R10+0x400]", 0x33322322},
    {SHARED_HOLDS_BYTES ROWS "LDSM.8.MT1616 R4, [R10+0x400]", 0x71615141},
    {SHARED_HOLDS_BYTES ROWS "LDSM.U4x16P64TO8.M816 R4, [R10+0x400]", 0x01030102},
    {ROWS "IMAD R9, R0, 0x1010101, RZ; STSM.8.MT168 [R10+0x400], R9; LDS R4, [0x420]", 0x0d090501},
    {ONES "I2FP.F32.S32 R4, R0; HMMA.16816.F32 R4, R8, R8, R4", 0x41a80000},
    /* 64 products of 1 and 1, in two blocks with factors 2 * 2 and 4 * 4, from the upper bytes. */
    {"MOV R8, 0x22222222; MOV R9, R8; MOV R10, R8; MOV R11, R8; MOV R12, 0x81800000; UMOV UR4, 0x12;"
     "OMMA.SF.16864.F32.E2M1.E2M1.E8 R4, R8, R8, RZ, R12, R12, UR4",
     0x44200000},
    /* Tensor memory: the lane below gives its columns, once the shift has been committed. */
    {"UMOV UR4, 0x400; UMOV UR6, 0x1ffffe; UMOV UR7, 0x7ffff800; SYNCS.EXCH.64 URZ, [UR4], UR6; STTM "
     "tmem[URZ], R0;"
     "UTCSHIFT.DOWN tmem[URZ]; UTCBAR [UR4], URZ; SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], RZ; LDTM R4, "
     "tmem[URZ]",
     6},
};

static void test_values(void) {
  for (unsigned set = 0; ws_vector_set(set); set++) {
    g_setenv("WARPSIM_VECTORS", ws_vector_set(set)->name, TRUE);
    g_auto(TextRun) run = text_run_new((WsEmulatorOptions){.threads = 1}, 1, 32);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
      g_autofree char *code = g_strconcat(CASES[i].code, "; STG.E [R2.64], R4", NULL);
      text_run(&run, code);
      g_assert_no_error(run.error);
      if (run.memory[5] != CASES[i].wanted)
        g_test_fail_printf("%s: %s gives 0x%x", ws_vector_set(set)->name, CASES[i].code, run.memory[5]);
    }
  }
}

static void test_sets_agree(void) {
  static const char *const operations[] = {"FFMA R4, R8, R9, R10",
                                           "FFMA.FTZ.RM R4, R8, -R9, |R10|",
                                           "FMUL.SAT R4, R8, R9",
                                           "FMNMX.NAN R4, R8, R9, !PT",
                                           "MUFU.EX2 R4, R8",
                                           "MUFU.LG2 R4, R8",
                                           "MUFU.COS R4, R8",
                                           "MUFU.TANH R4, R8",
                                           "MUFU.RSQ R4, R8",
                                           "MUFU.RCP64H R4, R8",
                                           "DFMA R4, R8, R10, R8",
                                           "HFMA2 R4, R8, R9, R10",
                                           "HMUL2.BF16_V2 R4, R8, R9",
                                           "F2I.U32.TRUNC R4, R8",
                                           "F2F.F32.F64 R4, R8",
                                           "F2FP.F16.F32.PACK_AB R4, R8, R9",
                                           "IMAD.WIDE.U32 R4, R8, R9, R10",
                                           "SHF.L.U64.HI R4, R8, R9, R10",
                                           "PRMT R4, R8, R9, R10",
                                           "SHFL.DOWN PT, R4, R8, R9, R10",
                                           "HMMA.16816.F32 R4, R8, R10, RZ",
                                           "QMMA.16832.F16.E4M3.E5M2 R4, R8, R10, RZ",
                                           "IMMA.16832.S8.U8.SAT R4, R8, R10, R8"};
  enum { THREADS = 1024 };
  g_auto(TextRun) run = text_run_new((WsEmulatorOptions){.threads = 1}, 1, THREADS);
  for (unsigned i = THREADS; i < 5 * THREADS; i++)
    run.memory[i] = (uint32_t)g_test_rand_int();
  for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
    g_autofree char *code =
        g_strconcat("LDG.E R8, [R2.64+0x1000]; LDG.E R9, [R2.64+0x2000]; LDG.E R10, [R2.64+0x3000]; LDG.E "
                    "R11, [R2.64+0x4000];",
                    operations[i], "; LOP3.LUT R4, R4, R5, RZ, 0x3c, !PT; STG.E [R2.64], R4", NULL);
    uint32_t plain[THREADS];
    for (unsigned set = 0; ws_vector_set(set); set++) {
      g_setenv("WARPSIM_VECTORS", ws_vector_set(set)->name, TRUE);
      g_assert_true(text_run(&run, code));
      if (!set)
        memcpy(plain, run.memory, sizeof plain);
      else if (memcmp(plain, run.memory, sizeof plain) != 0)
        g_test_fail_printf("%s differs in %s", operations[i], ws_vector_set(set)->name);
    }
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/instructions/values", test_values);
  g_test_add_func("/instructions/sets-agree", test_sets_agree);
  return g_test_run();
}
