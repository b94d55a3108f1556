#include "generators/stand_ins.h"
#include "tests/fuzz/fuzz.h"

enum { CHUNKS = 4 };

/* A warp may be very long, so only its start is read. */
static void check_start_of_cta(const WsKernel *kernel, uint64_t cta) {
  void *state = kernel->ops->open_cta(kernel, cta, NULL);
  WsChunk chunk;
  for (unsigned i = 0; i < CHUNKS; i++) {
    g_assert_true(kernel->ops->next_chunk(kernel, state, 0, &chunk, NULL));
    WsRecord record;
    for (const uint32_t *at = chunk.words; chunk.count && at < chunk.words + chunk.count;) {
      at = ws_record_read(at, &record);
      fuzz_check_record(kernel, 0, &record, NULL);
    }
    if (!chunk.count)
      break;
  }
  kernel->ops->close_cta(kernel, state);
}

/* A library call as a .wst holds it is either refused with a message, or gives kernels that are fit for the
 * timing model. Each member is made of two bytes: a number, and how far it is shifted. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const names[] = {"a100", "h100", "b200"};
  static WsGpu kept[G_N_ELEMENTS(names)];
  uint64_t words[sizeof(WsCall) / sizeof(uint64_t)] = {0};
  for (size_t i = 0; i < MIN(size / 2, G_N_ELEMENTS(words)); i++)
    words[i] = (uint64_t)(int8_t)data[2 * i] << data[2 * i + 1] % 64;
  WsCall call;
  memcpy(&call, words, sizeof call);
  g_autoptr(WsKernel) stored = ws_call_kernel_new(&(WsLaunch){.name = "call", .id = 1}, &call);
  g_autoptr(WsWorkload) source = ws_workload_from_commands(&(WsCommand){WS_COMMAND_KERNEL, stored}, 1);
  size_t which = size % G_N_ELEMENTS(names);
  g_autoptr(WsWorkload) kernels = ws_workload_with_stand_ins(source, fuzz_gpu(&kept[which], names[which]));
  g_autoptr(GError) error = NULL;
  WsCommand command;
  while (kernels->next(kernels, &command, &error) && command.kind != WS_COMMAND_END) {
    g_autoptr(WsKernel) kernel = command.kernel;
    g_assert_true(ws_launch_check(&kernel->launch, NULL));
    if (kernel->cta_count)
      check_start_of_cta(kernel, kernel->cta_count - 1);
  }
  return 0;
}
