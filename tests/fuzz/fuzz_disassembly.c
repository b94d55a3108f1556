#include "isa/disassembly.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *listing = g_strndup((const char *)data, size);
  ws_disassembly_free(ws_disassembly_parse(listing));
  return 0;
}
