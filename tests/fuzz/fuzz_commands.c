/* Whatever a .wst says of its launches' order, samples and repeats, and of copies, ends in a result or an
 * error. */
#include "tests/fuzz/fuzz.h"
#include "tests/sim/commands.h"
#include "traces/wst/writer.h"

enum { MOST_COMMANDS = 10, RANGES = 2 };

typedef struct {
  uint8_t kind, stream, awaited, launch, flags, ctas, grid, repeat_of, barriers, shape;
  uint8_t address[2], bytes[2], ranges[RANGES][2];
} Wish;

static uint64_t number_from(const uint8_t *bytes) {
  return (uint64_t)(int8_t)bytes[0] << bytes[1] % 64;
}

static void add_kernel(WsWstWriter *writer, const Wish *wish) {
  g_autoptr(WsKernel) kernel = reader(1 + wish->ctas % 24, DATA);
  WsCtaRange ranges[RANGES] = {{wish->ranges[0][0], wish->ranges[0][1]},
                               {wish->ranges[1][0], wish->ranges[1][1]}};
  kernel->launch.id = wish->launch;
  kernel->launch.stream = wish->stream % 4;
  kernel->launch.priority = -(wish->awaited % 4);
  kernel->launch.order = wish->flags % 4;
  kernel->launch.barriers = wish->barriers;
  kernel->launch.grid.x += wish->grid;
  kernel->launch.grid.y += wish->flags & 128 ? wish->address[0] * 256 : 0;
  kernel->shape_hash = wish->shape % 4;
  kernel->repeat_of = wish->flags & 4 ? wish->repeat_of : 0;
  kernel->cta_count = wish->flags & 8 ? 0 : kernel->cta_count;
  kernel->recorded = ranges;
  kernel->recorded_ranges = (wish->flags >> 4 & 3) % (RANGES + 1);
  g_assert_true(ws_wst_writer_add(writer, &(WsCommand){WS_COMMAND_KERNEL, kernel}, NULL));
  kernel->recorded = NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static WsGpu gpu;
  if (!*gpu.name)
    gpu = test_gpu("sm.count=2 sm.max_ctas=2 sm.max_warps=12 l2.size=64KiB l2.slices=2 dram.channels=2");
  g_autofree char *path = fuzz_file("", 0);
  g_autoptr(WsWstWriter) writer = ws_wst_writer_new(path, NULL);
  for (size_t i = 0; i < MIN(size / sizeof(Wish), MOST_COMMANDS); i++) {
    const Wish *wish = (const Wish *)data + i;
    WsCommand command = {WS_COMMAND_KERNEL + wish->kind % WS_COMMAND_HOST_MEMORY,
                         NULL,
                         number_from(wish->address),
                         number_from(wish->bytes),
                         .copy = wish->flags % (WS_COPY_FILL + 1),
                         .pageable = wish->flags >> 7,
                         .stream = wish->stream % 4,
                         .awaited = wish->awaited % 4,
                         .launch = wish->launch};
    if (command.kind == WS_COMMAND_KERNEL)
      add_kernel(writer, wish);
    else
      g_assert_true(ws_wst_writer_add(writer, &command, NULL));
  }
  g_assert_true(ws_wst_writer_finish(writer, NULL, NULL));
  g_autoptr(GError) error = NULL;
  g_autoptr(WsWorkload) workload = ws_workload_open(path, NULL, &error);
  WsRunOptions options = {.cache = size % 3, .sample = size % 2, .effort = size & 4 ? 1e-6 : 0};
  g_autoptr(WsResult) result = workload ? ws_simulate(&gpu, workload, &options, &error) : NULL;
  g_assert_true(!result != !error);
  unlink(path);
  return 0;
}
