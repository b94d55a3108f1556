/* The emulator's number formats and its refusal of spellings that it does not know. */
#include "tracer/emulator/vector/sets.h"

static void test_every_code_survives_a_round_trip(void) {
  static const WsFormat formats[] = {WS_F16, WS_BF16, WS_E5M2, WS_E4M3, WS_E3M2, WS_E2M3, WS_E2M1, WS_E8};
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
    for (uint32_t code = 0; code < 1U << ws_format_bits(formats[i]); code++) {
      double value = ws_format_value(formats[i], code);
      for (WsRounding rounding = WS_NEAREST; rounding <= WS_TOWARD_ZERO && !isnan(value); rounding++)
        g_assert_cmphex(ws_format_round(formats[i], value, rounding, false), ==, code);
    }
  }
}

static void test_rounding(void) {
  g_assert_cmphex(ws_format_round(WS_F16, 1 + 0x1p-11, WS_NEAREST, false), ==, 0x3c00);
  g_assert_cmphex(ws_format_round(WS_F16, 1 + 0x3p-11, WS_NEAREST, false), ==, 0x3c02);
  g_assert_cmphex(ws_format_round(WS_F16, -1e-30, WS_DOWN, false), ==, 0x8001);
  g_assert_cmphex(ws_format_round(WS_F16, 65520, WS_NEAREST, false), ==, 0x7c00);
  g_assert_cmphex(ws_format_round(WS_F16, 1e9, WS_TOWARD_ZERO, false), ==, 0x7bff);
  g_assert_cmpfloat(ws_format_value(WS_E4M3, ws_format_round(WS_E4M3, 1e9, WS_NEAREST, true)), ==, 448);
  g_assert_cmpfloat(ws_directed_fma(1, 1, 0x1p-70, WS_UP), ==, 1 + 0x1p-52);
}

static bool is_supported(const char *text) {
  WsEmuOp op;
  ws_operation_decode(&op, text, 0, ws_vector_set(0), NULL, NULL);
  return op.run != ws_run_unsupported;
}

static void test_unknown_spellings_are_refused(void) {
  g_assert_true(is_supported("@!P0 FADD.FTZ.RM R0, -|R1|, 0.5"));
  g_assert_false(is_supported("FADD.NEW R0, R1, R2"));
  g_assert_false(is_supported("FADD R0, R1.NEW, R2"));
  g_assert_false(is_supported("S2R R0, SR_NEW"));
  g_assert_false(is_supported("NEW R0, R1"));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/formats/round-trip", test_every_code_survives_a_round_trip);
  g_test_add_func("/formats/rounding", test_rounding);
  g_test_add_func("/operations/unknown", test_unknown_spellings_are_refused);
  return g_test_run();
}
