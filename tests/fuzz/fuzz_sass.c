#include "isa/decode.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = g_strndup((const char *)data, size);
  WsInstruction instruction = {0};
  if (!ws_decode_sass(text, &instruction, NULL))
    return 0;
  for (unsigned i = 0; i < instruction.write_count; i++)
    g_assert_cmpint(instruction.writes[i].first + instruction.writes[i].count, <=, WS_REGISTER_COUNT);
  for (unsigned i = 0; i < instruction.read_count; i++)
    g_assert_cmpint(instruction.reads[i].first + instruction.reads[i].count, <=, WS_REGISTER_COUNT);
  return 0;
}
