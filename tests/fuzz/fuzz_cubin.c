#include "isa/cubin.h"
#include "tests/fuzz/fuzz.h"

/* An ELF file is either refused with a message, or all that is read from it lies within it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GBytes) image = g_bytes_new_static(data, size);
  g_autoptr(GError) error = NULL;
  g_autoptr(WsCubin) cubin = ws_cubin_new(image, &error);
  g_assert_true(!cubin != !error);
  for (unsigned i = 0; cubin && i < cubin->sections->len; i++) {
    const WsSection *section = &g_array_index(cubin->sections, WsSection, i);
    g_assert_true(!section->data || section->size <= size - (size_t)(section->data - data));
  }
  for (unsigned i = 0; cubin && i < cubin->symbols->len; i++) {
    WsKernelInfo info;
    if (ws_cubin_kernel(cubin, g_array_index(cubin->symbols, WsSymbol, i).name, &info))
      ws_kernel_info_clear(&info);
  }
  return 0;
}
